/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Control of a thread through ptrace. Every call must come from the thread that is its tracer. */
#ifndef PMUSKID_PROCESS_TRACEE_H
#define PMUSKID_PROCESS_TRACEE_H

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "process.h"

#ifdef __x86_64__
#include <asm/processor-flags.h>

#define REG_IP(regs) ((regs)->rip)
#define REG_SP(regs) ((regs)->rsp)
#define REG_RESULT(regs) ((regs)->rax)
#else
#define REG_IP(regs) ((regs)->pc)
#define REG_SP(regs) ((regs)->sp)
#define REG_RESULT(registers) ((registers)->regs[0])
#endif

#define TRACEE_MAX_BREAKPOINTS 4

/* The ptrace options of every tracee, and those that also trace its new threads and children. */
#define TRACEE_OPTIONS (PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)
#define TRACEE_INHERIT_OPTIONS (PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK)

/* A ptrace stop, or the exit of a tracee. */
struct tracee_stop {
	pid_t tid;
	int wait_status;
	bool has_exited; /* and has been reaped */
	bool is_syscall; /* a syscall-entry or syscall-exit stop */
	siginfo_t info;	 /* of a signal-delivery stop; otherwise si_signo is 0 */
	struct __ptrace_syscall_info syscall; /* if @is_syscall, and with PTRACE_O_TRACESYSGOOD */
};

enum tracee_wait_flags {
	WAIT_CANCELLABLE = 1 << 0, /* fail with -EINTR after pmuskid_interrupt() */
	WAIT_NONBLOCKING = 1 << 1, /* return -EAGAIN if no tracee has stopped */
	WAIT_GROUP_STOPS = 1 << 2, /* report group stops; otherwise they last until SIGCONT */
};

/*
 * Spawns a tracee that is killed when the tracer exits, and returns its pid or a negative errno. It
 * is stopped before the first instruction of the command, or before the call of options.function.
 * With neither, it is a copy of this process whose registers the caller sets.
 */
[[nodiscard]] pid_t tracee_spawn(struct spawn_options options);

/* Attaches to the running thread @tid with the ptrace @options, and asks it to stop. */
[[nodiscard]] int tracee_attach(pid_t tid, long options);

/* Kills and reaps the tracee. Does nothing unless @tid is positive. */
void tracee_kill(pid_t tid);

/* Resumes the tracee with @request, delivering @signal unless that is 0. */
[[nodiscard]] int tracee_continue(pid_t tid, enum __ptrace_request request, int signal);

/* Waits for a stop or the exit of @tid, or with -1 of any tracee, but never of another child. */
[[nodiscard]] int tracee_wait(pid_t tid, unsigned int flags, struct tracee_stop *stop);

/* tracee_continue(), then tracee_wait() without flags. */
[[nodiscard]] int tracee_resume(pid_t tid, enum __ptrace_request request, int signal,
				struct tracee_stop *stop);

/*
 * Waits for any stop of a tracee that is about to be detached, and detaches from a child that this
 * stop announces. Returns false if the tracee is exiting, and is therefore no longer traced.
 */
bool tracee_wait_for_detach(pid_t tid, struct tracee_stop *stop);

/* Stops a running tracee, as tracee_wait_for_detach() then describes. */
bool tracee_interrupt(pid_t tid, struct tracee_stop *stop);

/* Makes a seized tracee stop soon. These three return false if the request fails. */
bool tracee_request_stop(pid_t tid);
bool tracee_detach(pid_t tid, int signal);
bool tracee_set_options(pid_t tid, long options);

void tracee_send_signal(pid_t tid, int signal);

/* PTRACE_EVENT_*, or 0. */
static inline int get_ptrace_event(const struct tracee_stop *stop)
{
	return stop->wait_status >> 16;
}

/* The id of the thread or process that @stop announces, or for an exec the thread's former id. */
pid_t get_event_tid(const struct tracee_stop *stop);

static inline bool is_clone_event(const struct tracee_stop *stop)
{
	int event = get_ptrace_event(stop);

	return event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK ||
	       event == PTRACE_EVENT_VFORK;
}

/* Whether the signal of @stop comes from tracee_send_signal(). */
static inline bool is_sent_by_tracer(const struct tracee_stop *stop)
{
	return stop->info.si_code == SI_TKILL && stop->info.si_pid == getpid();
}

/* Whether @stop is for the SIGSTOP with which the module halts a thread. */
static inline bool is_module_halt(const struct tracee_stop *stop)
{
	return stop->info.si_signo == SIGSTOP && stop->info.si_code == SI_KERNEL;
}

/* Whether @stop is for a SIGSTOP from the tracer, from its perf event or from the module. */
static inline bool is_tracer_sigstop(const struct tracee_stop *stop)
{
	return stop->info.si_signo == SIGSTOP &&
	       (stop->info.si_code == POLL_IN || is_module_halt(stop) || is_sent_by_tracer(stop));
}

[[nodiscard]] int tracee_get_registers(pid_t tid, struct user_regs_struct *regs);
[[nodiscard]] int tracee_set_registers(pid_t tid, struct user_regs_struct *regs);

/* False if the tracee is running, or has been killed since its last stop. Sets no error message. */
bool tracee_is_stopped(pid_t tid);

bool tracee_is_64bit(pid_t tid);

/* Replaces the tracee's hardware execution breakpoints with up to TRACEE_MAX_BREAKPOINTS others. */
[[nodiscard]] int tracee_set_breakpoints(pid_t tid, const uint64_t *addresses, unsigned int count);
void tracee_clear_breakpoints(pid_t tid);

/* As tracee_read_memory(). The same system call first reads @word, unless @word_address is 0. */
size_t tracee_read_with_word(pid_t tid, uint64_t address, void *buffer, size_t size,
			     uint64_t word_address, uint64_t *word);

/* Reads up to @size bytes, and returns how many of them were mapped. */
static inline size_t tracee_read_memory(pid_t tid, uint64_t address, void *buffer, size_t size)
{
	return tracee_read_with_word(tid, address, buffer, size, 0, NULL);
}

#endif
