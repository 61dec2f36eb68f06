/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The state of a traced thread, and the operations by which a back end produces its records. */
#ifndef PMUSKID_STEP_TRACE_BACKEND_H
#define PMUSKID_STEP_TRACE_BACKEND_H

#include <pmuskid/trace.h>

#include "address_map.h"
#include "binary/insn.h"
#include "counters.h"
#include "pmu/ring.h"
#include "process/ptrace_step.h"

struct trace_setup {
	struct pmuskid_event events[PMUSKID_TRACE_MAX_EVENTS];
	unsigned int event_count;
	enum pmuskid_backend backend;
	const struct trace_backend *ops;
	bool single_step;
	struct pmuskid_event cond_branches; /* for the module; no encodings if there is none */
};

struct traced_thread;

struct record_consumer {
	/* Called while the code of @record is still mapped. A negative errno ends the trace. */
	int (*on_record)(struct traced_thread *thread, const struct pmuskid_stretch *record,
			 void *context);
	/* Optional. Called after the last record of @thread. */
	void (*on_thread_end)(struct traced_thread *thread, void *context);
	void *context;
};

/* The functions through which all forms of setjmp() pass, and then those that leave a call early */
enum jump_function {
	JUMP_SIGSETJMP,
	JUMP_SETJMP,
	JUMP_LONGJMP,
	JUMP_LONGJMP_CHECKED,
	JUMP_THROW,
	JUMP_FUNCTION_COUNT,
};

struct breakpoint_set {
	unsigned int count;
	uint64_t addresses[TRACEE_MAX_BREAKPOINTS];
	/* NULL unless the address is an IFUNC resolver */
	struct symbol *resolvers[TRACEE_MAX_BREAKPOINTS];
	/* These are not among @addresses. 0 for a function that is not mapped. */
	uint64_t jump_addresses[JUMP_FUNCTION_COUNT];
};

struct traced_process {
	pid_t pid;
	struct address_map *address_map;
	GPtrArray *threads;
	bool is_sigtrap_ignored;
	struct breakpoint_set breakpoints;
	uint64_t breakpoint_generation;	  /* changes with @breakpoints */
	struct traced_thread *rseq_owner; /* the only thread that may run, or NULL */
};

/* The call of the selected function that a thread is in. */
struct traced_call {
	uint64_t entry_sp;
	uint64_t return_address; /* arm64 only: x86 has it on the stack */
	struct symbol *resolver; /* if set, the call is traced only to get its result */
	bool is_on_other_stack;
	bool has_called_setjmp;
};

struct traced_thread {
	pid_t tid;
	struct traced_process *process;
	const struct trace_setup *setup;
	const struct record_consumer *consumer;
	void *consumer_data;
	struct ptrace_stepper
		stepper; /* for the user back end, and for any thread outside a call */
	uint64_t stop_count;

	bool is_stopped;
	int pending_signal;
	bool is_in_syscall;
	bool is_mapping_code;  /* the system call in progress changes executable mappings */
	bool is_patching_code; /* it writes to /proc/PID/mem */
	bool is_backend_open;
	bool is_tracing;
	uint64_t breakpoint_generation; /* of the process, when the debug registers were written */
	struct traced_call call;
	enum pmuskid_transfer last_transfer;
	uint64_t last_source; /* the address of the last record's final instruction */
	enum pmuskid_btf btf;

	/* Module back end */
	int device_fd;
	struct ring ring;

	/* User back end */
	struct counter_group counters[PMUSKID_TRACE_MAX_EVENTS];
	struct pmuskid_trace_sp_limits span;
	struct pmuskid_stretch record; /* in progress; its counts are the totals at its start */
	bool has_record;
	bool is_in_step;
	struct insn insn; /* that is being stepped */
	uint64_t sp_before_step;
};

/* Each operation returns a negative errno on failure. All but the last two need a stopped thread. */
struct trace_backend {
	int (*open)(struct traced_thread *thread);
	/* Records from the next resume until the end of @span. */
	int (*start)(struct traced_thread *thread, struct pmuskid_trace_sp_limits span);
	int (*pause_recording)(struct traced_thread *thread);
	int (*resume)(struct traced_thread *thread, int signal);
	/* Returns 1 if the span has ended, else 0. Clears the signal of @stop if it is the tracer's. */
	int (*handle_stop)(struct traced_thread *thread, struct tracee_stop *stop);
	/* Passes on the records that are buffered. */
	int (*flush)(struct traced_thread *thread);
	/* Valid after any call of open(), even one that failed. */
	void (*close)(struct traced_thread *thread);
};

static inline int emit_record(struct traced_thread *thread, const struct pmuskid_stretch *record)
{
	thread->last_transfer = record->header.type;
	thread->last_source = record->end - record->length;
	for (size_t i = 0; thread->call.entry_sp && i <= JUMP_SETJMP; i++)
		thread->call.has_called_setjmp |=
			record->to == thread->process->breakpoints.jump_addresses[i];
	return thread->call.resolver ?
		       0 :
		       thread->consumer->on_record(thread, record, thread->consumer->context);
}

#endif
