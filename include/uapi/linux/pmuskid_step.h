/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Sessions that step a thread inside the kernel: exact stops and branch traces. x86-64 only.
 *
 * The thread must be the calling thread's ptrace tracee (EPERM) and in a ptrace stop (ESRCH), just as
 * for PTRACE_SINGLESTEP, and have no other such session (EBUSY). The tracer resumes it with
 * PTRACE_CONT or PTRACE_SYSCALL and sees its stops as usual, but none for a step. If the tracer
 * detaches or ends, the thread runs on unobserved.
 *
 * The module halts the thread by sending it SIGSTOP with si_code SI_KERNEL. The tracer sees a
 * signal-delivery stop, and resumes it without that signal.
 */
#ifndef _UAPI_LINUX_PMUSKID_STEP_H
#define _UAPI_LINUX_PMUSKID_STEP_H

#include <linux/pmuskid.h>

#define PMUSKID_STEP_SINGLY (1U << 0)	/* single-step: never use DEBUGCTL.BTF */
#define PMUSKID_STOP_BRANCHES (1U << 1) /* the events are some or all branches, not instructions */

enum pmuskid_btf {
	PMUSKID_BTF_UNTESTED,
	PMUSKID_BTF_WORKS,
	PMUSKID_BTF_IGNORED, /* by the CPU or a hypervisor */
	PMUSKID_BTF_UNUSED,  /* PMUSKID_STEP_SINGLY */
};

/**
 * struct pmuskid_stop_config - a session that counts a thread's user-mode events from 0
 * @pid: the thread
 * @flags: PMUSKID_STEP_SINGLY and PMUSKID_STOP_BRANCHES
 * @nr_counters: one for each core type
 * @reserved: 0
 * @counters: the event, as for the perf back end; a hardware event, and not a precise one
 */
struct pmuskid_stop_config {
	__s32 pid;
	__u32 flags;
	__u32 nr_counters;
	__u32 reserved;
	struct pmuskid_counter counters[PMUSKID_MAX_COUNTERS];
};

/**
 * struct pmuskid_stop_target - where to halt
 * @count: just after this event; it must be still to come (ERANGE)
 * @margin: the counter interrupts this many events earlier, and the rest is stepped
 */
struct pmuskid_stop_target {
	__aligned_u64 count;
	__aligned_u64 margin;
};

enum pmuskid_stop_state {
	PMUSKID_STOP_STATE_IDLE,      /* no target */
	PMUSKID_STOP_STATE_ARMED,     /* the target has not been seen yet */
	PMUSKID_STOP_STATE_EXACT,     /* halted between that event and the next instruction */
	PMUSKID_STOP_STATE_OVERSHOT,  /* halted later; past a branch, the count may still match */
	PMUSKID_STOP_STATE_UNCOUNTED, /* halted because perf has taken the counter away */
};

/**
 * struct pmuskid_stop_result - the state of the last target
 * @state: enum pmuskid_stop_state
 * @btf: enum pmuskid_btf
 * @count: events when the thread was halted; if it was not, events so far
 * @steps: debug traps taken for this target
 * @stepped_from: the count at which stepping began, or the thread was halted without any
 */
struct pmuskid_stop_result {
	__u32 state;
	__u32 btf;
	__aligned_u64 count;
	__aligned_u64 steps;
	__aligned_u64 stepped_from;
};

#define PMUSKID_IOC_STOP_ATTACH _IOW(PMUSKID_IOC_MAGIC, 0x20, struct pmuskid_stop_config)
/* Replaces any earlier target. This and the next are for the tracer, in a ptrace stop. */
#define PMUSKID_IOC_STOP_ARM _IOW(PMUSKID_IOC_MAGIC, 0x21, struct pmuskid_stop_target)
#define PMUSKID_IOC_STOP_CANCEL _IO(PMUSKID_IOC_MAGIC, 0x22)
/* A halted thread halts again at each resume until one of these three has been called. */
#define PMUSKID_IOC_STOP_RESULT _IOR(PMUSKID_IOC_MAGIC, 0x23, struct pmuskid_stop_result)

#define PMUSKID_TRACE_MAX_EVENTS 4

/* A hardware event, counted in user mode; the fields are as in struct pmuskid_stop_config. */
struct pmuskid_trace_event {
	__u32 nr_counters;
	__u32 reserved;
	struct pmuskid_counter counters[PMUSKID_MAX_COUNTERS];
};

/**
 * struct pmuskid_trace_config - a session that records each taken branch of a thread
 * @pid: the thread
 * @flags: PMUSKID_STEP_SINGLY
 * @ring_size: as in struct pmuskid_config. When the ring is full the thread is halted, so nothing is
 *	ever dropped; poll() returns once it is half full
 * @nr_events: may be 0, and then no PMU is needed
 * @events: those past @nr_events must be zero
 * @conds: zero, or an event that counts exactly the conditional branches, taken or not. It tells which
 *	of several branches to one target was taken; without it, such code is single-stepped
 */
struct pmuskid_trace_config {
	__s32 pid;
	__u32 flags;
	__u32 ring_size;
	__u32 nr_events;
	struct pmuskid_trace_event events[PMUSKID_TRACE_MAX_EVENTS];
	struct pmuskid_trace_event conds;
};

/* What ended the straight-line code of a trace record. */
enum pmuskid_transfer {
	PMUSKID_TRANSFER_BRANCH = 1,
	PMUSKID_TRANSFER_SYSCALL,
	PMUSKID_TRANSFER_INTERRUPT, /* or a fault or breakpoint; NMIs go unseen */
	PMUSKID_TRANSFER_DIVERTED,  /* by a signal, sigreturn, exec, restart or the tracer */
};

#define PMUSKID_STRETCH_UNEXPLAINED (1U << 0) /* the branch taken is not certain */
#define PMUSKID_STRETCH_UNCOUNTED (1U << 1)   /* perf had taken a counter away */

/**
 * struct pmuskid_stretch - a trace record: the instructions from @start up to @end have run
 * @header: type is an enum pmuskid_transfer, and misc has PMUSKID_STRETCH_*
 * @start: the last record's @to, unless tracing has been started in between
 * @end: @start if no instruction ran
 * @to: the next instruction; @end after a system call or an interrupt
 * @tsc: when it ended
 * @ticks: of the TSC, from each return to user mode until the module's next hook ran. So they
 *	include the kernel exit and entry of each step, and any system call or interrupt
 * @steps: returns to user mode
 * @length: of the branch or system call, whose address is @end - @length; else 0
 * @counts: each event since the last record
 */
struct pmuskid_stretch {
	struct perf_event_header header;
	__aligned_u64 start;
	__aligned_u64 end;
	__aligned_u64 to;
	__aligned_u64 tsc;
	__aligned_u64 ticks;
	__u32 steps;
	__u32 length;
	__aligned_u64 counts[PMUSKID_TRACE_MAX_EVENTS];
};

/**
 * struct pmuskid_trace_span - how long to trace
 * @above_sp: unless it is 0, halt and pause after a branch that leaves the stack pointer above this.
 *	Given the stack pointer at a function's first instruction, that is when the function returns
 */
struct pmuskid_trace_span {
	__aligned_u64 above_sp;
};

/**
 * struct pmuskid_trace_sp_limits - halt and pause when a branch or a diversion crosses either limit
 * @above_sp: as in struct pmuskid_trace_span; a move to the alternate signal stack does not count
 * @below_sp: unless it is 0, the stack pointer is at or below this, as on a return from a coroutine
 */
struct pmuskid_trace_sp_limits {
	__aligned_u64 above_sp;
	__aligned_u64 below_sp;
};

/**
 * struct pmuskid_trace_status - the state of a trace
 * @tracing: 0 before the start, after a pause, and once the span has ended
 * @btf: enum pmuskid_btf
 * @steps: debug traps taken
 */
struct pmuskid_trace_status {
	__u32 tracing;
	__u32 btf;
	__aligned_u64 steps;
};

#define PMUSKID_IOC_TRACE_ATTACH _IOW(PMUSKID_IOC_MAGIC, 0x30, struct pmuskid_trace_config)
/* This and the next are for the tracer, in a ptrace stop. */
#define PMUSKID_IOC_TRACE_START _IOW(PMUSKID_IOC_MAGIC, 0x31, struct pmuskid_trace_span)
#define PMUSKID_IOC_TRACE_PAUSE _IO(PMUSKID_IOC_MAGIC, 0x32)
#define PMUSKID_IOC_TRACE_STATUS _IOR(PMUSKID_IOC_MAGIC, 0x33, struct pmuskid_trace_status)
/* Gives a descriptor to map the ring through, as PMUSKID_IOC_RING does. */
#define PMUSKID_IOC_TRACE_RING _IO(PMUSKID_IOC_MAGIC, 0x34)
/* As PMUSKID_IOC_TRACE_START. */
#define PMUSKID_IOC_TRACE_START_WITHIN _IOW(PMUSKID_IOC_MAGIC, 0x35, struct pmuskid_trace_sp_limits)

#endif /* _UAPI_LINUX_PMUSKID_STEP_H */
