/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Stepping through ptrace without changing what the tracee does.
 *
 * PTRACE_SINGLESTEP alone is visible to the tracee. The trap flag appears in PUSHF, and in R11 after
 * SYSCALL, and stays set after POPF. A debug trap resets the disposition of a SIGTRAP that is blocked
 * or ignored. Every ptrace stop aborts a restartable sequence. The stepper prevents or undoes each
 * of these effects.
 *
 * The caller alternates ptrace_stepper_resume() and ptrace_stepper_handle_stop(), and waits in
 * between, so one tracer can step many threads at once.
 */
#ifndef PMUSKID_PROCESS_PTRACE_STEP_H
#define PMUSKID_PROCESS_PTRACE_STEP_H

#include <shared/x86_run.h>

#include "tracee.h"

enum stepper_state {
	STEPPER_UNSYNCED, /* in any ptrace stop; signals may be delivered before the next instruction */
	STEPPER_READY,	  /* stopped at an instruction boundary, with @regs and @code valid */
	STEPPER_RUNNING,  /* in a step, or in a free run */
	STEPPER_ENTERING, /* resumed at a system call instruction */
	STEPPER_IN_SYSCALL,
};

/* The fields after the first group start as zero, which is valid in any ptrace stop. */
struct ptrace_stepper {
	pid_t tid;
	bool *is_sigtrap_ignored; /* shared by the threads of a process; the caller initialises it */
	bool counts_branches;	  /* as for x86_run_fits() */
	bool single_step;	  /* never step by branches */
	bool runs_to_breakpoint;  /* run to the next hardware breakpoint instead of stepping */
	/* The caller runs no other thread of the process while ptrace_stepper_is_in_rseq(). */
	bool has_rseq_exclusion;

	/* If set, the tracee has behaved differently from an unobserved run, for this reason. */
	const char *disturbance;

	enum stepper_state state;
	struct user_regs_struct regs;
	uint8_t code[X86_RUN_BYTES + X86_LOOKAHEAD];
	size_t code_size;

	/* The step in progress */
	enum __ptrace_request request;
	enum x86_kind kind;
	uint64_t single_step_ip; /* the rest of a run that did not fit its budget begins here */
	bool has_own_trap_flag;	 /* the tracee is single-stepping itself */

	uint64_t signal_mask; /* the tracee's own */
	bool has_unblocked_sigtrap;
	bool has_reset_sigtrap;	 /* a debug trap has replaced SIG_IGN with SIG_DFL */
	bool is_holding_sigtrap; /* one was sent to the tracee while it had SIGTRAP blocked */
	siginfo_t held_sigtrap;

	uint64_t rseq_cs_address; /* of rseq.rseq_cs in the tracee, or 0 */
	uint64_t rseq_descriptor; /* of the critical section that the tracee is in, or 0 */
	uint64_t rseq_start;
	uint64_t rseq_size;
	bool is_rseq_hidden; /* rseq.rseq_cs is cleared, so that the kernel does not abort */
};

enum stepper_event {
	STEPPER_INTERNAL_STOP, /* nothing to act on; resume again */
	STEPPER_TRACEE_STOP,   /* a signal, a ptrace event or the exit of the tracee */
	STEPPER_BOUNDARY,      /* the state is now STEPPER_READY */
	STEPPER_BREAKPOINT,    /* likewise, at a hardware breakpoint in a free run */
};

/*
 * From STEPPER_READY, advances by at most @budget events, and at most to the next taken branch. From
 * STEPPER_UNSYNCED, delivers @signal and advances to the next boundary without executing anything.
 */
[[nodiscard]] int ptrace_stepper_resume(struct ptrace_stepper *stepper, uint64_t budget,
					int signal);

/* Afterwards @stop->info.si_signo is the signal to pass to the next resume, or 0. */
enum stepper_event ptrace_stepper_handle_stop(struct ptrace_stepper *stepper,
					      struct tracee_stop *stop);

/* Restores the tracee's own state. Call it before anything else resumes the tracee. */
void ptrace_stepper_finish(struct ptrace_stepper *stepper);

/* Updates *is_sigtrap_ignored from a stop that does not go to ptrace_stepper_handle_stop(). */
void ptrace_stepper_observe_syscall(struct ptrace_stepper *stepper, const struct tracee_stop *stop);

/*
 * Detaches, leaving no breakpoint, trap flag or signal of the tracer's behind. Close the tracee's
 * counters first. @signal is the one to deliver if the tracee is stopped already.
 */
void ptrace_stepper_detach(struct ptrace_stepper *stepper, bool is_stopped, int signal);

/* Whether the next resume steps within a restartable sequence. */
static inline bool ptrace_stepper_is_in_rseq(const struct ptrace_stepper *stepper)
{
	return stepper->rseq_descriptor && !stepper->runs_to_breakpoint;
}

#endif
