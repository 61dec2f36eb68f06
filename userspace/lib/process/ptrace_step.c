// SPDX-License-Identifier: LGPL-2.1-or-later
#include <linux/rseq.h>
#include <sys/syscall.h>

#include "inject.h"
#include "ptrace_step.h"
#include "task_status.h"

/* Most runs end within this many bytes, and reading more would slow every step. */
constexpr size_t SHORT_RUN_BYTES = X86_RUN_BYTES / 2;

#ifdef __x86_64__

constexpr unsigned long long USER_CS_64 = 0x33;

/* ERESTARTSYS to ERESTART_RESTARTBLOCK, which are not in the kernel's public headers */
constexpr unsigned long long MIN_RESTART_CODE = 512;
constexpr unsigned long long MAX_RESTART_CODE = 516;

/* Whether the kernel will move the IP back to a system call that a signal has interrupted. */
static bool is_syscall_restarting(const struct user_regs_struct *regs)
{
	return (int64_t)regs->orig_rax >= 0 && -regs->rax >= MIN_RESTART_CODE &&
	       -regs->rax <= MAX_RESTART_CODE;
}

static void scan_run(struct ptrace_stepper *stepper, struct x86_run *run)
{
	x86_scan(run, stepper->code, stepper->code_size, true, false);
	if (run->last.kind != X86_UNKNOWN)
		return;
	stepper->code_size =
		tracee_read_memory(stepper->tid, stepper->regs.rip, stepper->code, X86_RUN_BYTES);
	x86_scan(run, stepper->code, stepper->code_size, true, false);
}

static void plan_step(struct ptrace_stepper *stepper, uint64_t budget)
{
	bool is_64bit = stepper->regs.cs == USER_CS_64, single_step;
	struct x86_run run;

	stepper->has_own_trap_flag = stepper->regs.eflags & X86_EFLAGS_TF;
	stepper->request = PTRACE_SINGLEBLOCK;
	stepper->kind = X86_PLAIN;
	single_step = stepper->single_step || stepper->has_own_trap_flag || !is_64bit ||
		      stepper->regs.rip == stepper->single_step_ip;
	stepper->single_step_ip = 0;
	if (!single_step)
		scan_run(stepper, &run);
	if (single_step || !x86_run_fits(&run, stepper->counts_branches, budget) ||
	    run.last.kind == X86_SYSCALL) {
		x86_scan(&run, stepper->code, stepper->code_size, is_64bit, true);
		stepper->kind = run.last.kind;
		/* Scanning again from each instruction on the way would make a long run quadratic. */
		if (run.last.kind <= X86_COND)
			stepper->single_step_ip = stepper->regs.rip + run.size;
		stepper->request =
			run.last.kind == X86_SYSCALL ? PTRACE_SYSCALL : PTRACE_SINGLESTEP;
	}
}

/* After a step over the PUSHF at @ip. With FRED, a step that follows a system call runs nothing. */
static void clear_pushed_trap_flag(const struct ptrace_stepper *stepper, uint64_t ip)
{
	if (stepper->regs.rip != ip)
		ptrace(PTRACE_POKEDATA, stepper->tid, stepper->regs.rsp,
		       ptrace(PTRACE_PEEKDATA, stepper->tid, stepper->regs.rsp, NULL) &
			       ~X86_EFLAGS_TF);
}

#else

#define IS_SVC(insn) (((insn) & 0xffe0001f) == 0xd4000001)
#define IS_LOAD_EXCLUSIVE(insn) \
	(((insn) & 0x3fe00000) == 0x08400000 || ((insn) & 0xbfe00000) == 0x88600000)

/* arm64 moves the PC back before the signal-delivery stop, so plan_step() finds the SVC there. */
static bool is_syscall_restarting(const struct user_regs_struct *)
{
	return false;
}

static void plan_step(struct ptrace_stepper *stepper, uint64_t)
{
	uint32_t insn = 0;

	memcpy(&insn, stepper->code, MIN(sizeof(insn), stepper->code_size));
	if (IS_LOAD_EXCLUSIVE(insn))
		stepper->disturbance =
			"a step has made an exclusive store fail, so the program retries it more often";
	stepper->request = IS_SVC(insn) ? PTRACE_SYSCALL : PTRACE_SINGLESTEP;
}

static void clear_pushed_trap_flag(const struct ptrace_stepper *, uint64_t)
{
}

#endif

/*
 * epoll_pwait() and its relatives return EINTR with their temporary signal mask still in effect.
 * PTRACE_SETSIGMASK would replace it, and the signal that ended the wait would stay blocked.
 */
static bool is_awaited_signal_pending(const struct ptrace_stepper *stepper)
{
	return (int64_t)REG_RESULT(&stepper->regs) == -EINTR &&
	       read_task_status(stepper->tid).deliverable_signals;
}

static void unblock_sigtrap(struct ptrace_stepper *stepper)
{
	uint64_t mask = stepper->signal_mask & ~SIGNAL_BIT(SIGTRAP);

	if (stepper->has_unblocked_sigtrap || mask == stepper->signal_mask ||
	    is_awaited_signal_pending(stepper))
		return;
	ptrace(PTRACE_SETSIGMASK, stepper->tid, sizeof(mask), &mask);
	stepper->has_unblocked_sigtrap = true;
}

/* Undoes what the stepper changes for as long as the tracee stays in user mode. */
static void restore_mask_and_rseq(struct ptrace_stepper *stepper)
{
	if (stepper->has_unblocked_sigtrap)
		ptrace(PTRACE_SETSIGMASK, stepper->tid, sizeof(stepper->signal_mask),
		       &stepper->signal_mask);
	if (stepper->is_holding_sigtrap)
		tracee_send_signal(stepper->tid, SIGTRAP);
	if (stepper->is_rseq_hidden)
		ptrace(PTRACE_POKEDATA, stepper->tid, stepper->rseq_cs_address,
		       stepper->rseq_descriptor);
	stepper->has_unblocked_sigtrap = false;
	stepper->is_holding_sigtrap = false;
	stepper->is_rseq_hidden = false;
	stepper->rseq_descriptor = 0;
}

/* Only in a signal-delivery stop for one of the tracer's signals. */
static void restore_sigtrap_disposition(struct ptrace_stepper *stepper)
{
	if (stepper->has_reset_sigtrap && *stepper->is_sigtrap_ignored &&
	    !tracee_ignore_signal(stepper->tid, SIGTRAP))
		stepper->disturbance =
			"a debug trap has reset SIGTRAP, which the program ignores, to its default action";
	stepper->has_reset_sigtrap = false;
}

void ptrace_stepper_finish(struct ptrace_stepper *stepper)
{
	if (stepper->state == STEPPER_READY)
		restore_sigtrap_disposition(stepper);
	restore_mask_and_rseq(stepper);
	stepper->state = STEPPER_UNSYNCED;
	stepper->single_step_ip = 0;
}

/* @descriptor is rseq.rseq_cs, which the kernel examines only when the tracee is resumed. */
static void find_rseq_section(struct ptrace_stepper *stepper, uint64_t descriptor)
{
	struct rseq_cs section;

	if (descriptor && tracee_read_memory(stepper->tid, descriptor, &section, sizeof(section)) ==
				  sizeof(section)) {
		stepper->rseq_descriptor = descriptor;
		stepper->rseq_start = section.start_ip;
		stepper->rseq_size = section.post_commit_offset;
		stepper->is_rseq_hidden = false;
	}
	if (REG_IP(&stepper->regs) - stepper->rseq_start >= stepper->rseq_size) {
		stepper->rseq_descriptor = 0;
		stepper->is_rseq_hidden = false;
	}
}

/*
 * Lets a critical section survive its steps. That keeps it atomic only if no other thread runs from
 * its first instruction on; a signal still aborts it, after restore_mask_and_rseq().
 */
static void hide_rseq_section(struct ptrace_stepper *stepper)
{
	if (!stepper->rseq_descriptor || stepper->is_rseq_hidden)
		return;
	if (stepper->has_rseq_exclusion)
		stepper->is_rseq_hidden = REG_IP(&stepper->regs) == stepper->rseq_start;
	else if (read_task_status(stepper->tid).thread_count == 1)
		stepper->is_rseq_hidden = true;
	else
		stepper->disturbance =
			"a step has aborted a restartable sequence in a process with several threads";
	if (stepper->is_rseq_hidden)
		ptrace(PTRACE_POKEDATA, stepper->tid, stepper->rseq_cs_address, 0UL);
}

static void locate_rseq_area(struct ptrace_stepper *stepper)
{
	struct __ptrace_rseq_configuration rseq = {};

	ptrace(PTRACE_GET_RSEQ_CONFIGURATION, stepper->tid, sizeof(rseq), &rseq);
	stepper->rseq_cs_address =
		rseq.rseq_abi_pointer ? rseq.rseq_abi_pointer + offsetof(struct rseq, rseq_cs) : 0;
}

static void read_signal_mask(struct ptrace_stepper *stepper)
{
	ptrace(PTRACE_GETSIGMASK, stepper->tid, sizeof(stepper->signal_mask),
	       &stepper->signal_mask);
}

/* Returns @event, unless the tracee has been killed: the next resume then leads to its exit. */
static enum stepper_event enter_boundary(struct ptrace_stepper *stepper, enum stepper_event event)
{
	size_t size = stepper->single_step ? 2 * X86_MAX_LENGTH : SHORT_RUN_BYTES;
	uint64_t descriptor = 0;

	if (tracee_get_registers(stepper->tid, &stepper->regs)) {
		stepper->state = STEPPER_UNSYNCED;
		return STEPPER_INTERNAL_STOP;
	}
	stepper->code_size =
		tracee_read_with_word(stepper->tid, REG_IP(&stepper->regs), stepper->code, size,
				      stepper->rseq_cs_address, &descriptor);
	find_rseq_section(stepper, descriptor);
	stepper->state = STEPPER_READY;
	return event;
}

/*
 * Resumes with a SIGSTOP pending, so that the tracee takes its signals and then stops before its next
 * instruction. A SIGCONT discards the SIGSTOP, so it is sent each time; pending ones merge.
 */
static int resume_to_boundary(struct ptrace_stepper *stepper, int signal)
{
	tracee_send_signal(stepper->tid, SIGSTOP);
	return tracee_continue(stepper->tid, PTRACE_CONT, signal);
}

static void prepare_step(struct ptrace_stepper *stepper, uint64_t budget)
{
	bool enters_syscall = is_syscall_restarting(&stepper->regs);

	if (!stepper->runs_to_breakpoint) {
		plan_step(stepper, budget);
		enters_syscall |= stepper->request == PTRACE_SYSCALL;
	}
	if (enters_syscall || stepper->runs_to_breakpoint) {
		restore_sigtrap_disposition(stepper);
		restore_mask_and_rseq(stepper);
		stepper->request = PTRACE_SYSCALL;
	}
	if (!enters_syscall) {
		unblock_sigtrap(stepper);
		hide_rseq_section(stepper);
	}
	stepper->state = enters_syscall ? STEPPER_ENTERING : STEPPER_RUNNING;
}

int ptrace_stepper_resume(struct ptrace_stepper *stepper, uint64_t budget, int signal)
{
	if (stepper->state == STEPPER_READY) {
		prepare_step(stepper, budget);
	} else if (stepper->state == STEPPER_UNSYNCED) {
		/* A free run needs a boundary only to unblock SIGTRAP, which a handler may block. */
		if (!stepper->runs_to_breakpoint || signal)
			return resume_to_boundary(stepper, signal);
		read_signal_mask(stepper);
		if (stepper->signal_mask & SIGNAL_BIT(SIGTRAP))
			return resume_to_boundary(stepper, 0);
		stepper->state = STEPPER_RUNNING;
		stepper->request = PTRACE_SYSCALL;
	}
	return tracee_continue(stepper->tid, stepper->request, 0);
}

void ptrace_stepper_observe_syscall(struct ptrace_stepper *stepper, const struct tracee_stop *stop)
{
	uintptr_t handler;

	if (stop->syscall.op == PTRACE_SYSCALL_INFO_ENTRY &&
	    stop->syscall.entry.nr == SYS_rt_sigaction && stop->syscall.entry.args[0] == SIGTRAP &&
	    tracee_read_memory(stepper->tid, stop->syscall.entry.args[1], &handler,
			       sizeof(handler)))
		*stepper->is_sigtrap_ignored = handler == (uintptr_t)SIG_IGN;
}

static enum stepper_event handle_syscall_stop(struct ptrace_stepper *stepper,
					      const struct tracee_stop *stop)
{
	bool is_entry =
		stepper->state == STEPPER_ENTERING || stop->syscall.op == PTRACE_SYSCALL_INFO_ENTRY;

	ptrace_stepper_observe_syscall(stepper, stop);
	restore_mask_and_rseq(stepper);
	stepper->state = is_entry ? STEPPER_IN_SYSCALL : STEPPER_UNSYNCED;
	stepper->request = PTRACE_SYSCALL;
	return STEPPER_INTERNAL_STOP;
}

static bool is_stepper_trap(const struct ptrace_stepper *stepper, const struct tracee_stop *stop)
{
	if (stepper->state != STEPPER_RUNNING || stop->info.si_signo != SIGTRAP)
		return false;
	if (stepper->runs_to_breakpoint)
		return stop->info.si_code == TRAP_HWBKPT;
	return stop->info.si_code == TRAP_TRACE && !stepper->has_own_trap_flag;
}

static enum stepper_event handle_stepper_trap(struct ptrace_stepper *stepper)
{
	uint64_t ip = REG_IP(&stepper->regs);
	enum stepper_event event;

	stepper->has_reset_sigtrap |= *stepper->is_sigtrap_ignored;
	if (stepper->runs_to_breakpoint) {
		locate_rseq_area(stepper);
		return enter_boundary(stepper, STEPPER_BREAKPOINT);
	}
	/* The kernel no longer knows that the trap flag is the tracer's; PTRACE_CONT clears it. */
	if (stepper->kind == X86_POPF || stepper->kind == X86_IRET) {
		restore_mask_and_rseq(stepper);
		stepper->state = STEPPER_UNSYNCED;
		return STEPPER_INTERNAL_STOP;
	}
	event = enter_boundary(stepper, STEPPER_BOUNDARY);
	if (stepper->kind == X86_PUSHF)
		clear_pushed_trap_flag(stepper, ip);
	return event;
}

/* For a SIGTRAP from kill() or the like. Returns true if the tracee must not get it now. */
static bool withhold_sent_sigtrap(struct ptrace_stepper *stepper, struct tracee_stop *stop)
{
	if (is_sent_by_tracer(stop) && stepper->held_sigtrap.si_signo) {
		stop->info = stepper->held_sigtrap;
		ptrace(PTRACE_SETSIGINFO, stepper->tid, NULL, &stop->info);
	}
	if (stepper->has_unblocked_sigtrap) {
		stepper->held_sigtrap = stop->info;
		stepper->is_holding_sigtrap = true;
	}
	return stepper->has_unblocked_sigtrap || *stepper->is_sigtrap_ignored;
}

enum stepper_event ptrace_stepper_handle_stop(struct ptrace_stepper *stepper,
					      struct tracee_stop *stop)
{
	int signal = stop->info.si_signo;

	if (stop->is_syscall)
		return handle_syscall_stop(stepper, stop);
	/* A ptrace event leaves the state as it is: the trap of a finished step may be pending. */
	if (!signal)
		return STEPPER_TRACEE_STOP;
	if (is_stepper_trap(stepper, stop)) {
		stop->info.si_signo = 0;
		return handle_stepper_trap(stepper);
	}
	if (signal == SIGTRAP && stop->info.si_code <= 0 && withhold_sent_sigtrap(stepper, stop)) {
		stop->info.si_signo = 0;
		return STEPPER_INTERNAL_STOP;
	}
	/* The kernel unblocks a synchronous SIGTRAP, such as INT3's, and so must the stepper. */
	if (signal == SIGTRAP)
		stepper->has_unblocked_sigtrap = false;
	if (!is_tracer_sigstop(stop)) {
		restore_mask_and_rseq(stepper);
		stepper->state = STEPPER_UNSYNCED;
		return STEPPER_TRACEE_STOP;
	}
	stop->info.si_signo = 0;
	if (stepper->state != STEPPER_UNSYNCED)
		return STEPPER_INTERNAL_STOP;
	read_signal_mask(stepper);
	locate_rseq_area(stepper);
	return enter_boundary(stepper, STEPPER_BOUNDARY);
}

void ptrace_stepper_detach(struct ptrace_stepper *stepper, bool is_stopped, int signal)
{
	struct tracee_stop stop = { .info.si_signo = signal };
	bool is_drained = false;

	if (!is_stopped) {
		if (!tracee_interrupt(stepper->tid, &stop))
			return;
		ptrace_stepper_handle_stop(stepper, &stop);
	}
	/* A debug trap is dequeued before SIGSTOP, and any other SIGSTOP of ours merges with this one. */
	while (!is_drained) {
		if (resume_to_boundary(stepper, stop.info.si_signo) ||
		    !tracee_wait_for_detach(stepper->tid, &stop))
			return;
		is_drained = is_tracer_sigstop(&stop);
		ptrace_stepper_handle_stop(stepper, &stop);
	}
	stepper->state = STEPPER_READY;
	ptrace_stepper_finish(stepper);
	tracee_clear_breakpoints(stepper->tid);
	tracee_detach(stepper->tid, 0);
}
