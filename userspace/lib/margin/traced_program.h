/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stops every thread of the user's program again and again, as lag_probe.h stops its loop. */
#ifndef PMUSKID_MARGIN_TRACED_PROGRAM_H
#define PMUSKID_MARGIN_TRACED_PROGRAM_H

#include <pmuskid/margin.h>

#include "base/common.h"

struct traced_program {
	const struct pmuskid_margin *margin;
	const char *name;
	pid_t pid;
	int exit_status;
	GHashTable *threads; /* from a tid to its struct traced_thread */
	GHashTable *dsos;
	GHashTable *sites;
};

/* The program inherits the caller's CPU affinity. Finish @program even after an error. */
[[nodiscard]] int traced_program_start(struct traced_program *program, char *const *command,
				       const struct pmuskid_margin *margin, uint64_t period);

/*
 * Waits for the next stop of any thread, which then runs for @period events. *@lag is
 * PMUSKID_UNKNOWN if no stop came within margin->reach. Returns -ECHILD once every thread has
 * exited, and -EINTR if cancelled.
 */
[[nodiscard]] int traced_program_measure(struct traced_program *program, uint64_t period,
					 int64_t *lag);

/* Lets the program run to its end without counters, or terminates it if cancelled. */
struct pmuskid_program *traced_program_finish(struct traced_program *program);

#endif
