/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The event loop of a trace: the threads and processes of a command, and the calls that they make. */
#ifndef PMUSKID_STEP_TRACER_H
#define PMUSKID_STEP_TRACER_H

#include "trace_backend.h"

struct tracer_options {
	const struct trace_setup *setup;
	struct spawn_options spawn;
	pid_t pid;	      /* attach to this process instead, if it is not 0 */
	bool inherits;	      /* trace all threads and descendants, not only the initial thread */
	const char *function; /* trace only its calls, unless NULL */
	struct record_consumer consumer;
	GHashTable *dsos; /* from dso_table_new() */
};

struct tracer_summary {
	int64_t exit_status; /* as a shell reports it; PMUSKID_UNKNOWN if the process is still running */
	uint64_t call_count;
	uint64_t stack_switch_count; /* from a traced call to a coroutine */
	uint64_t detached_count; /* child processes that outlived the trace, or run 32-bit code */
	const char *disturbance; /* see struct ptrace_stepper */
};

/*
 * Traces until the initial process exits, or pmuskid_interrupt() is called. Then kills that process
 * if it was spawned, and detaches from all that is left.
 */
[[nodiscard]] int run_tracer(const struct tracer_options *options, struct tracer_summary *summary);

#endif
