// SPDX-License-Identifier: LGPL-2.1-or-later
/* The summary at the end of a recording. */
#include <pmuskid/record.h>

#include "base/text.h"
#include "output/result/print.h"

/* Below this share of the count, and above a few samples, the shortfall needs explaining. */
#define MIN_COVERAGE 0.95
#define MIN_SAMPLE_COUNT 100

static void print_gaps(const struct pmuskid_record_result *result, FILE *out)
{
	const struct pmuskid_stats *stats = &result->stats;

	fprintf(out, "Gaps:    %" PRIu64 " dropped, ", (uint64_t)stats->dropped);
	/* Only the module can see an interrupt that is late, or never comes. */
	if (result->backend == PMUSKID_BACKEND_USER)
		fputs("lost and late unknown", out);
	else
		fprintf(out, "%" PRIu64 " lost, %" PRIu64 " late", (uint64_t)stats->lost,
			(uint64_t)stats->late);
	fprintf(out, ", throttled %" PRIu64 " times\n", (uint64_t)stats->throttled);

	if (stats->dropped)
		fputs("         A ring was full: raise the period or --ring-size\n", out);
	if (stats->dropped_sideband)
		fprintf(out,
			"         %" PRIu64
			" mmap, comm or fork records were dropped, so some samples have no symbol\n",
			(uint64_t)stats->dropped_sideband);
	if (stats->throttled)
		fputs("         Events during throttling are neither sampled nor counted: raise the period\n",
		      out);
	if (stats->time_running < stats->time_enabled - stats->time_enabled / 1000)
		fprintf(out,
			"         Multiplexed: the event had a counter for only %.1f%% of the time; other perf users held the counters\n",
			100.0 * (double)stats->time_running / (double)stats->time_enabled);
}

static void print_coverage(const struct pmuskid_record_result *result, FILE *out)
{
	const struct pmuskid_stats *stats = &result->stats;
	double share = 1;

	fprintf(out, "Count:   %" PRIu64, (uint64_t)stats->count);
	if (stats->count && result->accounted != PMUSKID_UNKNOWN) {
		share = (double)result->accounted / (double)stats->count;
		fprintf(out, ", of which samples times period account for %.1f%%", 100 * share);
	}
	fputc('\n', out);
	if (!stats->produced)
		fputs("         No task reached its first sample: lower the period, or run for longer\n",
		      out);
	else if (share < MIN_COVERAGE && stats->delivered >= MIN_SAMPLE_COUNT)
		fputs("         The profile misses the rest: gaps, or tasks that ended within a period\n",
		      out);
}

static void print_exactness(const struct pmuskid_session_options *options,
			    const struct pmuskid_stats *stats, FILE *out)
{
	fprintf(out, "Exact:   %" PRIu64 " of %" PRIu64 " samples; margin %" PRIu64 " events%s\n",
		(uint64_t)(stats->produced - stats->late), (uint64_t)stats->produced,
		(uint64_t)stats->margin, options->margin ? "" : " at the end");
	if (stats->late)
		fputs("         The others are labelled late, and report corrects them as ordinary samples\n",
		      out);
}

void pmuskid_record_print(const struct pmuskid_record_options *options,
			  const struct pmuskid_record_result *result, FILE *out)
{
	const struct pmuskid_event *event = options->session.event;
	json_auto_t *origin = event_machine_to_json(event, 0, result->backend);
	g_autofree char *path = pmuskid_text_escape(options->output);
	g_autofree char *size = g_format_size(result->size);

	if (options->session.exact)
		json_object_set_new(origin, "precision", json_string("exact"));
	print_machine(origin, out);
	fprintf(out, "Wrote:   %" PRIu64 " samples to %s (%s)\n", (uint64_t)result->stats.delivered,
		path, size);
	if (options->session.exact)
		print_exactness(&options->session, &result->stats, out);
	print_coverage(result, out);
	print_gaps(result, out);
	if (result->command_status > 0)
		fprintf(out, "Command: exited with status %d\n", result->command_status);
}
