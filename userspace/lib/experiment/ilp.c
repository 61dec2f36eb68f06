// SPDX-License-Identifier: LGPL-2.1-or-later
#include <math.h>

#include "ilp.h"

constexpr unsigned int ADD_COUNT = 504;
constexpr unsigned int INDEPENDENT_ADD_COUNT = 8; /* in the fragment */
/* IPCs or delays within this factor of each other count as equal. */
constexpr double SIMILARITY_FACTOR = 1.33;
constexpr int64_t IPC_SCALE = 1000;

DECLARE_FRAGMENT(chain);
DECLARE_FRAGMENT(independent);

static void add_ipc(struct arm *arm, const struct trial *trial)
{
	const struct pmuskid_shot *result = &trial->result;

	if (trial->landing_position != PMUSKID_UNKNOWN && result->overshoot != PMUSKID_UNKNOWN)
		pmuskid_dist_add(arm->values,
				 IPC_SCALE * trial->landing_position /
					 ((int64_t)result->period + result->overshoot),
				 1);
}

/* @ipc_arm counted cycles in the same code. It is NULL if it was skipped. */
static void summarize_arm(struct arm *arm, const struct arm *ipc_arm)
{
	int64_t scaled_ipc = ipc_arm ? get_median(ipc_arm->values) : PMUSKID_UNKNOWN;
	int64_t skid = get_median(arm->measurement->skid);

	arm->ipc = scaled_ipc > 0 ? (double)scaled_ipc / IPC_SCALE : NAN;
	arm->delay_cycles = skid == PMUSKID_UNKNOWN ? NAN : (double)skid / arm->ipc;
}

static bool are_similar(double a, double b)
{
	return a <= b * SIMILARITY_FACTOR && b <= a * SIMILARITY_FACTOR;
}

/* Returns the unit in which the skid is constant. */
static const char *compare_arms(struct experiment_context *context, const struct arm *chain,
				const struct arm *independent)
{
	struct pmuskid_dist *chain_skid = chain->measurement->skid,
			    *independent_skid = independent->measurement->skid;
	enum shift shift = median_shift(chain_skid, independent_skid);

	if (shift == SHIFT_UNKNOWN) {
		append_answer(context, "There are too few samples to compare the two.");
		return "unknown";
	}
	context->conclusion =
		shift == SHIFT_NONE ? PMUSKID_CONCLUSION_NONE : PMUSKID_CONCLUSION_EFFECT;
	append_answer(context,
		      "The skid is %" PRId64 " instructions in the chain and %" PRId64
		      " in independent work.",
		      get_median(chain_skid), get_median(independent_skid));
	if (isnan(chain->delay_cycles) || isnan(independent->delay_cycles)) {
		append_answer(context,
			      "Their speeds are not known, so nor is what the skid follows.");
		return "unknown";
	}
	if (are_similar(chain->ipc, independent->ipc)) {
		append_answer(
			context,
			"Both run at about the same speed here, so what the skid follows cannot be told.");
		return "unknown";
	}
	if (shift == SHIFT_NONE) {
		append_answer(
			context,
			"Although one runs %.1f times as fast, it gets no further: the skid is a number of instructions, and not a time.",
			independent->ipc / chain->ipc);
		return "instructions";
	}
	if (are_similar(chain->delay_cycles, independent->delay_cycles)) {
		append_answer(
			context,
			"That is about %.0f cycles in both: the skid is a fixed delay, and faster code gets further in it.",
			(chain->delay_cycles + independent->delay_cycles) / 2);
		return "cycles";
	}
	append_answer(
		context,
		"That is %.0f cycles and %.0f, so the skid is neither a fixed delay nor a fixed number of instructions.",
		chain->delay_cycles, independent->delay_cycles);
	return "neither";
}

static void draw_conclusion(struct experiment_context *context)
{
	struct arm *chain = find_arm(context, "chain"),
		   *independent = find_arm(context, "independent");

	summarize_arm(chain, find_arm(context, "chain-cycles"));
	summarize_arm(independent, find_arm(context, "independent-cycles"));
	context->skid_unit = compare_arms(context, chain, independent);
}

static int run_ilp(struct experiment_context *context)
{
	const struct probe_recipe chain = { .body = { { FRAGMENT(chain), ADD_COUNT } } };
	const struct probe_recipe independent = {
		.body = { { FRAGMENT(independent), ADD_COUNT / INDEPENDENT_ADD_COUNT } }
	};
	uint64_t ipc_samples = context->samples / 5 + 1;
	const struct arm_options arms[] = {
		{ "chain", .recipe = chain },
		{ "chain-cycles", .event = "cycles", .recipe = chain, .is_auxiliary = true,
		  .samples = ipc_samples, .on_trial = add_ipc },
		{ "independent", .recipe = independent },
		{ "independent-cycles", .event = "cycles", .recipe = independent,
		  .is_auxiliary = true, .samples = ipc_samples, .on_trial = add_ipc },
	};

	return run_probe_arms(context, arms, G_N_ELEMENTS(arms));
}

const struct experiment_type ilp_experiment = {
	.name = "ilp",
	.question = "Does skid follow out-of-order depth, or is it a fixed delay in cycles?",
	.method =
		"Skid is measured in a chain of dependent adds, and in the same adds spread over eight registers. Counting cycles gives the speed of each.",
	.event = "instructions",
	.causes = CAUSE_BIT(INSTRUCTION),
	.run = run_ilp,
	.draw_conclusion = draw_conclusion,
};
