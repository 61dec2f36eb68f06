// SPDX-License-Identifier: LGPL-2.1-or-later
#include "div.h"

constexpr unsigned int NOP_COUNT = 24;
/* Retirement groups cause small peaks too, so a peak needs this share and ratio to the control. */
constexpr double MIN_PEAK_SHARE = 0.25;
constexpr double MIN_PEAK_RATIO = 2;

DECLARE_FRAGMENT(move);

char *format_divide_distance(int64_t distance)
{
	if (distance == PMUSKID_UNKNOWN)
		return g_strdup("-");
	if (distance <= 0)
		return g_strdup(distance ? "the divide" : "the next instruction");
	return g_strdup_printf("%" PRId64 " past the next instruction", distance);
}

/* From the divide to the address that a profiler would show, which is the record's if there is one. */
static struct pmuskid_dist *get_distances(const struct arm *arm)
{
	return arm->measurement->record_after_stall ?: arm->measurement->after_stall;
}

static uint64_t count_samples_at(const struct arm *arm, int64_t distance)
{
	return dist_count_above(get_distances(arm), distance - 1) -
	       dist_count_above(get_distances(arm), distance);
}

static void summarize_arm(struct arm *arm)
{
	size_t bin_count;
	const struct pmuskid_bin *bins = pmuskid_dist_bins(get_distances(arm), &bin_count);

	arm->trial_count = pmuskid_dist_count(get_distances(arm));
	arm->hit_count = count_samples_at(arm, -1);
	arm->next_count = count_samples_at(arm, 0);
	arm->mode.value = PMUSKID_UNKNOWN;
	for (size_t i = 0; i < bin_count; i++) {
		if (bins[i].count > arm->mode.count)
			arm->mode = bins[i];
	}
}

static enum pmuskid_conclusion test_peak(const struct arm *arm, const struct arm *control)
{
	uint64_t control_count;

	if (!arm->trial_count)
		return PMUSKID_CONCLUSION_UNKNOWN;
	control_count = count_samples_at(control, arm->mode.value);
	if (rate_at_least(arm->mode.count, arm->trial_count, CONFIDENCE) >
	    MAX(MIN_PEAK_SHARE,
		MIN_PEAK_RATIO * rate_at_most(control_count, control->trial_count, CONFIDENCE)))
		return PMUSKID_CONCLUSION_EFFECT;
	if (rate_at_most(arm->mode.count, arm->trial_count, CONFIDENCE) <
	    MAX(MIN_PEAK_SHARE,
		MIN_PEAK_RATIO * rate_at_least(control_count, control->trial_count, CONFIDENCE)))
		return PMUSKID_CONCLUSION_NONE;
	return PMUSKID_CONCLUSION_UNKNOWN;
}

static enum pmuskid_conclusion describe_peak(struct experiment_context *context,
					     const struct arm *arm, const struct arm *control)
{
	enum pmuskid_conclusion conclusion = test_peak(arm, control);
	g_autofree char *location = format_divide_distance(arm->mode.value);
	double peak_percent = to_percent(arm->mode.count, arm->trial_count);
	const char *kind = arm->measurement->record_gap ? "Precise" : "Plain";

	if (conclusion == PMUSKID_CONCLUSION_NONE)
		append_answer(context, "%s samples have no peak that the divide causes.", kind);
	else if (conclusion == PMUSKID_CONCLUSION_UNKNOWN)
		append_answer(context, "%s samples are too few to show whether they have a peak.",
			      kind);
	else if (arm->mode.value < 0)
		append_answer(context, "%s samples peak on the divide itself (%.0f%%).", kind,
			      peak_percent);
	else
		append_answer(context,
			      "%s samples peak on %s (%.0f%%), and the divide gets %.0f%%.", kind,
			      location, peak_percent, to_percent(arm->hit_count, arm->trial_count));
	return conclusion;
}

static void draw_conclusion(struct experiment_context *context)
{
	const struct arm *control = find_arm(context, "control"),
			 *precise = find_arm(context, "precise");

	for (unsigned int i = 0; i < context->arm_count; i++)
		summarize_arm(&context->arms[i]);
	context->conclusion = describe_peak(context, find_arm(context, "plain"), control);
	if (precise && describe_peak(context, precise, control) == PMUSKID_CONCLUSION_EFFECT)
		context->conclusion = PMUSKID_CONCLUSION_EFFECT;
}

static int run_div(struct experiment_context *context)
{
	const struct probe_recipe divide = { .body = { { FRAGMENT(divide), 1 },
						       { FRAGMENT(nop), NOP_COUNT } },
					     .setup = FRAGMENT(divide_setup) };
	bool is_timer = context->event.cause == PMUSKID_CAUSE_CLOCK;
	struct arm_options arms[] = {
		{ "plain", .recipe = divide },
		{ "control", .recipe = divide },
		{ "precise", "pp", .recipe = divide, .is_optional = true,
		  .skip_reason = is_timer ? "a timer has no PEBS or IBS" : NULL },
	};

	arms[1].recipe.body[0].code = FRAGMENT(move);
	return run_probe_arms(context, arms, G_N_ELEMENTS(arms));
}

const struct experiment_type div_experiment = {
	.name = "div",
	.question = "Where do plain and precise samples land around a slow instruction?",
	.method =
		"A loop of one divide and 24 NOPs is sampled by time. In the control a move takes the divide's place.",
	.event = "cycles",
	.causes = CAUSE_BIT(CYCLES) | CAUSE_BIT(CLOCK),
	.run = run_div,
	.draw_conclusion = draw_conclusion,
};
