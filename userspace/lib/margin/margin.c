// SPDX-License-Identifier: LGPL-2.1-or-later
/* Measuring stop lag on each core type, in alternating batches idle and under load. */
#include "base/cancel.h"
#include "base/log.h"
#include "base/stats.h"
#include "base/text.h"
#include "candidate.h"
#include "lag_probe.h"
#include "load.h"
#include "measure/sites.h"
#include "result/core_type.h"
#include "rr.h"
#include "traced_program.h"

#define DEFAULT_SAMPLES 10000
#define DEFAULT_REACH (1U << 22)
#define MAX_REACH (1ULL << 40)
#define DEFAULT_CONFIDENCE 0.95
#define DEFAULT_MISS_RATE 1e-6
#define MIN_MISS_RATE 1e-12
#define MAX_BATCH_SIZE 250
#define WARM_UP_STOPS 10
/* Long enough to be well into the loop */
#define MIN_PERIOD 1024
#define MIN_CLOCK_PERIOD 50000
#define MAX_PERIOD (1U << 29)
/* A program's default period is this much longer, so that it runs for longer than it is stopped. */
#define PROGRAM_PERIOD_FACTOR 64
/* For a program, whose number of stops is not known beforehand */
#define PROGRAM_BATCH_SIZE 10

struct margin_context {
	const struct pmuskid_margin_options *options;
	cpu_set_t allowed;
	struct pmuskid_margin **list;
	uint64_t min_period;
	struct lag_probe probe;
	struct traced_program program; /* if options->command is set */
};

static uint64_t get_shortest_period(const struct pmuskid_event *event)
{
	return event->cause == PMUSKID_CAUSE_CLOCK ? MIN_CLOCK_PERIOD : MIN_PERIOD;
}

/* Random, so that each instruction of a loop overflows. */
static uint64_t choose_period(const struct pmuskid_event *event, uint64_t min_period)
{
	uint64_t step = MAX(event->encodings[0].period_step, 1);

	return g_random_int_range((gint32)min_period, 2 * (gint32)min_period) / step * step;
}

static int measure_stops(struct margin_context *context, struct pmuskid_margin *margin,
			 uint64_t samples)
{
	bool is_program = context->options->command;
	uint64_t batch_size =
		CLAMP(samples / 10, 1, is_program ? PROGRAM_BATCH_SIZE : MAX_BATCH_SIZE);
	uint64_t batched_count = samples - samples % (PMUSKID_NR_CONDITIONS * batch_size);
	struct load *load = load_new(margin->cpu, &context->allowed);
	int condition = PMUSKID_NR_CONDITIONS - 1, err = 0;

	for (; margin->samples < samples && !is_cancelled(); margin->samples++) {
		uint64_t period = choose_period(&margin->event, context->min_period);
		int64_t lag;

		/* The remainder alternates singly, so that both conditions get equal counts. */
		if (margin->samples >= batched_count || !(margin->samples % batch_size)) {
			do
				condition = (condition + 1) % PMUSKID_NR_CONDITIONS;
			while (!margin->conditions[condition].stop_lag);
			load_set_active(load, condition == PMUSKID_CONDITION_LOAD);
		}
		err = is_program ? traced_program_measure(&context->program, period, &lag) :
				   lag_probe_measure(&context->probe, period, margin->reach, &lag);
		if (err)
			break;
		if (lag == PMUSKID_UNKNOWN) {
			margin->lost++;
			margin->conditions[condition].lost++;
		} else {
			pmuskid_dist_add(margin->stop_lag, lag, 1);
			pmuskid_dist_add(margin->conditions[condition].stop_lag, lag, 1);
		}
		report_progress("stops", margin->samples, is_program ? 0 : samples);
	}
	report_progress(NULL, 0, 0);
	load_free(load);
	return err;
}

/* For a program, the loop only shows that the counter works and what a single step costs. */
static int measure_loop(struct margin_context *context, struct pmuskid_margin *margin)
{
	const struct pmuskid_margin_options *options = context->options;
	uint64_t samples = options->samples ?: DEFAULT_SAMPLES;
	int err = lag_probe_start(&context->probe, &margin->event);
	int64_t lag;

	if (options->miss_rate && !options->samples && !options->command &&
	    margin->samples_needed > samples) {
		samples = margin->samples_needed;
		log_info("that miss rate takes %" PRIu64 " stops; Ctrl-C keeps what was measured",
			 samples);
	}
	for (int i = 0; i < WARM_UP_STOPS && !err; i++)
		err = lag_probe_measure(
			&context->probe,
			choose_period(&margin->event, get_shortest_period(&margin->event)),
			margin->reach, &lag);
	if (!err && !options->command)
		err = measure_stops(context, margin, samples);
	if (!err)
		err = lag_probe_time_steps(&context->probe, margin);
	lag_probe_destroy(&context->probe);
	return err;
}

static int measure_command(struct margin_context *context, struct pmuskid_margin *margin)
{
	const struct pmuskid_margin_options *options = context->options;
	int err;

	/* A stop that is a whole period late may come from the next overflow. */
	margin->reach = MIN(margin->reach, context->min_period);
	err = traced_program_start(&context->program, options->command, margin,
				   choose_period(&margin->event, context->min_period));
	if (!err) {
		err = measure_stops(context, margin, options->samples ?: UINT64_MAX);
		err = err == -ECHILD || err == -EINTR ? 0 : err;
	}
	margin->program = traced_program_finish(&context->program);
	if (!err && !margin->samples)
		return fail(
			-ENODATA,
			"%s ended before its first stop; let it run longer, or shorten the period",
			options->command[0]);
	return err;
}

static struct pmuskid_margin *margin_new(const struct pmuskid_margin_options *options,
					 const struct pmuskid_event *event, int cpu)
{
	struct pmuskid_margin *margin = g_new0(struct pmuskid_margin, 1);
	const char *unit = get_count_unit(event->cause);

	margin->event = *event;
	margin->event.kernel = false;
	margin->cpu = cpu;
	margin->reach = options->reach ?: DEFAULT_REACH;
	margin->confidence = options->confidence ?: DEFAULT_CONFIDENCE;
	margin->miss_rate = options->miss_rate ?: DEFAULT_MISS_RATE;
	margin->rr_margin = get_rr_margin(&margin->event);
	margin->stop_lag = pmuskid_dist_new(unit);
	for (int i = 0; i < PMUSKID_NR_CONDITIONS; i++) {
		if (options->condition && strcmp(options->condition, condition_names[i]) != 0)
			continue;
		margin->conditions[i].stop_lag = pmuskid_dist_new(unit);
		margin->samples_needed += trials_needed(margin->miss_rate, margin->confidence);
	}
	return margin;
}

static int measure_core_type(const struct pmuskid_event *event, int cpu, void *data)
{
	struct margin_context *context = data;
	const struct pmuskid_margin_options *options = context->options;
	g_autoptr(pmuskid_margin) margin = margin_new(options, event, cpu);
	struct pmuskid_margin **link = context->list;
	int err;

	context->min_period =
		options->period ?:
			get_shortest_period(event) * (options->command ? PROGRAM_PERIOD_FACTOR : 1);
	err = measure_loop(context, margin);
	if (!err && options->command)
		err = measure_command(context, margin);
	if (err)
		return err;
	margin_evaluate(margin, options);
	while (*link && (*link)->margin >= margin->margin)
		link = &(*link)->next;
	margin->next = *link;
	*link = g_steal_pointer(&margin);
	return 0;
}

static int check_options(const struct pmuskid_margin_options *options)
{
	const struct pmuskid_event *event = options->event;

	if (!event)
		return fail(-EINVAL, "a margin needs an event");
	if (event->cause != PMUSKID_CAUSE_COND_BRANCH && event->cause != PMUSKID_CAUSE_BRANCH &&
	    event->cause != PMUSKID_CAUSE_INSTRUCTION && event->cause != PMUSKID_CAUSE_CYCLES &&
	    event->cause != PMUSKID_CAUSE_CLOCK)
		return fail(-EINVAL,
			    "margin takes branches, instructions, cycles or a clock, not %s",
			    event->name);
	if (event->privilege_given && event->kernel)
		return fail(-EINVAL, "replay tools count user mode only; drop the k from %s",
			    event->name);
	if (event->encodings[0].precision == PMUSKID_PRECISION_IBS)
		return fail(-EOPNOTSUPP, "IBS has no count to stop by; drop the p from %s",
			    event->name);
	if (options->miss_rate && !(options->miss_rate >= MIN_MISS_RATE && options->miss_rate < 1))
		return fail(-EINVAL, "the miss rate must be from %g to below 1", MIN_MISS_RATE);
	if (options->confidence && !(options->confidence >= 0.5 && options->confidence < 1))
		return fail(-EINVAL, "the confidence must be from 50%% to below 100%%");
	if (options->period &&
	    (options->period < get_shortest_period(event) || options->period > MAX_PERIOD))
		return fail(-EINVAL, "the period must be from %" PRIu64 " to %u",
			    get_shortest_period(event), MAX_PERIOD);
	if (options->reach > MAX_REACH)
		return fail(-EINVAL, "the reach can be at most %llu events", MAX_REACH);
	if (options->condition && !g_strv_contains(condition_names, options->condition))
		return pmuskid_fail_unknown("condition", options->condition, condition_names);
	return 0;
}

int pmuskid_margin_measure(const struct pmuskid_margin_options *options,
			   struct pmuskid_margin **result)
{
	CANCEL_SCOPE;
	g_autoptr(pmuskid_margin) list = NULL;
	struct margin_context context = { .options = options, .list = &list };
	int err = check_options(options);

	if (!err && sched_getaffinity(0, sizeof(context.allowed), &context.allowed))
		err = fail_errno("cannot get the CPU affinity");
	if (!err)
		err = run_on_each_core_type(options->event, options->cpus, measure_core_type,
					    &context);
	if (!err)
		*result = g_steal_pointer(&list);
	return err;
}

void pmuskid_margin_free(struct pmuskid_margin *margin)
{
	while (margin) {
		struct pmuskid_margin *next = margin->next;

		for (int i = 0; i < PMUSKID_NR_CONDITIONS; i++)
			pmuskid_dist_free(margin->conditions[i].stop_lag);
		pmuskid_dist_free(margin->stop_lag);
		program_free(margin->program);
		g_free(margin->candidates);
		g_free(margin);
		margin = next;
	}
}
