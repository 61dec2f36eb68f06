// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Two loops take one step for each iteration and differ only in length. The cost of a step is the
 * value at length 0 of the line through their medians.
 */
#include "base/dist.h"
#include "reference_loop.h"
#include "step_cost.h"
#define ITERATIONS 256
#define FEW_ITERATIONS 16
#define TICKS_COLUMN PMUSKID_TRACE_MAX_EVENTS /* the column after the events */

struct loop_samples {
	struct pmuskid_dist *columns[TICKS_COLUMN + 1];
	uint64_t loop_size; /* in bytes */
	uint32_t steps;	    /* the minimum for one iteration */
};

static int add_iteration(struct traced_thread *, const struct pmuskid_stretch *record,
			 void *context)
{
	struct loop_samples *samples = context;

	if (record->header.misc & PMUSKID_STRETCH_UNCOUNTED)
		return fail(-EBUSY, "there are not enough free counters; choose fewer events");
	if (record->header.misc & PMUSKID_STRETCH_UNEXPLAINED)
		return fail(-EIO, "the trace of the calibration loop has an unexplained step");
	if (record->header.type != PMUSKID_TRANSFER_BRANCH || record->start != record->to)
		return 0;
	samples->loop_size = record->end - record->start;
	samples->steps = MIN(samples->steps, record->steps);
	for (int i = 0; i <= TICKS_COLUMN; i++)
		pmuskid_dist_add(samples->columns[i],
				 (int64_t)(i == TICKS_COLUMN ? record->ticks : record->counts[i]),
				 1);
	return 0;
}

struct loop_summary {
	double medians[TICKS_COLUMN + 1];
	int64_t spread;
	uint64_t loop_size;
	uint32_t steps;
};

/* A reference loop ends with SIGILL. */
static int trace_until_sigill(struct traced_thread *thread)
{
	const struct trace_backend *backend = thread->setup->ops;
	struct tracee_stop stop = {};
	int err = backend->start(thread, (struct pmuskid_trace_sp_limits){});

	while (!err && stop.info.si_signo != SIGILL) {
		err = backend->resume(thread, 0);
		if (!err)
			err = tracee_wait(thread->tid, 0, &stop);
		if (!err && stop.has_exited) {
			thread->tid = 0;
			return fail(-ESRCH, "the calibration process was killed");
		}
		if (!err)
			err = backend->handle_stop(thread, &stop);
	}
	return err;
}

static int run_loop(struct traced_thread *thread, enum reference_loop loop,
		    uint64_t iteration_count, struct loop_summary *summary)
{
	struct loop_samples samples = { .steps = UINT32_MAX };
	const struct record_consumer consumer = { add_iteration, NULL, &samples };
	int64_t p99;
	int err;

	for (int i = 0; i <= TICKS_COLUMN; i++)
		samples.columns[i] = pmuskid_dist_new("");
	thread->consumer = &consumer;
	err = start_reference_loop(thread->tid, loop, iteration_count);
	if (!err)
		err = trace_until_sigill(thread);
	thread->consumer = NULL;
	if (!err && samples.steps == UINT32_MAX)
		err = fail(-EIO, "the cost of a step could not be measured");

	summary->steps = samples.steps;
	summary->loop_size = samples.loop_size;
	p99 = pmuskid_dist_quantile(samples.columns[TICKS_COLUMN], 0.99);
	for (int i = 0; i <= TICKS_COLUMN; i++) {
		summary->medians[i] = (double)pmuskid_dist_quantile(samples.columns[i], 0.5);
		pmuskid_dist_free(samples.columns[i]);
	}
	summary->spread =
		p99 == PMUSKID_UNKNOWN ? p99 : p99 - (int64_t)summary->medians[TICKS_COLUMN];
	return err;
}

/* The part of @tiny, the value for one iteration of LOOP_TINY, that its instructions cause. */
static double get_loop_cost(enum pmuskid_cause cause, double tiny, double slope)
{
	switch (cause) {
	case PMUSKID_CAUSE_INSTRUCTION:
		return LOOP_TINY_LENGTH;
	case PMUSKID_CAUSE_BRANCH:
	case PMUSKID_CAUSE_COND_BRANCH:
		return 1;
	default:
		return CLAMP(slope * LOOP_TINY_LENGTH, 0, tiny);
	}
}

static int measure_step_cost(const struct trace_setup *setup, struct step_cost *cost)
{
	bool is_slow = setup->backend == PMUSKID_BACKEND_USER;
	struct loop_summary tiny = {}, nops, branches;
	pid_t pid = tracee_spawn((struct spawn_options){ .starts_session = true });
	bool is_sigtrap_ignored = false;
	struct traced_thread thread = {
		.tid = pid,
		.setup = setup,
		.stepper = { .tid = pid,
			     .is_sigtrap_ignored = &is_sigtrap_ignored,
			     .single_step = true },
	};
	int err;

	if (pid < 0)
		return pid;
	err = setup->ops->open(&thread);
	if (!err)
		err = run_loop(&thread, LOOP_TINY, is_slow ? FEW_ITERATIONS : ITERATIONS, &tiny);
	nops = tiny;
	/* With single steps, the cost of a step cannot be separated from that of an instruction. */
	if (!err && tiny.steps == 1)
		err = run_loop(&thread, LOOP_NOPS, ITERATIONS, &nops);
	/* All of this loop's branches have one target, and only the last is taken. */
	if (!err && tiny.steps == 1 && setup->cond_branches.nr_encodings) {
		err = run_loop(&thread, LOOP_BRANCHES, FEW_ITERATIONS, &branches);
		if (!err && branches.loop_size != nops.loop_size)
			err = fail(-EIO,
				   "the count of conditional branches identifies the wrong branch");
	}
	*cost = (struct step_cost){ .ticks_spread = tiny.spread, .btf = thread.btf };
	tracee_kill(thread.tid);
	setup->ops->close(&thread);

	for (unsigned int i = 0; !err && i <= TICKS_COLUMN; i++) {
		double slope =
			(nops.medians[i] - tiny.medians[i]) / (LOOP_LENGTH - LOOP_TINY_LENGTH);
		enum pmuskid_cause cause =
			i < setup->event_count ? setup->events[i].cause : PMUSKID_CAUSE_CLOCK;

		*(i == TICKS_COLUMN ? &cost->ticks : &cost->counts[i]) =
			MAX(tiny.medians[i] - get_loop_cost(cause, tiny.medians[i], slope), 0) /
			tiny.steps;
	}
	return err;
}

int calibrate_trace(struct trace_setup *setup, struct step_cost *cost)
{
	if (setup->backend != PMUSKID_BACKEND_USER && !setup->single_step &&
	    !pmuskid_event_parse("cond-branches:u", &setup->cond_branches) &&
	    !measure_step_cost(setup, cost) && cost->btf == PMUSKID_BTF_WORKS)
		return 0;
	setup->cond_branches.nr_encodings = 0;
	return measure_step_cost(setup, cost);
}
