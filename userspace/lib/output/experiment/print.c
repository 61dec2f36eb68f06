// SPDX-License-Identifier: LGPL-2.1-or-later
/* An experiment's result, and the list of experiments, as text and JSON. */
#include "arms.h"
#include "experiment/far_branch.h"
#include "experiment/sti.h"
#include "output/measure/print.h"
#include "output/result/print.h"

static json_t *create_machine_json(const struct arm *arm)
{
	return event_machine_to_json(&arm->measurement->event, 0, arm->measurement->backend);
}

static json_t *arm_to_json(const struct arm_renderer *renderer, const struct arm *arm)
{
	const struct pmuskid_measurement *m = arm->measurement;
	json_t *json = m->probe ? measurement_to_json(m) :
				  result_new("experiment", create_machine_json(arm));

	json_set_members(json, "samples", m->samples);
	if (arm->shares)
		json_set_members(json, "share", arm->shares);
	json_set_members(json, "landings", landings_to_json(m), "setting", arm->options.name);
	if (renderer->values_key && !arm->options.is_auxiliary)
		json_set_members(json, renderer->values_key, arm->values);
	return json;
}

/* Fills in @table, and returns the findings. */
static json_t *render_arms(const struct arm_renderer *renderer,
			   const struct experiment_context *result, struct table *table)
{
	json_t *findings = json_object();

	for (const struct arm *arm = result->arms; arm < result->arms + result->arm_count; arm++) {
		if (!arm->options.is_auxiliary)
			table_add(table, "%s", arm->options.title ?: arm->options.name);
		/* jansson adds no member for NULL. */
		json_object_set_new(findings, arm->options.name, renderer->render(arm, table));
	}
	return findings;
}

/* Returns one core type's conclusion, and appends its arms to @arms. */
static json_t *result_to_json(const struct arm_renderer *renderer,
			      const struct experiment_context *result, json_t *arms)
{
	json_t *json = result_new("experiment", create_machine_json(&result->arms[0]));
	g_autoptr(text_table) table = table_new(renderer->columns);
	json_t *findings = render_arms(renderer, result, table), *left_out = json_object();
	const struct experiment_type *type = renderer->type;

	for (unsigned int i = 0; i < result->arm_count; i++)
		json_array_append_new(arms, arm_to_json(renderer, &result->arms[i]));
	for (unsigned int i = 0; i < result->skipped_count; i++) {
		json_set_members(left_out, result->skipped_arms[i].name,
				 result->skipped_arms[i].reason);
		if (type == &far_branch_experiment)
			json_set_member(findings, result->skipped_arms[i].name, NULL);
	}
	if (result->skid_unit)
		json_set_members(findings, "follows", result->skid_unit);
	return json_set_members(
		json, "experiment", type->name, "question", type->question, "method", type->method,
		"conclusion", get_conclusion_name(result->conclusion), "answer",
		result->answer->str, "findings", findings, "left_out", left_out, "landings",
		landings_to_json(result->arms[renderer->main_arm].measurement));
}

/* Core types are never pooled: the first is at the top level, and all are in "core_types". */
static void print_json(const struct arm_renderer *renderer,
		       const struct pmuskid_experiment *experiment, FILE *out)
{
	json_auto_t *core_types = json_array();
	json_t *arms = json_array(), *json;

	for (unsigned int i = 0; i < experiment->result_count; i++)
		json_array_append_new(core_types,
				      result_to_json(renderer, &experiment->results[i], arms));
	json = json_set_members(json_copy(json_array_get(core_types, 0)), "results", arms);
	if (experiment->result_count > 1)
		json_object_set(json, "core_types", core_types);
	result_print(json, out);
}

static void print_result(const struct arm_renderer *renderer,
			 const struct experiment_context *result, FILE *out)
{
	static const char *const conclusions[] = { "cannot tell", "no difference", "effect" };
	g_autoptr(text_table) table = table_new(renderer->columns);
	const struct arm *arm = &result->arms[renderer->main_arm];

	fputc('\n', out);
	print_machine_new(create_machine_json(&result->arms[0]), out);
	fprintf(out, "\n%s%s", renderer->heading ?: "", renderer->heading ? "\n" : "");
	json_decref(render_arms(renderer, result, table));
	table_print(table, out);
	if (renderer->type == &sti_experiment) {
		fputs("  (From and To count instructions from the STI; 1 is its shadow)\n\n", out);
		pmuskid_dist_print(result->arms[STI_OFF_NMI].values, "NMI with interrupts off",
				   out);
		pmuskid_dist_draw(result->arms[STI_OFF_NMI].values, out);
	}
	for (unsigned int i = 0; i < renderer->landing_arm_count; i++)
		print_landings(arm[i].measurement, arm[i].options.name, renderer->max_landings,
			       out);
	fputc('\n', out);
	for (unsigned int i = 0; i < result->skipped_count; i++)
		print_paragraph(out, "Left out, %s: %s.", result->skipped_arms[i].name,
				result->skipped_arms[i].reason);
	print_paragraph(out, "Conclusion: %s. %s", conclusions[result->conclusion],
			result->answer->str);
}

void pmuskid_experiment_print(const struct pmuskid_experiment *experiment,
			      enum pmuskid_format format, FILE *out)
{
	const struct arm_renderer *renderer = find_arm_renderer(experiment->type);

	if (format == PMUSKID_FORMAT_JSON) {
		print_json(renderer, experiment, out);
		return;
	}
	print_paragraph(out, "Question: %s", experiment->type->question);
	print_paragraph(out, "Method: %s", experiment->type->method);
	for (unsigned int i = 0; i < experiment->result_count; i++)
		print_result(renderer, &experiment->results[i], out);
}

void pmuskid_experiment_list(enum pmuskid_format format, FILE *out)
{
	g_autoptr(text_table) table = table_new("Name|Question");
	json_auto_t *list = json_array();

	for (size_t i = 0; experiment_types[i]; i++) {
		const struct experiment_type *type = experiment_types[i];

		table_add(table, "%s|%s", type->name, type->question);
		json_array_append_new(list, json_make_object("name", type->name, "question",
							     type->question, "method", type->method,
							     "event", type->event));
	}
	if (format == PMUSKID_FORMAT_JSON)
		result_print(json_set_members(result_new("experiment", machine_to_json()),
					      "experiments", json_incref(list)),
			     out);
	else
		table_print(table, out);
}
