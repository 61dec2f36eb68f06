// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/sysfs.h"
#include "reference_loop.h"
#include "stop_calibration.h"
#include "stopper.h"

constexpr uint64_t LOOP_ITERATIONS = 1U << 20;
constexpr uint64_t INTERRUPT_DISTANCE = 1000;
constexpr uint64_t STEP_DISTANCE = 100;

/* Bounds the time on each core type where interrupts are millions of events late, as in emulators. */
constexpr uint64_t MAX_EVENTS = 50000000;

struct trial_context {
	struct pmuskid_stopper *stopper;
	struct stop_calibration *calibration;
	enum reference_loop loop;
	uint64_t count; /* at the end of the last trial */
	bool has_interrupted;
};

/* Restarts the loop, halts it @distance events later, and compares the counter with the loop. */
static int run_trial(struct trial_context *context, uint64_t distance, uint64_t margin)
{
	struct stop_calibration *calibration = context->calibration;
	uint64_t counted, retired;
	struct pmuskid_stop stop;
	int err = start_reference_loop(context->stopper->tid, context->loop, LOOP_ITERATIONS);

	if (err)
		return err;
	context->stopper->setup.margin = margin;
	do {
		err = pmuskid_stopper_run(context->stopper, context->count + distance, 0, &stop);
		if (err)
			return err;
	} while (stop.status == PMUSKID_STOP_YIELDED && WSTOPSIG(stop.wait_status) != SIGILL);
	if (!WIFSTOPPED(stop.wait_status))
		return fail(-ESRCH, "the calibration process was killed");

	counted = stop.count - context->count;
	retired = count_loop_events(context->loop, LOOP_ITERATIONS, &stop.registers);
	context->count = stop.count;
	if (!counted)
		return fail(-ENODEV,
			    "the counter for %s counts nothing; in a VM, turn on its virtual PMU",
			    context->stopper->setup.event.name);
	if (counted != retired && !*calibration->nondeterminism_reason)
		snprintf(calibration->nondeterminism_reason,
			 sizeof(calibration->nondeterminism_reason),
			 "when %s, a loop of %" PRIu64 " was counted as %" PRIu64,
			 margin ? "stepped" : "interrupted", retired, counted);
	if (!margin && stop.status != PMUSKID_STOP_YIELDED) {
		calibration->max_lag = MAX(calibration->max_lag, counted - distance);
		context->has_interrupted = true;
	}
	return 0;
}

static int run_trials_on_cpus(struct trial_context *context, const char *cpu_list,
			      unsigned int trial_count)
{
	uint64_t start_count = context->count;
	cpu_set_t cpus;
	int err = parse_cpu_list(cpu_list, &cpus);

	/* If the cpuset excludes this core type for our child, it does so for the tracee too. */
	if (err || (*cpu_list && sched_setaffinity(context->stopper->tid, sizeof(cpus), &cpus)))
		return err;
	for (unsigned int i = 0; i < trial_count && context->count - start_count < MAX_EVENTS;
	     i++) {
		err = run_trial(context, INTERRUPT_DISTANCE + i, 0);
		if (err)
			return err;
	}
	return run_trial(context, STEP_DISTANCE, STEP_DISTANCE);
}

int calibrate_stop(struct stop_setup setup, unsigned int trial_count,
		   struct stop_calibration *calibration)
{
	pid_t pid = tracee_spawn((struct spawn_options){ .starts_session = true });
	struct trial_context context = {
		.calibration = calibration,
		.loop = setup.event.cause == PMUSKID_CAUSE_INSTRUCTION ? LOOP_NOPS : LOOP_BRANCHES,
	};
	int err;

	if (pid < 0)
		return pid;
	*calibration = (struct stop_calibration){};
	setup.yields_at_stops = true;
	err = stopper_new(&setup, pid, &context.stopper);
	for (unsigned int i = 0; !err && i < setup.event.nr_encodings; i++)
		err = run_trials_on_cpus(&context, setup.event.encodings[i].cpus, trial_count);
	tracee_kill(pid);
	pmuskid_stopper_close(context.stopper);
	if (!err && !context.has_interrupted)
		return fail(-ENODEV, "the counter for %s counts, but raises no overflow interrupt",
			    setup.event.name);
	return err;
}
