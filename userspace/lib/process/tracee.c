// SPDX-License-Identifier: LGPL-2.1-or-later
#include <elf.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/cancel.h"
#include "tracee.h"

#ifdef __aarch64__
#include <asm/ptrace.h>
#endif

#define SYSCALL_STOP (SIGTRAP | 0x80)

/* Completes @stop from its wait status. */
static void describe_stop(struct tracee_stop *stop)
{
	int signal = WSTOPSIG(stop->wait_status);

	stop->has_exited = !WIFSTOPPED(stop->wait_status);
	if (stop->has_exited || get_ptrace_event(stop))
		return;
	if (signal == SYSCALL_STOP) {
		stop->is_syscall = true;
		ptrace(PTRACE_GET_SYSCALL_INFO, stop->tid, sizeof(stop->syscall), &stop->syscall);
		return;
	}
	/* This fails at a group stop of a tracee that was not seized, which then has no signal. */
	ptrace(PTRACE_GETSIGINFO, stop->tid, NULL, &stop->info);
	/* Without PTRACE_O_TRACESYSGOOD, only si_code identifies a syscall stop. */
	stop->is_syscall = signal == SIGTRAP && stop->info.si_code == SIGTRAP;
	if (stop->is_syscall)
		stop->info.si_signo = 0;
}

int tracee_wait(pid_t tid, unsigned int flags, struct tracee_stop *stop)
{
	/* A tracee is eligible whatever the flags, and __WCLONE excludes the caller's ordinary children. */
	int options = (tid < 0 ? __WCLONE | __WNOTHREAD : __WALL) |
		      (flags & WAIT_NONBLOCKING ? WNOHANG : 0);

	for (;;) {
		*stop = (struct tracee_stop){};
		if (flags & WAIT_CANCELLABLE && is_cancelled())
			return fail(-EINTR, "interrupted");
		stop->tid = waitpid(tid, &stop->wait_status, options);
		if (!stop->tid)
			return -EAGAIN;
		if (stop->tid < 0 && errno != EINTR)
			return fail_errno("cannot wait for the traced thread");
		if (stop->tid < 0)
			continue;
		if (get_ptrace_event(stop) != PTRACE_EVENT_STOP ||
		    WSTOPSIG(stop->wait_status) == SIGTRAP || flags & WAIT_GROUP_STOPS)
			break;
		ptrace(PTRACE_LISTEN, stop->tid, NULL, NULL);
	}
	describe_stop(stop);
	return 0;
}

int tracee_continue(pid_t tid, enum __ptrace_request request, int signal)
{
	/* A tracee that has just been killed is no longer stopped, but must still be waited for. */
	if (ptrace(request, tid, NULL, (long)signal) && errno != ESRCH)
		return fail_errno("cannot resume thread %d", tid);
	return 0;
}

int tracee_resume(pid_t tid, enum __ptrace_request request, int signal, struct tracee_stop *stop)
{
	int err = tracee_continue(tid, request, signal);

	return err ? err : tracee_wait(tid, 0, stop);
}

bool tracee_request_stop(pid_t tid)
{
	return !ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}

bool tracee_detach(pid_t tid, int signal)
{
	return !ptrace(PTRACE_DETACH, tid, NULL, (long)signal);
}

bool tracee_set_options(pid_t tid, long options)
{
	return !ptrace(PTRACE_SETOPTIONS, tid, NULL, options);
}

void tracee_send_signal(pid_t tid, int signal)
{
	syscall(SYS_tkill, tid, signal);
}

pid_t get_event_tid(const struct tracee_stop *stop)
{
	unsigned long tid = stop->tid;

	ptrace(PTRACE_GETEVENTMSG, stop->tid, NULL, &tid);
	return (pid_t)tid;
}

bool tracee_wait_for_detach(pid_t tid, struct tracee_stop *stop)
{
	struct tracee_stop child_stop;

	if (tracee_wait(tid, WAIT_GROUP_STOPS, stop) || stop->has_exited)
		return false;
	/* PTRACE_INTERRUPT fails if the child has been detached already. */
	if (is_clone_event(stop) && tracee_request_stop(get_event_tid(stop)) &&
	    !tracee_wait(get_event_tid(stop), WAIT_GROUP_STOPS, &child_stop))
		tracee_detach(child_stop.tid, 0);
	if (get_ptrace_event(stop) != PTRACE_EVENT_EXIT)
		return true;
	tracee_detach(tid, 0);
	return false;
}

bool tracee_interrupt(pid_t tid, struct tracee_stop *stop)
{
	return tracee_request_stop(tid) && tracee_wait_for_detach(tid, stop);
}

int tracee_attach(pid_t tid, long options)
{
	if (!ptrace(PTRACE_SEIZE, tid, NULL, options) && tracee_request_stop(tid))
		return 0;
	if (errno == ESRCH)
		return fail(-ESRCH, "there is no process %d", tid);
	return fail(
		-EPERM,
		"cannot attach to process %d: it has a tracer or another owner, or kernel.yama.ptrace_scope forbids it",
		tid);
}

/* Resumes a new tracee until its exec, or until the SIGSTOP that a copy of this process raises. */
static int wait_until_started(const struct process *process, bool is_command)
{
	struct tracee_stop stop;
	int err = tracee_wait(process->pid, 0, &stop);

	while (!err && !stop.has_exited) {
		if (is_command ? get_ptrace_event(&stop) == PTRACE_EVENT_EXEC :
				 stop.info.si_signo == SIGSTOP)
			return 0;
		err = tracee_resume(process->pid, PTRACE_CONT, stop.info.si_signo, &stop);
	}
	if (err) {
		tracee_kill(process->pid);
		return err;
	}
	err = process_read_exec_error(process);
	return err ? err : fail(-EINTR, "%s was killed before it started", process->name);
}

pid_t tracee_spawn(struct spawn_options options)
{
	const long flags = TRACEE_OPTIONS | PTRACE_O_EXITKILL;
	struct process process;
	pid_t tid;
	int err;

	options.is_traced = true;
	err = process_spawn(&process, &options);
	if (err)
		return err;
	tid = process.pid;
	if (ptrace(PTRACE_SEIZE, tid, NULL, flags))
		err = fail(
			-EPERM,
			"ptrace is forbidden here; see kernel.yama.ptrace_scope, or the container's seccomp profile");
	else
		err = process_start(&process);
	if (err) {
		process_kill(&process);
		return err;
	}
	err = wait_until_started(&process, options.argv);
	process_close(&process);
	return err ? err : tid;
}

void tracee_kill(pid_t tid)
{
	struct tracee_stop stop;

	if (tid <= 0)
		return;
	kill(tid, SIGKILL);
	while (!tracee_wait(tid, 0, &stop) && !stop.has_exited)
		ptrace(PTRACE_CONT, tid, NULL, NULL);
}

static int access_registers(pid_t tid, struct user_regs_struct *regs, bool is_write)
{
#ifdef __x86_64__
	/* Unlike the register set, this has the same layout for a 32-bit tracee. */
	long ret = ptrace(is_write ? PTRACE_SETREGS : PTRACE_GETREGS, tid, NULL, regs);
#else
	struct iovec iov = { regs, sizeof(*regs) };
	long ret = ptrace(is_write ? PTRACE_SETREGSET : PTRACE_GETREGSET, tid, NT_PRSTATUS, &iov);
#endif

	return ret ? fail_errno("cannot access the registers of thread %d", tid) : 0;
}

int tracee_get_registers(pid_t tid, struct user_regs_struct *regs)
{
	return access_registers(tid, regs, false);
}

int tracee_set_registers(pid_t tid, struct user_regs_struct *regs)
{
	return access_registers(tid, regs, true);
}

bool tracee_is_stopped(pid_t tid)
{
	unsigned long message;

	return !ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
}

bool tracee_is_64bit(pid_t tid)
{
	struct user_regs_struct regs;
	struct iovec iov = { &regs, sizeof(regs) };

	/* The kernel cuts the length down to the tracee's own layout. */
	return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &iov) || iov.iov_len == sizeof(regs);
}

static bool write_debug_registers(pid_t tid, const uint64_t *addresses, unsigned int count)
{
#ifdef __x86_64__
	unsigned long dr7 = 0;

	for (unsigned int i = 0; i < count; i++) {
		if (ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, u_debugreg[i]),
			   addresses[i]))
			return false;
		dr7 |= 1UL << 2 * i; /* local enable */
	}
	return !ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, u_debugreg[7]), dr7);
#else
	const uint32_t control = 0xf << 5 | 2 << 1 | 1; /* four bytes, EL0, enabled */
	struct user_hwdebug_state state = {};
	struct iovec iov = { &state, sizeof(state) };

	if (ptrace(PTRACE_GETREGSET, tid, NT_ARM_HW_BREAK, &iov))
		return false;
	/* Writing a register allocates it, so write only those that are or were in use. */
	iov.iov_len = offsetof(struct user_hwdebug_state, dbg_regs);
	for (unsigned int i = 0;
	     i < TRACEE_MAX_BREAKPOINTS && (i < count || state.dbg_regs[i].addr); i++) {
		state.dbg_regs[i].addr = i < count ? addresses[i] : 0;
		state.dbg_regs[i].ctrl = i < count ? control : 0;
		iov.iov_len += sizeof(state.dbg_regs[i]);
	}
	return !ptrace(PTRACE_SETREGSET, tid, NT_ARM_HW_BREAK, &iov);
#endif
}

int tracee_set_breakpoints(pid_t tid, const uint64_t *addresses, unsigned int count)
{
	/* ESRCH: the tracee has been killed. */
	if (write_debug_registers(tid, addresses, count) || errno == ESRCH)
		return 0;
	return fail_errno("cannot set %u hardware breakpoints", count);
}

void tracee_clear_breakpoints(pid_t tid)
{
	write_debug_registers(tid, NULL, 0);
}

size_t tracee_read_with_word(pid_t tid, uint64_t address, void *buffer, size_t size,
			     uint64_t word_address, uint64_t *word)
{
	/* A partial read is documented only between iovecs, so one ends with the first page. */
	size_t page_size = getpagesize(), head_size = MIN(size, page_size - address % page_size);
	size_t word_size = word_address ? sizeof(*word) : 0;
	struct iovec local[] = { { word, word_size }, { buffer, size } };
	/* NOLINTBEGIN(performance-no-int-to-ptr) */
	struct iovec remote[] = { { (void *)word_address, word_size },
				  { (void *)address, head_size },
				  { (void *)(address + head_size), size - head_size } };
	/* NOLINTEND(performance-no-int-to-ptr) */
	ssize_t read_size =
		process_vm_readv(tid, local, G_N_ELEMENTS(local), remote, G_N_ELEMENTS(remote), 0);

	return MAX(read_size - (ssize_t)word_size, 0);
}
