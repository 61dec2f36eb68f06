// SPDX-License-Identifier: LGPL-2.1-or-later
#include <math.h>

#include "arms.h"
#include "experiment/aliasing.h"
#include "experiment/div.h"
#include "experiment/far_branch.h"
#include "experiment/ilp.h"
#include "experiment/int3.h"
#include "experiment/precise.h"
#include "experiment/sti.h"

const char *get_conclusion_name(enum pmuskid_conclusion conclusion)
{
	static const char *const names[] = { "unknown", "none", "effect" };

	return names[conclusion];
}

/* NAN, and so null in JSON, if @total is 0 */
static double get_ratio(uint64_t count, uint64_t total)
{
	return (double)count / (double)total;
}

static json_t *render_div(const struct arm *arm, struct table *table)
{
	g_autofree char *location = format_divide_distance(arm->mode.value);
	uint64_t total = arm->trial_count;

	table_add(table, "%" PRIu64 "|%.1f%%|%.1f%%|%.1f%% on %s", total,
		  to_percent(arm->hit_count, total), to_percent(arm->next_count, total),
		  to_percent(arm->mode.count, total), location);
	return json_make_object("on_divide", get_ratio(arm->hit_count, total), "pile_at",
				arm->mode.value, "pile", get_ratio(arm->mode.count, total));
}

static json_t *render_far_branch(const struct arm *arm, struct table *table)
{
	uint64_t total = arm->trial_count;

	if (arm->options.is_auxiliary)
		return json_make_object("recovered", get_ratio(arm->hit_count, total));
	table_add(table, "%" PRIu64 "|%.1f%%|%.1f%%", total, to_percent(arm->hit_count, total),
		  to_percent(arm->kernel_count, total));
	table_add_known(table,
			arm->kernel_count * 2 > total ? PMUSKID_UNKNOWN : get_median(arm->values));
	return json_make_object("on_target", get_ratio(arm->hit_count, total), "in_kernel",
				get_ratio(arm->kernel_count, total));
}

static json_t *render_sti(const struct arm *arm, struct table *table)
{
	uint64_t total = arm->measurement->samples;

	table_add(table, "%" PRIu64 "|%" PRIu64 "|%" PRIu64 "|%" PRIu64, arm->before_count,
		  arm->next_count, arm->after_count, total - pmuskid_dist_count(arm->values));
	table_add_known(table, pmuskid_dist_quantile(arm->values, 0));
	table_add_known(table, pmuskid_dist_quantile(arm->values, 1));
	table_add(table, "%zu", arm->measurement->nr_landings);
	return json_make_object("before_sti", get_ratio(arm->before_count, total), "in_shadow",
				get_ratio(arm->next_count, total), "after_shadow",
				get_ratio(arm->after_count, total));
}

static json_t *render_int3(const struct arm *arm, struct table *table)
{
	table_add_figures(table, arm->values);
	return arm->is_tested ? json_string(get_conclusion_name(arm->conclusion)) : NULL;
}

static json_t *render_ilp(const struct arm *arm, struct table *table)
{
	if (arm->options.is_auxiliary)
		return NULL;
	table_add_figures(table, arm->measurement->skid);
	table_add(table, isnan(arm->delay_cycles) ? "-|-" : "%.2f|%.0f", arm->ipc,
		  arm->delay_cycles);
	return json_make_object("skid", get_median(arm->measurement->skid), "ipc", arm->ipc,
				"delay_cycles", arm->delay_cycles);
}

static json_t *render_precise(const struct arm *arm, struct table *table)
{
	const struct pmuskid_measurement *m = arm->measurement;
	json_t *findings = json_make_object("error", get_median(arm->values));

	table_add(table, "%s", m->event.name);
	table_add_figures(table, arm->values);
	table_add_known(table, get_median(m->record_gap));
	table_add(table, m->record_gap ? "%.0f%%" : "-", to_percent(m->exact, m->samples));
	return m->record_gap ? json_set_members(findings, "record_gap", get_median(m->record_gap)) :
			       findings;
}

static json_t *render_aliasing(const struct arm *arm, struct table *table)
{
	table_add(table, "%" PRIu64 "|%" PRIu64, pmuskid_dist_count(arm->shares),
		  arm->measurement->samples);
	table_add_known(table, pmuskid_dist_quantile(arm->shares, 0));
	table_add_known(table, get_median(arm->shares));
	table_add_known(table, pmuskid_dist_quantile(arm->shares, 1));
	table_add_known(table, get_median(arm->values));
	return json_make_object("error", get_median(arm->values));
}

static const struct arm_renderer renderers[] = {
	{ &div_experiment, "Arm|>Samples|>On it|>On the next|Commonest", render_div,
	  .landing_arm_count = 1, .max_landings = 4 },
	{ &far_branch_experiment,
	  "Counting in|>Samples|>On the target|>In the kernel|>Past the return", render_far_branch,
	  .values_key = "position", .landing_arm_count = 2, .max_landings = 3 },
	{ &sti_experiment,
	  "Interrupts|>Before STI|>In its shadow|>After that|>Elsewhere|>From|>To|>Addresses",
	  render_sti, .values_key = "position", .landing_arm_count = 1, .max_landings = 8 },
	{ &int3_experiment, "Skid with|" TABLE_FIGURES, render_int3, .values_key = "skid",
	  .main_arm = ARM_INT3, .landing_arm_count = 1, .max_landings = 3 },
	{ &ilp_experiment, "Skid of|" TABLE_FIGURES "|>IPC|>p50 in cycles", .render = render_ilp },
	{ &precise_experiment, "Arm|Event|" TABLE_FIGURES "|>Record gap|>Exact", render_precise,
	  .values_key = "error",
	  .heading = "Instructions from the overflowing one to the sample's address:" },
	{ &aliasing_experiment, "Period|>Profiles|>Samples|>Least|>Median|>Most|>Median error",
	  render_aliasing, .values_key = "error",
	  .heading =
		  "Percent of each profile's samples in the function, which does 25% of the work:" },
};

const struct arm_renderer *find_arm_renderer(const struct experiment_type *type)
{
	const struct arm_renderer *renderer = renderers;

	while (renderer->type != type)
		renderer++;
	return renderer;
}
