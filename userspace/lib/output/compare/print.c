// SPDX-License-Identifier: LGPL-2.1-or-later
#include <math.h>

#include "base/text.h"
#include "output/result/print.h"
#include "print.h"

#define MIN_P_PRINTED 1e-9
#define MAX_NAMES_PRINTED 3

static const char *const verdict_names[] = { "same", "unknown", "different" };

static bool was_tested(const struct cell *cell)
{
	return cell->is_paired && cell->verdict != PMUSKID_VERDICT_UNKNOWN;
}

static const char *get_machine_field(const struct machine_metadata *machine, size_t index)
{
	const char *const fields[] = { machine->cpu,	  machine->core_type, machine->microcode,
				       machine->kernel,	  machine->event,     machine->backend,
				       machine->precision };

	return fields[index];
}

/* A column that is unknown for every result is omitted. */
struct table *create_machine_table(const struct pmuskid_comparison *comparison)
{
	static const char *const titles[] = { "CPU",   "Core type", "Microcode", "Kernel",
					      "Event", "Back end",  "Precision" };
	g_autoptr(GString) columns = g_string_new("Result");
	bool is_known[G_N_ELEMENTS(titles)] = {};
	struct table *table;

	for (size_t field = 0; field < G_N_ELEMENTS(titles); field++) {
		for (unsigned int i = 0; i < comparison->result_count; i++)
			is_known[field] |=
				!!get_machine_field(&comparison->results[i].metadata, field);
		if (is_known[field])
			g_string_append_printf(columns, "|%s", titles[field]);
	}
	table = table_new(columns->str);
	for (unsigned int i = 0; i < comparison->result_count; i++) {
		const struct machine_metadata *machine = &comparison->results[i].metadata;

		table_add(table, "%s%s", comparison->results[i].label,
			  machine->is_emulated ? " (emulated)" : "");
		for (size_t field = 0; field < G_N_ELEMENTS(titles); field++) {
			if (is_known[field])
				table_add(table, "%s", get_machine_field(machine, field) ?: "-");
		}
	}
	return table;
}

static void add_verdict_cells(struct table *table, const struct pmuskid_comparison *comparison,
			      const struct compared_result *result, const struct cell *cell)
{
	const char *base = result->baseline > 0 ? comparison->results[result->baseline].label : "";

	if (!was_tested(cell)) {
		table_add(table, "-|-|%s",
			  result->baseline < 0 ? "baseline" :
			  cell->is_paired      ? "too few samples" :
						 "not in the baseline");
		return;
	}
	table_add(table, "%.3f|%s%.1g", cell->distance, cell->p < MIN_P_PRINTED ? "<" : "",
		  fmax(cell->p, MIN_P_PRINTED));
	if (cell->difference)
		table_add(table, "DIFFERS (%s)%s%s", cell->difference, *base ? " from " : "", base);
	else
		table_add(table, "same%s%s", *base ? " as " : "", base);
}

struct table *create_quantity_table(const struct pmuskid_comparison *comparison,
				    const struct quantity *quantity)
{
	struct table *table = table_new("Result|" TABLE_FIGURES "|>Distance|>p|Verdict");

	for (unsigned int i = 0; i < comparison->result_count; i++) {
		if (!quantity->cells[i].dist)
			continue;
		table_add(table, "%s", comparison->results[i].label);
		table_add_figures(table, quantity->cells[i].dist);
		add_verdict_cells(table, comparison, &comparison->results[i], &quantity->cells[i]);
	}
	return table;
}

/* The smallest KS distance that some test would have detected in every result. */
static double get_resolution(const struct pmuskid_comparison *comparison)
{
	double max_resolution = 0;

	for (unsigned int i = 0; i < comparison->result_count; i++) {
		double min_resolution = comparison->results[i].baseline >= 0;

		for (const struct quantity *quantity = comparison->quantities; quantity->key;
		     quantity++) {
			if (was_tested(&quantity->cells[i]))
				min_resolution =
					fmin(min_resolution, quantity->cells[i].resolution);
		}
		max_resolution = fmax(max_resolution, min_resolution);
	}
	return max_resolution;
}

char *format_summary(const struct pmuskid_comparison *comparison)
{
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned int count = 0;

	if (comparison->verdict == PMUSKID_VERDICT_SAME)
		return g_strdup_printf(
			"No difference found. A shift of more than %.0f%% of the samples would have counted.",
			100 * get_resolution(comparison));
	for (unsigned int i = 0; i < comparison->result_count; i++) {
		const struct compared_result *result = &comparison->results[i];

		if (result->verdict == comparison->verdict && count++ < MAX_NAMES_PRINTED)
			g_string_append_printf(names, "%s%s against %s", count > 1 ? "; " : "",
					       result->label,
					       comparison->results[result->baseline].label);
	}
	if (count > MAX_NAMES_PRINTED)
		g_string_append_printf(names, "; and %u more", count - MAX_NAMES_PRINTED);
	if (comparison->verdict == PMUSKID_VERDICT_DIFFERENT)
		return g_strdup_printf("The results differ: %s.", names->str);
	return g_strdup_printf(
		"Cannot tell, because no quantity has ten samples or more in both: %s.",
		names->str);
}

static void print_text(const struct pmuskid_comparison *comparison, FILE *out)
{
	g_autoptr(text_table) machines = create_machine_table(comparison);
	g_autofree char *summary = format_summary(comparison);

	table_print(machines, out);
	for (const struct quantity *quantity = comparison->quantities; quantity->key; quantity++) {
		g_autoptr(text_table) table = create_quantity_table(comparison, quantity);
		g_autofree char *unit = pmuskid_text_escape(quantity->unit);

		fprintf(out, "\n%s (%s)\n", quantity->title, unit);
		table_print(table, out);
	}
	fputc('\n', out);
	print_paragraph(out, "%s", summary);
	if (comparison->is_emulated)
		fputs("Emulated results describe a model, not silicon.\n", out);
}

/* One row of the JSON and the CSV. */
static json_t *cell_to_json(const struct pmuskid_comparison *comparison,
			    const struct quantity *quantity, unsigned int index)
{
	const struct compared_result *result = &comparison->results[index];
	const struct cell *cell = &quantity->cells[index];
	json_t *json = json_make_object("result", result->label, "quantity", quantity->key);

	json_object_update_new(json, dist_to_json(cell->dist));
	json_object_del(json, "histogram");
	return json_set_members(
		json, "baseline",
		cell->is_paired ? comparison->results[result->baseline].label : NULL, "distance",
		was_tested(cell) ? cell->distance : NAN, "p", was_tested(cell) ? cell->p : NAN,
		"verdict", cell->is_paired ? verdict_names[cell->verdict] : NULL, "where",
		cell->difference, "emulated", result->metadata.is_emulated);
}

static json_t *rows_to_json(const struct pmuskid_comparison *comparison)
{
	json_t *rows = json_array();

	for (const struct quantity *quantity = comparison->quantities; quantity->key; quantity++) {
		for (unsigned int i = 0; i < comparison->result_count; i++) {
			if (quantity->cells[i].dist)
				json_array_append_new(rows, cell_to_json(comparison, quantity, i));
		}
	}
	return rows;
}

static json_t *input_to_json(const struct compared_result *result)
{
	return json_make_object("result", result->label, "machine", json_incref(result->machine),
				"verdict",
				result->baseline < 0 ? NULL : verdict_names[result->verdict]);
}

/* Its "machine" is the baseline's, and emulated if any of them is. */
static void print_json(const struct pmuskid_comparison *comparison, json_t *rows, FILE *out)
{
	json_t *inputs =
		json_make_array(input_to_json, comparison->results, comparison->result_count);
	g_autofree char *summary = format_summary(comparison);
	json_t *machine = json_object();

	json_object_update(machine, comparison->results[0].machine);
	json_set_members(machine, "emulated", comparison->is_emulated);
	result_print(json_set_members(result_new("compare", machine), "verdict",
				      verdict_names[comparison->verdict], "summary", summary,
				      "inputs", inputs, "rows", json_incref(rows)),
		     out);
}

void pmuskid_comparison_print(const struct pmuskid_comparison *comparison,
			      enum pmuskid_format format, FILE *out)
{
	json_auto_t *rows = rows_to_json(comparison);

	if (format == PMUSKID_FORMAT_JSON)
		print_json(comparison, rows, out);
	else if (format == PMUSKID_FORMAT_CSV)
		print_objects_as_csv(rows, out);
	else
		print_text(comparison, out);
}
