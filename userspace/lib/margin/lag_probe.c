// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/clock.h"
#include "base/dist.h"
#include "lag_probe.h"
#include "step/reference_loop.h"

constexpr int TIMED_STEP_COUNT = 500;
constexpr uint64_t MAX_BRANCHES_PER_TIME_UNIT = 16; /* a cycle or a nanosecond */

int lag_probe_start(struct lag_probe *probe, const struct pmuskid_event *event)
{
	*probe =
		(struct lag_probe){ .event = event, .pid = tracee_spawn((struct spawn_options){}) };
	if (probe->pid < 0)
		return probe->pid;
	return counter_group_open(&probe->counter, event, probe->pid, PMUSKID_MAX_PERIOD);
}

void lag_probe_destroy(struct lag_probe *probe)
{
	counter_group_close(&probe->counter);
	tracee_kill(probe->pid);
}

static bool counts_time(const struct lag_probe *probe)
{
	return probe->event->cause == PMUSKID_CAUSE_CLOCK ||
	       probe->event->cause == PMUSKID_CAUSE_CYCLES;
}

/* Branches that are not taken retire fastest, so no program gets further before it is stopped. */
static int restart_loop(struct lag_probe *probe, uint64_t period, uint64_t max_events)
{
	uint64_t max_branches = max_events * (counts_time(probe) ? MAX_BRANCHES_PER_TIME_UNIT : 1);
	int err = start_reference_loop(probe->pid, LOOP_BRANCHES,
				       max_branches / (LOOP_LENGTH - 1) + 2);

	return err ? err : counter_group_arm(&probe->counter, period, true);
}

/* Reads @count at the next stop. No signal is delivered, so Ctrl-C affects the tracer alone. */
static int resume_and_read(struct lag_probe *probe, enum __ptrace_request request,
			   struct tracee_stop *stop, uint64_t *count)
{
	int err = tracee_resume(probe->pid, request, 0, stop);

	if (err)
		return err;
	if (stop->has_exited) {
		probe->pid = 0;
		return fail(-EIO, "the tracee died: %s", g_strsignal(WTERMSIG(stop->wait_status)));
	}
	return counter_group_read(&probe->counter, count) ? 0 : fail(-EBUSY, NO_COUNTER_MESSAGE);
}

int lag_probe_measure(struct lag_probe *probe, uint64_t period, uint64_t reach, int64_t *lag)
{
	int err = restart_loop(probe, period, period + reach);
	struct tracee_stop stop = {};
	uint64_t count = 0;

	/* The loop ends with SIGILL. */
	while (!err && stop.info.si_signo != SIGILL) {
		err = resume_and_read(probe, PTRACE_CONT, &stop, &count);
		/* An overflow signal before @period is left over from the previous run. */
		if (!err && is_tracer_sigstop(&stop) && count >= period) {
			*lag = (int64_t)(count - period);
			return 0;
		}
	}
	if (err)
		return err;
	*lag = PMUSKID_UNKNOWN;
	if (count < period)
		return fail(
			-EOPNOTSUPP,
			"%s counted %" PRIu64
			" in a loop of branches; see whether 'pmuskid info' finds the counters dead",
			probe->event->name, count);
	return 0;
}

int lag_probe_time_steps(struct lag_probe *probe, struct pmuskid_margin *margin)
{
	g_autoptr(pmuskid_dist) step_ns = pmuskid_dist_new("");
	int err = restart_loop(probe, PMUSKID_MAX_PERIOD, TIMED_STEP_COUNT);
	struct tracee_stop stop;
	uint64_t count = 0;

	/* A replay tool must read the counter after each step, so that is timed too. */
	for (int i = 0; i < TIMED_STEP_COUNT && !err; i++) {
		int64_t start_ns = read_clock_ns(CLOCK_MONOTONIC);

		err = resume_and_read(probe, PTRACE_SINGLESTEP, &stop, &count);
		pmuskid_dist_add(step_ns, read_clock_ns(CLOCK_MONOTONIC) - start_ns, 1);
	}
	if (err)
		return err;
	margin->step_ns = pmuskid_dist_quantile(step_ns, 0.5);
	if (count && !counts_time(probe))
		margin->steps_per_event = MAX((double)TIMED_STEP_COUNT / (double)count, 1);
	return 0;
}
