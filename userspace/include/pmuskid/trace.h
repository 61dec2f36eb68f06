/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Time and events between every two taken branches of a program, in user mode. */
#ifndef PMUSKID_TRACE_H
#define PMUSKID_TRACE_H

#include <linux/pmuskid_step.h>
#include <pmuskid/event.h>

/* Zero is the default for every field but argv. */
struct pmuskid_trace_options {
	char *const *argv;
	const char *function; /* only its calls, with all that they call */
	const struct pmuskid_event *events;
	unsigned int nr_events;	      /* up to PMUSKID_TRACE_MAX_EVENTS */
	enum pmuskid_backend backend; /* user steps singly through ptrace, and has no TSC values */
	bool singly;		      /* single-step: never use DEBUGCTL.BTF */
	bool aslr;		      /* leave the command's addresses random */
	pid_t pid; /* instead of @argv: attach to this process, and detach at pmuskid_interrupt() */
	uint32_t no_inherit;  /* if not 0, trace only the initial thread, or the thread @pid */
	uint64_t reserved[7]; /* must be zero */
};

/*
 * Runs the command and passes each trace record (struct pmuskid_stretch) to @on_record, with the
 * cost of stepping left in. A negative result from @on_record kills the command and is returned.
 * Otherwise returns the command's exit status as a shell reports it, or 0 after a detach. A record
 * has no thread id, so only one thread is traced, as with no_inherit.
 */
typedef int (*pmuskid_stretch_fn)(const struct pmuskid_stretch *stretch, void *context);
PMUSKID_API int pmuskid_trace_run(const struct pmuskid_trace_options *options,
				  pmuskid_stretch_fn on_record, void *context);

struct pmuskid_trace_report {
	enum pmuskid_format format; /* CSV has the blocks */
	uint64_t top;		    /* rows of each table; 0 for 15 in text, and else all */
	const char *callgrind;	    /* a file for KCachegrind */
	const char *log;	    /* a CSV file of every record */
	uint64_t reserved[4];	    /* must be zero */
};

/* Traces all threads and children, and prints the functions and blocks net of the cost of stepping. */
PMUSKID_API int pmuskid_trace_command(const struct pmuskid_trace_options *options,
				      const struct pmuskid_trace_report *report, FILE *out);

#endif
