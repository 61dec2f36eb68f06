// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/text.h"
#include "measure/harness.h"
#include "output/result/print.h"
#include "output/table.h"
#include "pmu/event/cpu.h"
#include "print.h"
#include "program.h"

constexpr size_t MAX_LANDINGS_PRINTED = 6;

static const struct {
	const char *name;
	const char *meaning;
} labels[PMUSKID_NR_LABELS] = {
	[PMUSKID_LABEL_LOST] = { "lost", "no interrupt came" },
	[PMUSKID_LABEL_NO_OVERFLOW] = { "no-overflow", "too few events" },
	[PMUSKID_LABEL_LATE] = { "late", "far later than usual, or after disarming" },
	[PMUSKID_LABEL_MIGRATED] = { "migrated", "moved to another CPU" },
	[PMUSKID_LABEL_SWITCHED] = { "switched", "a context switch came between" },
	[PMUSKID_LABEL_BEYOND_REACH] = { "beyond-reach", "landed after the probe's end" },
	[PMUSKID_LABEL_MASKED] = { "masked", "landed in the kernel with interrupts off" },
	[PMUSKID_LABEL_KERNEL] = { "kernel",
				   "landed in the kernel, or a system call came between" },
	[PMUSKID_LABEL_SMI] = { "smi", "an SMI came between" },
	[PMUSKID_LABEL_INTERRUPTED] = { "interrupted", "a timer tick entered the kernel" },
	[PMUSKID_LABEL_THROTTLED] = { "throttled", "perf paused the counter" },
	[PMUSKID_LABEL_EARLY] = { "early", "landed before the overflow was due" },
	[PMUSKID_LABEL_DISAGREE] = { "disagree", "counter and position differ unusually" },
	[PMUSKID_LABEL_CLEAN] = { "clean", "nothing else was seen" },
};

const char *pmuskid_label_name(enum pmuskid_label label)
{
	return label < PMUSKID_NR_LABELS ? labels[label].name : "unknown";
}

/* @clean_key is the key of PMUSKID_LABEL_CLEAN: an outlier with that label is "unexplained". */
static json_t *label_counts_to_json(const uint64_t *counts, const char *clean_key)
{
	json_t *json = json_object();

	for (int i = 0; i < PMUSKID_NR_LABELS; i++)
		json_set_members(json, i == PMUSKID_LABEL_CLEAN ? clean_key : labels[i].name,
				 counts[i]);
	return json;
}

static json_t *landing_to_json(const struct pmuskid_landing *landing)
{
	return json_make_object("address", json_from_address(landing->address), "symbol",
				landing->symbol, "count", landing->count, "instruction",
				landing->instruction);
}

json_t *landings_to_json(const struct pmuskid_measurement *m)
{
	return json_make_array(landing_to_json, m->landings, m->nr_landings);
}

static int64_t get_cpu(const struct pmuskid_measurement *m)
{
	return m->program ? PMUSKID_UNKNOWN : m->cpu;
}

static void add_counts(json_t *json, const struct pmuskid_measurement *m)
{
	json_set_members(json, "samples", m->samples, "lost", m->labels[PMUSKID_LABEL_LOST], "late",
			 m->labels[PMUSKID_LABEL_LATE], "throttled",
			 m->labels[PMUSKID_LABEL_THROTTLED]);
}

json_t *measurement_to_json(const struct pmuskid_measurement *m)
{
	json_t *json = result_new("measure", event_machine_to_json(&m->event, 0, m->backend));

	json_set_members(json, "probe", m->probe, "cpu", get_cpu(m), "reach",
			 (int64_t)m->reach ?: PMUSKID_UNKNOWN);
	add_counts(json, m);
	json_set_members(json, "labels", label_counts_to_json(m->labels, "clean"), "outliers",
			 label_counts_to_json(m->outliers, "unexplained"), "period",
			 (int64_t)m->period ?: PMUSKID_UNKNOWN, "skid", m->skid, "overshoot",
			 m->overshoot, "excess", m->excess, "after_stall", m->after_stall);
	if (m->record_gap)
		json_set_members(json, "exact", m->exact, "record_gap", m->record_gap,
				 "record_after_stall", m->record_after_stall);
	json_set_members(json, "landings", landings_to_json(m));
	return add_program_members(json, m->program);
}

static void add_quantiles(json_t *summary, const char *prefix, struct pmuskid_dist *dist)
{
	for (size_t i = 0; i < G_N_ELEMENTS(summary_quantiles); i++) {
		g_autofree char *key = g_strconcat(prefix, "_", summary_quantiles[i].name, NULL);

		json_set_members(summary, key,
				 dist ? pmuskid_dist_quantile(dist, summary_quantiles[i].q) :
					PMUSKID_UNKNOWN);
	}
}

json_t *summarize_measurement(const struct pmuskid_measurement *m)
{
	const struct pmuskid_encoding *encoding = &m->event.encodings[0];
	json_t *summary = json_make_object(
		"event", m->event.name, "backend", pmuskid_backend_name(m->backend), "precision",
		pmuskid_precision_name(encoding->precision), "core_type",
		json_from_nonempty(encoding->core_type), "emulated", cpu_get_native()->emulated,
		"probe", m->probe, "cpu", get_cpu(m), "period",
		(int64_t)m->period ?: PMUSKID_UNKNOWN);

	add_counts(summary, m);
	add_quantiles(summary, "skid", m->skid);
	add_quantiles(summary, "after_stall", m->after_stall);
	add_quantiles(summary, "record_gap", m->record_gap);
	add_quantiles(summary, "overshoot", m->overshoot);
	return json_set_members(summary, "overshoot_unit",
				m->overshoot ? pmuskid_dist_unit(m->overshoot) : NULL);
}

static void print_dist(struct pmuskid_dist *dist, const char *title, bool has_histogram, FILE *out)
{
	if (!dist)
		return;
	pmuskid_dist_print(dist, title, out);
	if (has_histogram)
		pmuskid_dist_draw(dist, out);
}

static void print_excess(struct pmuskid_dist *excess, FILE *out)
{
	uint64_t total = pmuskid_dist_count(excess), zero_count = 0;
	struct pmuskid_bin mode = { 0 };
	size_t bin_count;
	const struct pmuskid_bin *bins = pmuskid_dist_bins(excess, &bin_count);

	for (size_t i = 0; i < bin_count; i++) {
		if (!bins[i].value)
			zero_count = bins[i].count;
		else if (bins[i].count > mode.count)
			mode = bins[i];
	}
	if (!total)
		return;
	if (zero_count == total)
		fputs("Position and counter agree in every sample.\n", out);
	else
		fprintf(out,
			"Position and counter disagree in %" PRIu64
			" samples (%.1f%%), most often by %+" PRId64 " on the counter.\n",
			total - zero_count, to_percent(total - zero_count, total), mode.value);
	if (mode.value > 0 &&
	    (mode.count > zero_count || (mode.value <= MAX_OVERCOUNT && mode.count >= total / 10)))
		fputs("Such an excess is usual where an interrupt itself is counted.\n", out);
}

static void print_labels(const struct pmuskid_measurement *m, FILE *out)
{
	g_autoptr(text_table) table = table_new("Label|>Samples|>Outliers|");

	if (m->labels[PMUSKID_LABEL_CLEAN] == m->samples && !m->outliers[PMUSKID_LABEL_CLEAN])
		return;
	for (int i = PMUSKID_NR_LABELS - 1; i >= 0; i--) {
		bool is_unexplained = i == PMUSKID_LABEL_CLEAN && m->outliers[i];

		if (m->labels[i])
			table_add(table, "%s|%" PRIu64 "|%" PRIu64 "|%s", labels[i].name,
				  m->labels[i], m->outliers[i],
				  is_unexplained ? "these outliers are unexplained" :
						   labels[i].meaning);
	}
	table->flush = true;
	fputc('\n', out);
	table_print(table, out);
}

void print_landings(const struct pmuskid_measurement *m, const char *name, size_t max_count,
		    FILE *out)
{
	g_autoptr(text_table) table = table_new(">Share|Landing|Instruction");

	for (size_t i = 0; i < MIN(m->nr_landings, max_count); i++)
		table_add(table, "%.1f%%|%s|%s", to_percent(m->landings[i].count, m->samples),
			  m->landings[i].symbol, m->landings[i].instruction ?: "");
	fprintf(out, "\nCommonest landings%s%s:\n", name ? ", " : "", name ?: "");
	table_print(table, out);
}

static void print_text(const struct pmuskid_measurement *m, FILE *out)
{
	g_autofree char *name = pmuskid_text_escape(m->program ? m->program->name : m->probe);

	print_machine_new(event_machine_to_json(&m->event, 0, m->backend), out);
	if (m->program)
		fprintf(out, "%" PRIu64 " samples of %s\n\n", m->samples, name);
	else
		fprintf(out, "%" PRIu64 " samples of the %s probe on CPU %d\n\n", m->samples, name,
			m->cpu);
	print_dist(m->skid, "Skid", true, out);
	print_dist(m->after_stall, "Landing after the stall", true, out);
	if (m->after_stall)
		fputs("  (0 is the instruction after the stall, and -1 the stall itself)\n", out);
	print_dist(m->record_after_stall, "Record after the stall", false, out);
	print_dist(m->record_gap, "Record gap", !m->skid, out);
	print_dist(m->overshoot, m->record_gap ? "Overshoot from the record" : "Overshoot",
		   !m->skid && !m->after_stall, out);
	if (m->record_gap)
		fprintf(out, "The record is exact in %.1f%% of the samples.\n",
			to_percent(m->exact, m->samples));
	if (m->excess)
		print_excess(m->excess, out);
	if (!(m->skid && pmuskid_dist_count(m->skid)) && m->nr_landings)
		print_landings(m, NULL, MAX_LANDINGS_PRINTED, out);
	print_program(m->program, out);
	print_labels(m, out);
}

static void render_measurement(const void *m, enum pmuskid_format format, json_t *objects,
			       FILE *out)
{
	if (format == PMUSKID_FORMAT_JSON)
		json_array_append_new(objects, measurement_to_json(m));
	else if (format == PMUSKID_FORMAT_CSV)
		json_array_append_new(objects, summarize_measurement(m));
	else
		print_text(m, out);
}

void pmuskid_measurement_print(const struct pmuskid_measurement *measurement,
			       enum pmuskid_format format, FILE *out)
{
	print_result_list(measurement, render_measurement, format, out);
}
