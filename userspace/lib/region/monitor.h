/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The calls of named regions in successive intervals. */
#ifndef PMUSKID_REGION_MONITOR_H
#define PMUSKID_REGION_MONITOR_H

#include "reader.h"

typedef struct region_monitor {
	pid_t pid;
	int pidfd;
	int64_t interval_us;
	int64_t start_us; /* of the current interval */
	int64_t deadline_us;
	GArray *parts; /* as they were at @start_us */

	/* The last complete interval */
	uint64_t end_time_ns; /* CLOCK_REALTIME */
	uint64_t duration_ns;
	/*
	 * Of struct named_region, with only the interval's calls. A worst call is present only if it
	 * is also its thread's worst so far. The minimum and maximum are valid only in nanoseconds,
	 * and to the accuracy of the histograms.
	 */
	GArray *regions;
} region_monitor;

/* Close @monitor even if this fails. */
[[nodiscard]] int region_monitor_open(struct region_monitor *monitor, pid_t pid,
				      uint64_t interval_ns);
void region_monitor_close(struct region_monitor *monitor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(region_monitor, region_monitor_close)

/* Returns 1 at the end of the next interval; 0 if the process exits or the call is cancelled. */
[[nodiscard]] int region_monitor_next(struct region_monitor *monitor);

/* Removes from @stats the calls in @previous, an earlier copy of the same statistics. */
void subtract_region_stats(struct pmuskid_region_stats *stats,
			   const struct pmuskid_region_stats *previous);

#endif
