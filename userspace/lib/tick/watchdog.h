/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A watchdog run, which collects the intervals in which a CPU kept interrupts disabled. */
#ifndef PMUSKID_TICK_WATCHDOG_H
#define PMUSKID_TICK_WATCHDOG_H

#include "process/process.h"
#include "session.h"

struct watchdog_run {
	struct pmuskid_tick *tick;
	struct process process;
	uint64_t duration_ns;
	int64_t start_us;   /* 0 until the command has been started */
	size_t drain_limit; /* bounds the reads after the end, if alarms keep arriving */

	/* The totals, once watchdog_run_next() has returned 0 */
	uint64_t elapsed_ns;
	uint64_t interval_count; /* excludes the reports of intervals that are still going on */
	uint64_t dropped_count;	 /* alarms for which a ring had no space */
	uint64_t unscheduled_ns; /* summed over the CPUs */
};

/* The parameters are those of pmuskid_watchdog_run() and pmuskid_time_command(). */
[[nodiscard]] int watchdog_run_open(struct watchdog_run *run,
				    const struct pmuskid_watchdog_options *options,
				    uint64_t duration_ns, char *const *argv, bool stdout_to_stderr);

/* Returns 1 with the next @alarm, or 0 at the end of the run. The first call starts the command. */
[[nodiscard]] int watchdog_run_next(struct watchdog_run *run, struct pmuskid_alarm *alarm);

/* Stops the counters, and terminates the command. */
void watchdog_run_close(struct watchdog_run *run);

#endif
