// SPDX-License-Identifier: LGPL-2.1-or-later
#include "pmu/event/cpu.h"
#include "precise.h"

static void add_error(struct arm *arm, const struct trial *trial)
{
	const struct pmuskid_shot *result = &trial->result;

	if (result->skid == PMUSKID_UNKNOWN)
		return;
	if (!result->record)
		pmuskid_dist_add(arm->values, result->skid + 1, 1);
	else if (result->record_gap != PMUSKID_UNKNOWN)
		/* An inexact record names the instruction after its own. */
		pmuskid_dist_add(arm->values, result->skid - result->record_gap + !trial->is_exact,
				 1);
}

/* IBS selects its own instruction, so its arm has no values; what it gains is the record gap. */
static enum shift compare_ibs(struct experiment_context *context, struct arm *arm)
{
	g_autoptr(pmuskid_dist) zeros = pmuskid_dist_new("");
	struct pmuskid_dist *gap = arm->measurement->record_gap;
	enum shift shift;

	g_clear_pointer(&arm->values, pmuskid_dist_free);
	pmuskid_dist_add(zeros, 0, pmuskid_dist_count(gap));
	shift = median_shift(gap, zeros);
	if (shift != SHIFT_UNKNOWN)
		append_answer(
			context,
			"An IBS record names the instruction that it sampled, and its interrupt lands %" PRId64
			" past the next one.",
			get_median(gap));
	return shift;
}

static enum shift compare_pebs(struct experiment_context *context, struct arm *arm,
			       struct arm *plain)
{
	g_autofree char *name = g_ascii_strup(arm->options.name, -1);
	enum shift shift = median_shift(plain->values, arm->values);

	if (shift != SHIFT_UNKNOWN)
		append_answer(context, "%s is off by %" PRId64 "%s.", name, get_median(arm->values),
			      shift == SHIFT_NONE ? ", which is much the same" : "");
	return shift;
}

static void draw_conclusion(struct experiment_context *context)
{
	struct arm *plain = &context->arms[0];
	unsigned int shifts[SHIFT_HIGHER + 1] = { 0 };

	if (pmuskid_dist_count(plain->values))
		append_answer(context,
			      "Counted in instructions, a plain sample's address is off by %" PRId64
			      ".",
			      get_median(plain->values));
	for (struct arm *arm = plain + 1; arm < context->arms + context->arm_count; arm++)
		shifts[arm->options.on_trial ? compare_pebs(context, arm, plain) :
					       compare_ibs(context, arm)]++;
	if (shifts[SHIFT_LOWER] || shifts[SHIFT_HIGHER])
		context->conclusion = PMUSKID_CONCLUSION_EFFECT;
	else if (shifts[SHIFT_UNKNOWN])
		append_answer(context, "There are too few samples to compare them.");
	else if (shifts[SHIFT_NONE])
		context->conclusion = PMUSKID_CONCLUSION_NONE;
	else
		append_answer(context, "This machine has no precise sampling to compare with it.");
}

static int run_precise(struct experiment_context *context)
{
	const struct arm_options plain = { "plain", .probe = "nops", .on_trial = add_error };
	const struct arm_options intel_arms[] = {
		plain,
		{ "pebs", "pp", PMUSKID_PRECISION_PEBS, .probe = "nops", .is_optional = true,
		  .on_trial = add_error },
		{ "pdir", "ppp", PMUSKID_PRECISION_PDIR, .probe = "nops", .is_optional = true,
		  .on_trial = add_error },
	};
	const struct arm_options amd_arms[] = {
		plain,
		{ "ibs", "p", PMUSKID_PRECISION_IBS, "ops", .probe = "nops", .is_optional = true },
	};

	if (uarch_is_amd(cpu_get_native()->types[0].uarch))
		return run_probe_arms(context, amd_arms, G_N_ELEMENTS(amd_arms));
	return run_probe_arms(context, intel_arms, G_N_ELEMENTS(intel_arms));
}

const struct experiment_type precise_experiment = {
	.name = "precise",
	.question = "How much nearer the truth are PEBS, PDIR and IBS than a plain sample?",
	.method =
		"A runway of NOPs is sampled in each way that the CPU has. The plain interrupt is the control.",
	.event = "instructions",
	.causes = CAUSE_BIT(INSTRUCTION),
	.run = run_precise,
	.draw_conclusion = draw_conclusion,
};
