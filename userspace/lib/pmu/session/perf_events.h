/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A session's events from perf_event_open(): the sampling events of the user back end, or the dummy
 * events that supply a module session's sideband records.
 */
#ifndef PMUSKID_SESSION_PERF_EVENTS_H
#define PMUSKID_SESSION_PERF_EVENTS_H

#include "context.h"

#define PERF_READ_FORMAT \
	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST)

/* What read() returns for PERF_READ_FORMAT */
struct perf_reading {
	uint64_t count;
	uint64_t time_enabled;
	uint64_t time_running;
	uint64_t dropped;
};

/* Opens the events and maps their rings. After a failure, none is open. */
[[nodiscard]] int perf_events_open(struct pmuskid_session *session);

/* Closes the events, and unmaps all rings of the session. */
void perf_events_close(struct pmuskid_session *session);

[[nodiscard]] int perf_events_ioctl(struct pmuskid_session *session, unsigned long command,
				    const void *argument);

/* Adds the events' dropped records to @stats, and the counts and times of sampling events. */
[[nodiscard]] int perf_events_add_totals(struct pmuskid_session *session,
					 struct pmuskid_stats *stats);

/* Reads session->uevent_fd, and opens events on the CPUs that have come online. */
[[nodiscard]] int perf_events_handle_hotplug(struct pmuskid_session *session);

#endif
