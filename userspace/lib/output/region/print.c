// SPDX-License-Identifier: LGPL-2.1-or-later
/* The results of "pmuskid time". The text is printed from the JSON. */
#include "base/cancel.h"
#include "base/text.h"
#include "cost.h"
#include "output/result/print.h"
#include "output/table.h"
#include "region/monitor.h"

static json_t *overhead_to_json(const struct pmuskid_toll *overhead, uint32_t valid_units)
{
	/* An overhead that was neither measured nor derived is unknown in every unit. */
	uint32_t units = overhead->samples || overhead->cost[PMUSKID_NS] ? valid_units : 0;

	return json_make_object("samples", overhead->samples, "cost",
				cost_to_json(overhead->cost, units), "spread",
				cost_to_json(overhead->spread, units));
}

static json_t *overheads_to_json(const struct pmuskid_calibration *overheads, uint32_t units)
{
	static const char *const names[] = {
		"timer", "vector", "device", "softirq", "nmi", "switch"
	};
	json_t *json = json_object();

	for (unsigned int path = 0; path < PMUSKID_PATHS; path++)
		json_set_members(json, names[path],
				 overhead_to_json(&overheads->paths[path], units));
	return json;
}

static json_t *describe_machine(const struct pmuskid_event *event)
{
	return *event->name ? event_machine_to_json(event, 0, PMUSKID_BACKEND_PERF) :
			      machine_to_json();
}

static void print_exit_status(uint64_t elapsed_ns, int status, FILE *out)
{
	fprintf(out, "\nElapsed %.6f s, exit status %d\n", (double)elapsed_ns / 1e9, status);
}

static json_t *command_time_to_json(const struct pmuskid_command_time *time)
{
	const struct pmuskid_totals *totals = &time->totals;
	__u64 net[PMUSKID_UNITS];
	json_t *json;

	for_each_unit(unit)
		net[unit] = subtract_saturating(totals->gross[unit],
						breakdown_get_total(&totals->ledger, unit));
	json = timing_to_json(totals->gross, net, breakdown_of(totals), totals->known);
	if (!time->tolls.user.paths[PMUSKID_PATH_TIMER].samples)
		json_set_members(json, "uncertainty", cost_to_json(net, 0));
	return json_set_members(
		json, "status", time->status, "elapsed_ns", time->elapsed_ns, "missed",
		totals->missed, "calibration",
		json_make_object("user", overheads_to_json(&time->tolls.user, totals->known),
				 "kernel", overheads_to_json(&time->tolls.kernel, totals->known)));
}

void pmuskid_command_time_print(const struct pmuskid_command_time *time, enum pmuskid_format format,
				FILE *out)
{
	json_auto_t *result = result_new("time", describe_machine(&time->event));
	json_t *user, *kernel;

	json_object_update_new(result, command_time_to_json(time));
	if (format == PMUSKID_FORMAT_JSON)
		return result_print(json_incref(result), out);
	print_machine(json_object_get(result, "machine"), out);
	fputc('\n', out);
	print_timing("All threads", result, out);
	json_unpack(result, "{s{s{s{so}} s{s{so}}}}", "calibration", "user", "timer", "cost", &user,
		    "kernel", "timer", "cost", &kernel);
	fputs("\nEntry and exit of one timer interrupt, as calibrated\n", out);
	print_cost_row(2, "from user mode", user, out);
	print_cost_row(2, "from the kernel", kernel, out);
	print_exit_status(time->elapsed_ns, time->status, out);
}

/* Returns local time in ISO 8601, with microseconds, to g_free(). */
static char *format_wall_time(uint64_t time_ns)
{
	g_autoptr(GDateTime) seconds =
		g_date_time_new_from_unix_local((gint64)(time_ns / 1000000000));
	g_autoptr(GDateTime) time = g_date_time_add(seconds, (GTimeSpan)(time_ns / 1000 % 1000000));

	return g_date_time_format(time, "%FT%T.%f%:z");
}

static json_t *worst_call_to_json(const struct pmuskid_region_stats *stats, enum pmuskid_worst kind)
{
	const struct pmuskid_call_id *id = &stats->worst_ids[kind];
	const struct pmuskid_timing *worst = &stats->worst[kind];

	if (!worst->known)
		return json_null();
	return json_set_members(
		timing_to_json(worst->gross, worst->net, breakdown_of(worst), stats->known),
		"time_ns", (int64_t)id->time ?: PMUSKID_UNKNOWN, "tid", id->tid ?: PMUSKID_UNKNOWN);
}

static json_t *region_to_json(const struct named_region *region)
{
	const struct pmuskid_region_stats *stats = &region->stats;
	g_autoptr(pmuskid_dist) net_ns = pmuskid_region_dist(stats, false);
	g_autoptr(pmuskid_dist) gross_ns = pmuskid_region_dist(stats, true);
	uint32_t call_units = stats->count ? stats->known : 0;
	__u64 gross[PMUSKID_UNITS], mean[PMUSKID_UNITS];

	for_each_unit(unit) {
		gross[unit] = stats->net[unit] + stats->interrupts[unit];
		mean[unit] = (stats->net[unit] + stats->count / 2) / MAX(stats->count, 1);
	}
	return json_make_object(
		"name", stats->name, "event", json_from_nonempty(region->event_name), "count",
		stats->count, "disturbed", stats->disturbed, "min",
		cost_to_json(stats->min, call_units), "mean", cost_to_json(mean, call_units), "max",
		cost_to_json(stats->max, call_units), "net_ns", net_ns, "gross_ns", gross_ns,
		"total", timing_to_json(gross, stats->net, breakdown_of(stats), stats->known),
		"worst", worst_call_to_json(stats, PMUSKID_WORST_GROSS), "worst_net",
		worst_call_to_json(stats, PMUSKID_WORST_NET));
}

static json_t *regions_to_json(const GArray *regions, json_t *machine)
{
	return json_set_members(result_new("time", machine), "regions",
				json_make_array(region_to_json,
						(struct named_region *)regions->data,
						regions->len));
}

static void print_call_id(const char *label, const struct pmuskid_call_id *id, FILE *out)
{
	g_autofree char *time = format_wall_time(id->time);

	if (id->time && id->tid)
		fprintf(out, "%s ended at %s in thread %d\n", label, time, id->tid);
	else if (id->time)
		fprintf(out, "%s ended at %s in an interrupt handler\n", label, time);
}

static void print_region(const struct named_region *region, FILE *out)
{
	const struct pmuskid_region_stats *stats = &region->stats;
	g_autoptr(pmuskid_dist) net_ns = pmuskid_region_dist(stats, false);
	g_autoptr(pmuskid_dist) gross_ns = pmuskid_region_dist(stats, true);
	g_autofree char *event_name = pmuskid_text_escape(region->event_name);
	g_autofree char *name = pmuskid_text_escape(stats->name);
	json_auto_t *json = region_to_json(region);

	fprintf(out, "\nRegion %s: %llu calls, %llu disturbed%s%s\n", name, stats->count,
		stats->disturbed, *event_name ? "; event " : "", event_name);
	if (!stats->count)
		return;
	pmuskid_dist_print(net_ns, "Net", out);
	pmuskid_dist_print(gross_ns, "Gross", out);
	print_cost_heading("A call, net", json_object_get(json, "min"), out);
	print_cost_row(2, "min", json_object_get(json, "min"), out);
	print_cost_row(2, "mean", json_object_get(json, "mean"), out);
	print_cost_row(2, "max", json_object_get(json, "max"), out);
	print_timing("All calls", json_object_get(json, "total"), out);
	if (stats->worst[PMUSKID_WORST_GROSS].known)
		print_timing("The longest call", json_object_get(json, "worst"), out);
	print_call_id("The longest call", &stats->worst_ids[PMUSKID_WORST_GROSS], out);
	print_call_id("The longest net call", &stats->worst_ids[PMUSKID_WORST_NET], out);
}

int pmuskid_regions_print(pid_t pid, enum pmuskid_format format, FILE *out)
{
	g_autoptr(GArray) regions = NULL;
	int err = read_named_regions(pid, &regions);

	if (err)
		return err;
	if (format == PMUSKID_FORMAT_JSON) {
		result_print(regions_to_json(regions, machine_to_json()), out);
		return 0;
	}
	print_machine_new(machine_to_json(), out);
	if (!regions->len)
		fprintf(out, "\nThe %s has no named regions.\n",
			pid == PMUSKID_KERNEL ? "kernel" : "process");
	for (guint i = 0; i < regions->len; i++)
		print_region(&g_array_index(regions, struct named_region, i), out);
	return 0;
}

void pmuskid_function_time_print(const struct pmuskid_function_time *time,
				 enum pmuskid_format format, FILE *out)
{
	static const char *const stop_names[] = { "breakpoint", "syscall", "other" };
	g_autofree struct named_region *region = g_new0(struct named_region, 1);
	json_auto_t *stops = json_object();
	const char *name;
	json_t *stop;

	region->stats = time->stats;
	g_strlcpy(region->event_name, time->event.name, sizeof(region->event_name));
	for (unsigned int type = 0; type < PMUSKID_TRACER_STOPS; type++) {
		stop = overhead_to_json(&time->stop_overheads[type], time->stats.known);
		json_set_members(stop, "count", time->stop_counts[type]);
		json_set_members(stops, stop_names[type], stop);
	}
	if (format == PMUSKID_FORMAT_JSON)
		return result_print(
			json_set_members(result_new("time", describe_machine(&time->event)),
					 "regions", json_make_array(region_to_json, region, 1),
					 "unfinished", time->unfinished_count, "stops",
					 json_incref(stops), "status", time->status, "elapsed_ns",
					 time->elapsed_ns),
			out);
	print_machine_new(describe_machine(&time->event), out);
	print_region(region, out);
	if (time->unfinished_count)
		fprintf(out, "%" PRIu64 " more calls did not return, and are not included.\n",
			time->unfinished_count);
	fputc('\n', out);
	print_cost_heading("Subtracted for each stop", json_object_get(stop, "cost"), out);
	json_object_foreach(stops, name, stop) {
		json_t *cost = json_object_get(stop, "cost");

		json_object_set(cost, "count", json_object_get(stop, "count"));
		print_cost_row(2, name, cost, out);
	}
	print_exit_status(time->elapsed_ns, time->status, out);
}

static void print_interval_json(const struct region_monitor *monitor, json_t *machine, FILE *out)
{
	json_t *result = regions_to_json(monitor->regions, json_incref(machine)), *region;
	size_t i;

	/* Only the histograms give an interval's extremes. */
	json_array_foreach(json_object_get(result, "regions"), i, region) {
		json_object_del(region, "min");
		json_object_del(region, "max");
	}
	result_print(json_set_members(result, "time_ns", monitor->end_time_ns, "elapsed_ns",
				      monitor->duration_ns),
		     out);
}

static void print_interval_text(const struct region_monitor *monitor, FILE *out)
{
	g_autoptr(text_table) table = table_new(
		"-region|>calls|>disturbed|>net p50|>net p99|>net max|>gross max|new longest call");
	g_autofree char *end_time = format_wall_time(monitor->end_time_ns);

	for (guint i = 0; i < monitor->regions->len; i++) {
		const struct pmuskid_region_stats *stats =
			&g_array_index(monitor->regions, struct named_region, i).stats;
		const struct pmuskid_call_id *id = &stats->worst_ids[PMUSKID_WORST_GROSS];
		g_autoptr(pmuskid_dist) net_ns = pmuskid_region_dist(stats, false);
		g_autoptr(pmuskid_dist) gross_ns = pmuskid_region_dist(stats, true);
		g_autofree char *time = format_wall_time(id->time);

		table_add(table, "%s|%llu|%llu", stats->name, stats->count, stats->disturbed);
		table_add_known(table, pmuskid_dist_quantile(net_ns, 0.5));
		table_add_known(table, pmuskid_dist_quantile(net_ns, 0.99));
		table_add_known(table, pmuskid_dist_quantile(net_ns, 1));
		table_add_known(table, pmuskid_dist_quantile(gross_ns, 1));
		if (id->time)
			table_add(table, "%s, thread %d", time, id->tid);
		else
			table_add(table, "%s", "");
	}
	fprintf(out, "\n%.3f s until %s; durations in ns\n", (double)monitor->duration_ns / 1e9,
		end_time);
	table_print(table, out);
}

int pmuskid_regions_monitor(pid_t pid, uint64_t interval_ns, uint64_t interval_count,
			    enum pmuskid_format format, FILE *out)
{
	CANCEL_SCOPE;
	json_auto_t *machine = machine_to_json();
	g_auto(region_monitor) monitor;
	int ret = region_monitor_open(&monitor, pid, interval_ns);

	for (uint64_t i = 0; ret >= 0 && (!interval_count || i < interval_count); i++) {
		ret = region_monitor_next(&monitor);
		if (ret <= 0)
			break;
		if (format != PMUSKID_FORMAT_JSON && !i)
			print_machine(machine, out);
		if (format == PMUSKID_FORMAT_JSON)
			print_interval_json(&monitor, machine, out);
		else
			print_interval_text(&monitor, out);
		if (fflush(out))
			return fail_errno("cannot write the output");
	}
	return MIN(ret, 0);
}
