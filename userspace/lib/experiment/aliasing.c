// SPDX-License-Identifier: LGPL-2.1-or-later
#include <math.h>

#include "aliasing.h"
#include "base/clock.h"
#include "base/log.h"
#include "code.h"

#define SAMPLES_PER_PROFILE 40
#define CLOCK_PERIOD_NS 1000000
/* A varied period is drawn from a range this long, so that every phase is equally likely. */
#define CYCLE_NS (2 * CLOCK_PERIOD_NS / SPREAD_DIVISOR)
#define CLOCK_ITERATIONS 8000
#define CYCLES_PER_PERIOD 200
/* What a session assumes for its first varied period. */
#define INSTRUCTIONS_PER_SECOND 2000000000
#define MAX_PERIOD_MULTIPLIER 16
/* Twice the standard error of a profile of SAMPLES_PER_PROFILE, in percentage points */
#define TOLERABLE_ERROR 14

void probe_in_step(uint64_t iteration_count);
void probe_rest(uint64_t iteration_count);
void probe_cycles(uint64_t cycles);
extern const uint8_t probe_in_step_end[], probe_rest_end[];

enum {
	ARM_FIXED,
	ARM_VARIED,
	NR_ARMS
};
enum {
	IN_STEP,
	REST,
	NR_FUNCTIONS
};

struct aliasing_state {
	struct experiment_context *context;
	uint64_t profile_count;	    /* for each arm */
	uint64_t period_multiplier; /* raised until perf stops throttling */
};

static int count_sample(const struct pmuskid_sample *sample, unsigned int, void *context)
{
	uint64_t *samples = context;

	samples[IN_STEP] +=
		sample->ip >= (uintptr_t)probe_in_step && sample->ip < (uintptr_t)probe_in_step_end;
	samples[REST] +=
		sample->ip >= (uintptr_t)probe_rest && sample->ip < (uintptr_t)probe_rest_end;
	return 0;
}

/*
 * Each workload returns the true share of probe_in_step(). Like cpu-clock, this one's clock stops
 * while the thread is not running.
 */
static double run_clock_workload(uint64_t period)
{
	int64_t now = read_clock_ns(CLOCK_THREAD_CPUTIME_ID),
		end = now + SAMPLES_PER_PROFILE * (int64_t)period;
	double calls = 0, in_step = 0;

	for (; now < end; now = read_clock_ns(CLOCK_THREAD_CPUTIME_ID), calls++) {
		bool is_in_step = now % CYCLE_NS < CYCLE_NS / 4;

		(is_in_step ? probe_in_step : probe_rest)(CLOCK_ITERATIONS);
		in_step += is_in_step;
	}
	return in_step / calls;
}

static double run_instruction_workload(uint64_t period)
{
	probe_rest(g_random_int_range(1, CYCLE_INSTRUCTIONS / 2 + 1));
	probe_cycles(SAMPLES_PER_PROFILE * period / CYCLE_INSTRUCTIONS);
	return (double)IN_STEP_INSTRUCTIONS / (IN_STEP_INSTRUCTIONS + REST_INSTRUCTIONS);
}

static int open_sampler(const struct experiment_context *context, unsigned int index,
			uint64_t period, struct pmuskid_session **session)
{
	g_autofree char *cpus = g_strdup_printf("%d", context->cpu);
	struct pmuskid_session_options options = { .event = &context->event,
						   .backend = context->backend,
						   .cpus = cpus };
	gint32 spread = (gint32)(period / SPREAD_DIVISOR);

	/* Only the module randomises every period. Without it, each profile gets one random period. */
	if (index == ARM_FIXED)
		options.period = period;
	else if (context->backend == PMUSKID_BACKEND_USER)
		options.period = period + g_random_int_range(-spread, spread + 1);
	else if (context->event.cause == PMUSKID_CAUSE_CLOCK)
		options.frequency = 1000000000 / period;
	else
		options.frequency = INSTRUCTIONS_PER_SECOND / period;
	return pmuskid_session_open(&options, session);
}

static int run_profile(struct aliasing_state *state, unsigned int index, uint64_t *samples,
		       double *true_share)
{
	struct experiment_context *context = state->context;
	bool is_clock = context->event.cause == PMUSKID_CAUSE_CLOCK;
	uint64_t period = state->period_multiplier *
			  (is_clock ? CLOCK_PERIOD_NS : CYCLES_PER_PERIOD * CYCLE_INSTRUCTIONS);
	g_autoptr(pmuskid_session) session = NULL;
	struct pmuskid_stats stats = { 0 };
	int err = open_sampler(context, index, period, &session);

	if (!err)
		err = pmuskid_session_start(session);
	if (err)
		return err;
	*true_share = is_clock ? run_clock_workload(period) : run_instruction_workload(period);
	samples[IN_STEP] = 0;
	samples[REST] = 0;
	err = pmuskid_session_stop(session);
	if (!err)
		err = pmuskid_session_read(session, count_sample, samples);
	if (!err)
		err = pmuskid_session_stats(session, &stats);
	context->backend = pmuskid_session_backend(session);
	context->is_throttled = stats.throttled;
	return err;
}

static int add_profile(unsigned int index, uint64_t round, void *data)
{
	struct aliasing_state *state = data;
	struct experiment_context *context = state->context;
	struct arm *arm = &context->arms[index];
	uint64_t samples[NR_FUNCTIONS] = { 0 };
	double true_share = 0, share;
	int err = context->is_throttled ? 0 : run_profile(state, index, samples, &true_share);

	/* Throttling pauses the counter until a tick, which shifts its phase and hides the effect. */
	while (!err && context->is_throttled && state->period_multiplier < MAX_PERIOD_MULTIPLIER) {
		state->period_multiplier *= 2;
		err = run_profile(state, index, samples, &true_share);
	}
	report_progress("profiles", round, state->profile_count);
	if (err || context->is_throttled || !(samples[IN_STEP] + samples[REST]))
		return err;

	share = to_percent(samples[IN_STEP], samples[IN_STEP] + samples[REST]);
	pmuskid_dist_add(arm->shares, llround(share), 1);
	pmuskid_dist_add(arm->values, llround(fabs(share - 100 * true_share)), 1);
	for (int i = 0; i < NR_FUNCTIONS; i++) {
		arm->measurement->landings[i].count += samples[i];
		arm->measurement->samples += samples[i];
	}
	return 0;
}

static void draw_conclusion(struct experiment_context *context)
{
	struct pmuskid_dist *fixed = context->arms[ARM_FIXED].values;
	struct pmuskid_dist *varied = context->arms[ARM_VARIED].values;
	uint64_t error_count = dist_count_above(fixed, TOLERABLE_ERROR),
		 total = pmuskid_dist_count(fixed);
	uint64_t control_error_count = dist_count_above(varied, TOLERABLE_ERROR);
	uint64_t control_total = pmuskid_dist_count(varied);

	if (context->is_throttled) {
		append_answer(
			context,
			"Perf throttles sampling, so the period is not constant; raise kernel.perf_event_max_sample_rate, or use the msr back end.");
		return;
	}
	if (error_count * control_total > control_error_count * total &&
	    rates_p_value(error_count, total, control_error_count, control_total) < SIGNIFICANCE) {
		context->conclusion = PMUSKID_CONCLUSION_EFFECT;
		append_answer(context, "A fixed period locks on to the workload.");
	} else if (test_majority(error_count, total) == PMUSKID_CONCLUSION_NONE) {
		context->conclusion = PMUSKID_CONCLUSION_NONE;
		append_answer(
			context,
			"A fixed period does not lock on: skid or jitter already scatters its samples.");
	} else {
		append_answer(
			context,
			"The profiles do not settle whether a fixed period locks on; take more samples, on a quieter machine.");
	}
	append_answer(context,
		      "%" PRIu64 " of its %" PRIu64
		      " profiles are off by more than %d points, and %" PRIu64 " of %" PRIu64
		      " with a varied one.",
		      error_count, total, TOLERABLE_ERROR, control_error_count, control_total);
}

/* An arm's landings are the two functions. */
static void add_arm(struct experiment_context *context, const char *name)
{
	struct arm *arm = add_manual_arm(context, name, "percentage points");
	const struct pmuskid_landing landings[NR_FUNCTIONS] = {
		[IN_STEP] = { .address = (uintptr_t)probe_in_step, .symbol = g_strdup("in_step") },
		[REST] = { .address = (uintptr_t)probe_rest, .symbol = g_strdup("rest") },
	};

	arm->shares = pmuskid_dist_new("percent");
	arm->measurement->landings = g_memdup2(landings, sizeof(landings));
	arm->measurement->nr_landings = NR_FUNCTIONS;
}

static int run_aliasing(struct experiment_context *context)
{
	struct aliasing_state state = {
		.context = context,
		.profile_count = (context->samples + SAMPLES_PER_PROFILE - 1) / SAMPLES_PER_PROFILE,
		.period_multiplier = 1,
	};
	int err;

	context->event.kernel = false;
	add_arm(context, "fixed");
	add_arm(context, "varied");
	err = run_interleaved(NR_ARMS, state.profile_count, add_profile, &state);
	for (int i = 0; i < NR_ARMS; i++)
		context->arms[i].measurement->backend = context->backend;
	return err;
}

const struct experiment_type aliasing_experiment = {
	.name = "aliasing",
	.question = "Does a fixed period misjudge a function that runs in step with it?",
	.method =
		"A function takes a quarter of a cycle that divides the sampling period. Profiles of 40 samples are taken with that fixed period and, as the control, with one that varies by an eighth either way.",
	.event = "instructions",
	.causes = CAUSE_BIT(INSTRUCTION) | CAUSE_BIT(CLOCK),
	.run = run_aliasing,
	.draw_conclusion = draw_conclusion,
};
