/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The cost of a tracee's run between two ptrace stops, and the overhead of the stops themselves. */
#ifndef PMUSKID_REGION_TRACEE_SESSION_H
#define PMUSKID_REGION_TRACEE_SESSION_H

#include "context.h"
#include "process/tracee.h"

/*
 * An address at which no code runs. A stop's overhead depends on the number of armed breakpoints,
 * so every measurement arms all of them.
 */
constexpr uint64_t UNUSED_BREAKPOINT = 1;

struct tracee_session {
	int fd; /* for the owner to close; negative after a failed open */
	struct pmuskid_totals start;
};

/* Tracks the stopped tracee @tid, with the interrupt overheads of the caller's @context. */
[[nodiscard]] int tracee_session_open(struct tracee_session *session, pid_t tid,
				      const struct pmuskid_meter_options *options,
				      const struct pmuskid_meter *context);

/* Both require a stopped tracee. The second sets all of @timing but its net cost. */
[[nodiscard]] int tracee_session_begin(struct tracee_session *session);
[[nodiscard]] int tracee_session_end(struct tracee_session *session, struct pmuskid_timing *timing);

/* Measures @overheads, by enum pmuskid_tracer_stop, in a temporary child process. */
[[nodiscard]] int calibrate_stop_overheads(const struct pmuskid_meter_options *options,
					   const struct pmuskid_meter *context,
					   struct pmuskid_toll *overheads);

#endif
