/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The state of an exact stop, and the operations by which a back end reaches the target. */
#ifndef PMUSKID_STEP_STOP_BACKEND_H
#define PMUSKID_STEP_STOP_BACKEND_H

#include <linux/pmuskid_step.h>
#include <pmuskid/stop.h>

#include "counters.h"
#include "process/ptrace_step.h"

/* Determined once for a machine and an event, and then valid for any number of tracees. */
struct stop_setup {
	struct pmuskid_event event;
	enum pmuskid_backend backend;
	uint64_t margin;
	const char *margin_source; /* "given", "saved" or "measured" */
	bool is_deterministic;
	bool single_step;     /* never step by branches */
	bool yields_at_stops; /* pmuskid_stop_options.yield */
};

struct pmuskid_stopper {
	struct stop_setup setup;
	const struct stop_backend *backend;
	pid_t tid;
	bool counts_branches;
	uint64_t target;
	bool has_yielded;
	bool is_running; /* the wait for the tracee was cancelled */

	/* Module back end */
	int device_fd;

	/* User back end */
	struct counter_group counters;
	struct ptrace_stepper stepper;
	bool is_sigtrap_ignored;
	enum {
		PHASE_INSPECT,	/* within the margin, but no step has been taken yet */
		PHASE_FREE_RUN, /* waiting for the counter to overflow */
		PHASE_STEP,
	} phase;
	uint64_t step_count;
};

struct stop_backend {
	int (*open)(struct pmuskid_stopper *stopper);
	/* Arms for the stopper's target and margin. Returns -ERANGE if the target has passed. */
	int (*arm)(struct pmuskid_stopper *stopper);
	/*
	 * Resumes the tracee with @signal. Returns 1 at a halt, with the final state in @result; 0 at
	 * a stop that the tracee caused itself; or a negative errno.
	 */
	int (*resume)(struct pmuskid_stopper *stopper, int signal, struct tracee_stop *stop,
		      struct pmuskid_stop_result *result);
	/* Reads the event count and the step count of a tracee that is not halted. */
	int (*read)(struct pmuskid_stopper *stopper, struct pmuskid_stop_result *result);
};

#endif
