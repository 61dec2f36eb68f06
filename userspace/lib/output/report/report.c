// SPDX-License-Identifier: LGPL-2.1-or-later
/* The default report: functions, then instructions. */
#include "csv.h"
#include "correction/ranking.h"
#include "format.h"
#include "json.h"
#include "text.h"
#include "totals.h"

#define DEFAULT_TOP 20
#define DEFAULT_FUNCTION_TOP 10
#define DEFAULT_AMBIGUOUS_TOP 5

static void print_instructions(const struct profile *profile, size_t top, FILE *out)
{
	struct table *table =
		table_new(">Corrected|>Raw|Evidence|Address|-Symbol|-Instruction|-Source");

	for (size_t i = 0; i < limit_count(profile->sampled_entries->len, top); i++) {
		const struct profile_entry *entry = get_ranked_entry(profile, i);

		table_add_owned(table,
				format_count(profile, entry->corrected, entry->corrected_events));
		table_add_owned(table, format_count(profile, entry->raw, entry->raw_events));
		table_add(table, "%s", entry_get_evidence_name(entry));
		table_add_owned(table, format_address(entry->location));
		table_add_owned(table, format_symbol_offset(entry->location));
		table_add_owned(table, format_instruction(entry->location));
		/* A system library's line tables are compressed, and would take longer than the rest. */
		table_add_owned(table, is_system_dso(entry->location.dso) ?
					       NULL :
					       format_source_path(entry->location));
	}
	print_and_free_table(table, out);
	print_omitted_count(profile->sampled_entries->len, top, out);
}

static void print_histogram(struct pmuskid_dist *dist, const char *title, FILE *out)
{
	if (!dist)
		return;
	pmuskid_dist_print(dist, title, out);
	pmuskid_dist_draw(dist, out);
}

static void print_pairs(const struct profile *profile, size_t top, FILE *out)
{
	g_autofree char *kinds = format_pair_kinds(&profile->gaps);

	fprintf(out, "\n%" PRIu64 " pairs of a precise address and a landing: %s\n",
		profile->gaps.count, kinds);
	print_histogram(profile->gaps.instructions, "Record gap", out);
	print_histogram(profile->gaps.bytes, "Record gap without the code", out);
	print_histogram(profile->gaps.backward, "Record gap of backward pairs", out);
	print_and_free_table(build_pair_table(profile, top), out);
}

static void print_profile(const struct profile *profile, size_t top, FILE *out)
{
	g_autofree char *evidence = format_evidence(profile->evidence, profile->samples);

	print_profile_header(profile, out);
	if (*evidence)
		fprintf(out, "Evidence: %s\n", evidence);
	if (profile->landing_model)
		print_escaped_line(out, "Landing model: %s", profile->landing_model);
	if (pmuskid_dist_count(profile->overshoot))
		pmuskid_dist_print(profile->overshoot, "Overshoot", out);
	print_totals_table(profile, NULL, &(struct totals_request){ .keys = SORT_SYMBOL },
			   top ?: DEFAULT_FUNCTION_TOP, out);
	print_instructions(profile, top ?: DEFAULT_TOP, out);
	if (profile->ambiguous)
		print_and_free_table(build_ambiguous_table(profile, top ?: DEFAULT_AMBIGUOUS_TOP),
				     out);
	if (profile->gaps.count)
		print_pairs(profile, top ?: DEFAULT_TOP, out);
}

void pmuskid_report_print(struct pmuskid_report *report, enum pmuskid_format format, size_t top,
			  FILE *out)
{
	if (format == PMUSKID_FORMAT_JSON) {
		print_report_json(report, top, out);
	} else if (format == PMUSKID_FORMAT_CSV) {
		print_report_csv(report, top, out);
	} else {
		print_report_header(report, out);
		for_each_profile(profile, report) {
			if (profile->samples)
				print_profile(profile, top, out);
		}
	}
}
