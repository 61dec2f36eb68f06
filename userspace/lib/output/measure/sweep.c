// SPDX-License-Identifier: LGPL-2.1-or-later
/* A sweep as text, JSON and CSV. */
#include "measure/sweep.h"
#include "output/result/print.h"
#include "output/table.h"
#include "print.h"

static void add_table_rows(struct table *table, const char *setting,
			   const struct pmuskid_measurement *m)
{
	static const char *const names[] = { "skid", "after_stall", "record_gap", "overshoot" };
	struct pmuskid_dist *dists[] = { m->skid, m->after_stall, m->record_gap, m->overshoot };
	const char *core_type = m->event.encodings[0].core_type;

	for (size_t i = 0; i < G_N_ELEMENTS(dists); i++) {
		if (!dists[i])
			continue;
		table_add(table, "%s %s|%s (%s)", setting, core_type, names[i],
			  pmuskid_dist_unit(dists[i]));
		table_add_figures(table, dists[i]);
		setting = core_type = "";
	}
}

static void print_text(const struct sweep_row *rows, size_t row_count, FILE *out)
{
	g_autoptr(text_table) table = table_new("Setting|Quantity|" TABLE_FIGURES);

	print_machine_new(machine_to_json(), out);
	fputc('\n', out);
	for (size_t i = 0; i < row_count; i++) {
		if (rows[i].measurement)
			add_table_rows(table, rows[i].setting, rows[i].measurement);
	}
	table_print(table, out);
	for (size_t i = 0; i < row_count; i++) {
		if (rows[i].error)
			print_paragraph(out, "Not measured, %s: %s", rows[i].setting,
					rows[i].error);
	}
}

static json_t *summarize_row(const struct sweep_row *row)
{
	static const struct pmuskid_measurement empty;
	json_auto_t *fields = summarize_measurement(row->measurement ?: &empty);
	json_t *summary = json_make_object("setting", row->setting), *value;
	const char *key;

	/* A setting that failed has the same columns, with null values. */
	json_object_foreach(fields, key, value)
		json_object_set(summary, key,
				row->measurement || !strcmp(key, "emulated") ? value : json_null());
	return json_set_members(summary, "problem", row->error);
}

static json_t *row_to_json(const struct sweep_row *row)
{
	json_t *json = row->measurement ? measurement_to_json(row->measurement) :
					  result_new("measure", machine_to_json());

	return json_set_members(json, "setting", row->setting, "problem", row->error);
}

void pmuskid_sweep_print(const struct pmuskid_sweep *sweep, enum pmuskid_format format, FILE *out)
{
	const struct sweep_row *rows = (const struct sweep_row *)sweep->rows->data;
	size_t row_count = sweep->rows->len;
	json_auto_t *summaries = json_make_array(summarize_row, rows, row_count);

	if (format == PMUSKID_FORMAT_TEXT)
		print_text(rows, row_count, out);
	else if (format == PMUSKID_FORMAT_CSV)
		print_objects_as_csv(summaries, out);
	else
		result_print(json_set_members(result_new("measure", machine_to_json()), "rows",
					      json_incref(summaries), "results",
					      json_make_array(row_to_json, rows, row_count)),
			     out);
}
