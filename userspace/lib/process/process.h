/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Creation and reaping of child processes. A child starts in two steps, process_spawn() and
 * process_start(), so that counters can be attached to it before it runs. It inherits the signal
 * mask and dispositions of the calling thread, which the library never changes.
 */
#ifndef PMUSKID_PROCESS_PROCESS_H
#define PMUSKID_PROCESS_PROCESS_H

#include "base/common.h"

struct spawn_options {
	char *const *argv; /* the command to execute, or NULL */
	/*
	 * Called in the child, before the exec if there is one. Without @argv, the child exits when
	 * @function returns, and is killed when the calling thread exits. @socket is connected to
	 * process.socket (SOCK_SEQPACKET).
	 */
	void (*function)(int socket, void *context);
	void *context;
	bool redirects_stdout; /* to stderr, so that the command cannot write into our results */
	bool disables_aslr;
	bool starts_session; /* setsid(): signals from the terminal do not reach the child */
	bool is_traced;	     /* set by tracee_spawn() */
};

/* A zeroed struct means no process, and is valid for process_kill() and process_close(). */
struct process {
	const char *name; /* argv[0], for messages */
	pid_t pid;	  /* 0 once it is reaped or closed */
	int pidfd;	  /* polls readable once it has exited */
	int socket;
	bool is_untraced_command;
};

/*
 * Forks a child that blocks until process_start(). For an untraced command, fails with -ECHILD if
 * SIGCHLD is ignored, because the kernel would then discard the exit status.
 */
[[nodiscard]] int process_spawn(struct process *process, const struct spawn_options *options);

/* Unblocks the child. For an untraced command, waits for execvp() and returns its error. */
[[nodiscard]] int process_start(struct process *process);

/* Blocks until the command has been executed or has exited; returns the error of execvp(). */
[[nodiscard]] int process_read_exec_error(const struct process *process);

/* Whether the child exits within @timeout_ms (-1: no timeout). A signal ends the wait early. */
bool process_poll_exit(const struct process *process, int timeout_ms);

/*
 * Waits for the child, reaps it and closes @process. Returns its exit status as a shell reports it,
 * or a negative errno. A child that was never started exits by itself.
 */
int process_wait(struct process *process);

/* Sends SIGKILL, reaps the child and closes @process. Returns its waitpid() status, or 0. */
int process_kill(struct process *process);

/* Closes the descriptors, and leaves the child running and unreaped. */
void process_close(struct process *process);

/* Converts a waitpid() status to the exit code, or to 128 plus the terminating signal. */
int to_exit_status(int wait_status);

#endif
