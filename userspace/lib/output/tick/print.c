// SPDX-License-Identifier: LGPL-2.1-or-later
/* The results of "pmuskid tick", as text and JSON. */
#include <math.h>

#include "base/cancel.h"
#include "base/text.h"
#include "output/result/print.h"
#include "tick/watchdog.h"

/* JSON is kept in memory until the run ends, so later alarms are only counted. */
#define MAX_JSON_ALARMS 10000

static void print_unscheduled_time(uint64_t unscheduled_ns, FILE *out)
{
	if (unscheduled_ns)
		fprintf(out, "Other pinned events held the counter for up to %.3f s.\n",
			(double)unscheduled_ns / 1e9);
}

static json_t *timer_stats_to_json(const struct pmuskid_pace *stats)
{
	return json_make_object("ticks", stats->ticks, "dropped", stats->dropped, "drift_ppm",
				stats->drift * 1e6, "worst_error_ns", stats->worst_error_ns,
				"jitter", stats->jitter);
}

static void print_cell(int64_t value, FILE *out)
{
	if (value == PMUSKID_UNKNOWN)
		fprintf(out, " %10s", "unknown");
	else
		fprintf(out, " %10" PRId64, value);
}

static void print_timer_row(const char *name, const struct pmuskid_pace *stats, FILE *out)
{
	fprintf(out, "%-8s %9" PRIu64, name, stats->ticks);
	for (size_t i = 0; i < G_N_ELEMENTS(summary_quantiles); i++)
		print_cell(pmuskid_dist_quantile(stats->jitter, summary_quantiles[i].q), out);
	print_cell(stats->worst_error_ns, out);
	fprintf(out, isnan(stats->drift) ? "     unknown\n" : " %+10.4f%%\n", stats->drift * 100);
}

static void print_timer_text(const struct pmuskid_tick_result *result, FILE *out)
{
	uint64_t dropped_count = result->counter.dropped + result->hrtimer.dropped;
	const struct pmuskid_tick_status *status = &result->status;

	fprintf(out, "\nEvery %" PRIu64 " ns on CPU %u for %.3f s, %s\n", result->period_ns,
		status->cpu, (double)status->elapsed / 1e9,
		result->discipline ? "disciplined by the kernel's clock" : "free-running");
	fprintf(out, "Calibrated: %.3f MHz, and %llu ns of dead time in each period\n",
		(double)status->rate / 1e6, status->blind);
	fputs("\n                              jitter: interval less period, ns      worst\n"
	      "             ticks        min        p50        p99        max  error, ns       drift\n",
	      out);
	print_timer_row("counter", &result->counter, out);
	print_timer_row("hrtimer", &result->hrtimer, out);

	if (result->halted)
		fprintf(out,
			"\nHalting stopped the counter: the CPU was idle for %.1f%% of the run.\n",
			100 * (double)status->idle / (double)status->elapsed);
	if (status->skipped)
		fprintf(out, "Discipline skipped %llu periods.\n", status->skipped);
	if (status->lost)
		fprintf(out, "%llu interrupts were lost, and the counter was restarted.\n",
			status->lost);
	print_unscheduled_time(status->unscheduled, out);
	if (!status->online)
		fputs("The CPU has gone offline.\n", out);
	if (dropped_count)
		fprintf(out,
			"%" PRIu64 " ticks were not read in time, and are not in the jitter.\n",
			dropped_count);
}

void pmuskid_tick_print(const struct pmuskid_tick_result *result, enum pmuskid_format format,
			FILE *out)
{
	json_t *machine =
		event_machine_to_json(&result->event, result->encoding, PMUSKID_BACKEND_PERF);
	const struct pmuskid_tick_status *status = &result->status;
	int64_t idle_ns = status->idle == UINT64_MAX ? PMUSKID_UNKNOWN : (int64_t)status->idle;

	if (format != PMUSKID_FORMAT_JSON) {
		print_machine_new(machine, out);
		return print_timer_text(result, out);
	}
	result_print(json_set_members(result_new("tick", machine), "period_ns", result->period_ns,
				      "cpu", status->cpu, "online", (bool)status->online,
				      "discipline", result->discipline, "rate_hz", status->rate,
				      "blind_ns", status->blind, "elapsed_ns", status->elapsed,
				      "idle_ns", idle_ns, "halted", result->halted, "skipped",
				      status->skipped, "counter",
				      timer_stats_to_json(&result->counter), "hrtimer",
				      timer_stats_to_json(&result->hrtimer), "lost", status->lost,
				      "unscheduled_ns", status->unscheduled),
		     out);
}

static json_t *alarm_to_json(const struct pmuskid_alarm *alarm)
{
	json_t *stack = json_array();

	for (unsigned int i = 0; i < alarm->nr_frames; i++)
		json_array_append_new(stack, json_make_object("address",
							      json_from_address(alarm->frames[i]),
							      "symbol", alarm->symbols[i]));
	return json_make_object("cpu", alarm->cpu, "time_ns", alarm->time, "least_ns", alarm->least,
				"most_ns", alarm->most, "ongoing",
				(bool)(alarm->flags & PMUSKID_ALARM_ONGOING), "pid", alarm->pid,
				"comm", alarm->comm, "symbol", alarm->symbols[0], "stack", stack);
}

static void print_alarm(const struct pmuskid_alarm *alarm, FILE *out)
{
	g_autofree char *comm = pmuskid_text_escape(alarm->comm);

	fprintf(out, "[%12.6f] CPU %u %s interrupts off for %.3f to %.3f ms, in %s (%d)\n",
		(double)alarm->time / 1e9, alarm->cpu,
		alarm->flags & PMUSKID_ALARM_ONGOING ? "has so far kept" : "kept",
		(double)alarm->least / 1e6, (double)alarm->most / 1e6, comm, alarm->pid);
	for (unsigned int i = 0; i < alarm->nr_frames; i++) {
		g_autofree char *symbol = pmuskid_text_escape(alarm->symbols[i]);

		fprintf(out, "    %s\n", symbol);
	}
	fflush(out);
}

static void print_watchdog_totals(const struct watchdog_run *run, uint64_t limit_ns, FILE *out)
{
	fprintf(out, "Stretches over %.3f ms in %.3f s: %" PRIu64, (double)limit_ns / 1e6,
		(double)run->elapsed_ns / 1e9, run->interval_count);
	fprintf(out,
		run->dropped_count ? ", and %" PRIu64 " more that were not read in time\n" : "\n",
		run->dropped_count);
	print_unscheduled_time(run->unscheduled_ns, out);
}

int pmuskid_watchdog_run(const struct pmuskid_watchdog_options *options, uint64_t duration_ns,
			 char *const *argv, enum pmuskid_format format, FILE *out)
{
	CANCEL_SCOPE;
	json_auto_t *list = format == PMUSKID_FORMAT_JSON ? json_array() : NULL, *machine = NULL;
	struct pmuskid_alarm alarm;
	struct watchdog_run run;
	int ret = watchdog_run_open(&run, options, duration_ns, argv, list);

	if (ret)
		return ret;
	machine = event_machine_to_json(&run.tick->event, 0, PMUSKID_BACKEND_PERF);
	if (!list)
		print_machine(machine, out);
	fflush(out);
	while ((ret = watchdog_run_next(&run, &alarm)) > 0) {
		if (!list)
			print_alarm(&alarm, out);
		else if (json_array_size(list) < MAX_JSON_ALARMS)
			json_array_append_new(list, alarm_to_json(&alarm));
	}
	watchdog_run_close(&run);
	if (!ret && !list)
		print_watchdog_totals(&run, options->limit_ns, out);
	if (!ret && list)
		result_print(json_set_members(result_new("tick", json_incref(machine)), "limit_ns",
					      options->limit_ns, "elapsed_ns", run.elapsed_ns,
					      "count", run.interval_count, "dropped",
					      run.dropped_count, "stretches", json_incref(list),
					      "unscheduled_ns", run.unscheduled_ns),
			     out);
	return ret;
}
