/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Stops a loop of branches as rr and hermit stop a program: a pinned perf event sends a signal at
 * the overflow, ptrace stops the tracee there, and the tracer reads the counter.
 */
#ifndef PMUSKID_MARGIN_LAG_PROBE_H
#define PMUSKID_MARGIN_LAG_PROBE_H

#include <pmuskid/margin.h>

#include "step/counters.h"

struct lag_probe {
	const struct pmuskid_event *event;
	pid_t pid;
	struct counter_group counter;
};

/* The tracee inherits the caller's CPU affinity. Destroy @probe even after an error. */
[[nodiscard]] int lag_probe_start(struct lag_probe *probe, const struct pmuskid_event *event);
void lag_probe_destroy(struct lag_probe *probe);

/* Runs for @period events. *@lag is PMUSKID_UNKNOWN if no stop came within @reach more. */
[[nodiscard]] int lag_probe_measure(struct lag_probe *probe, uint64_t period, uint64_t reach,
				    int64_t *lag);

/* Single-steps the tracee, to fill in margin->step_ns and margin->steps_per_event. */
[[nodiscard]] int lag_probe_time_steps(struct lag_probe *probe, struct pmuskid_margin *margin);

#endif
