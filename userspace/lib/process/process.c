// SPDX-License-Identifier: LGPL-2.1-or-later
#include <poll.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "process.h"

constexpr int EXIT_NOT_EXECUTED = 127;
constexpr unsigned long PERSONALITY_QUERY = 0xffffffff;

[[noreturn]] static void run_child(int socket, const struct spawn_options *options)
{
	int message;

	if (options->starts_session)
		setsid();
	if (!options->argv)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (TEMP_FAILURE_RETRY(recv(socket, &message, sizeof(message), 0)) <= 0)
		_exit(EXIT_NOT_EXECUTED);
	if (options->redirects_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (options->disables_aslr)
		personality(personality(PERSONALITY_QUERY) | ADDR_NO_RANDOMIZE);
	if (options->is_traced && !options->argv)
		raise(SIGSTOP);
	if (options->function)
		options->function(socket, options->context);
	if (options->argv) {
		execvp(options->argv[0], options->argv);
		message = errno;
		send(socket, &message, sizeof(message), MSG_NOSIGNAL);
		_exit(EXIT_NOT_EXECUTED);
	}
	_exit(EXIT_SUCCESS);
}

/* The kernel never reaps a tracee automatically, so this matters only for untraced children. */
static bool is_exit_status_discarded(void)
{
	struct sigaction action;

	sigaction(SIGCHLD, NULL, &action);
	return action.sa_handler == SIG_IGN || action.sa_flags & SA_NOCLDWAIT;
}

int process_spawn(struct process *process, const struct spawn_options *options)
{
	const char *name = options->argv ? options->argv[0] : "the probe process";
	int sockets[2], pidfd, err;
	pid_t pid;

	*process = (struct process){};
	if (!name || (!options->argv && !options->function && !options->is_traced))
		return fail(-EINVAL, "no command to run was given");
	if (options->argv && !options->is_traced && is_exit_status_discarded())
		return fail(
			-ECHILD,
			"cannot get the exit status of %s while SIGCHLD is ignored or has SA_NOCLDWAIT",
			name);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return fail_errno("cannot start %s", name);
	pid = fork();
	if (!pid) {
		close(sockets[0]);
		run_child(sockets[1], options);
	}
	pidfd = pid > 0 ? pidfd_open(pid, 0) : -1;
	err = pidfd < 0 ? fail_errno("cannot start %s", name) : 0;
	close(sockets[1]);
	if (pid < 0) {
		close(sockets[0]);
		return err;
	}
	*process = (struct process){ name, pid, pidfd, sockets[0],
				     options->argv && !options->is_traced };
	if (err)
		process_kill(process);
	return err;
}

int process_start(struct process *process)
{
	int message = 0;

	if (send(process->socket, &message, sizeof(message), MSG_NOSIGNAL) < 0)
		return fail_errno("cannot start %s", process->name);
	return process->is_untraced_command ? process_read_exec_error(process) : 0;
}

int process_read_exec_error(const struct process *process)
{
	int exec_errno;

	/* The child's end is close-on-exec, so end of file means that no execvp() failed. */
	if (TEMP_FAILURE_RETRY(recv(process->socket, &exec_errno, sizeof(exec_errno), 0)) <= 0)
		return 0;
	errno = exec_errno;
	return fail_errno("cannot run %s", process->name);
}

bool process_poll_exit(const struct process *process, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = process->pidfd, .events = POLLIN }, 1, timeout_ms) > 0;
}

void process_close(struct process *process)
{
	if (!process->pid)
		return;
	close(process->socket);
	if (process->pidfd >= 0)
		close(process->pidfd);
	*process = (struct process){ .name = process->name, .pidfd = -1, .socket = -1 };
}

/* Closes first: end of file on the socket is what makes a child that was never started exit. */
static bool close_and_reap(struct process *process, int *wait_status)
{
	pid_t pid = process->pid;

	process_close(process);
	errno = ECHILD;
	return pid && TEMP_FAILURE_RETRY(waitpid(pid, wait_status, 0)) > 0;
}

int process_wait(struct process *process)
{
	int wait_status;

	if (!close_and_reap(process, &wait_status))
		return fail_errno("cannot get the exit status of %s",
				  process->name ?: "the command");
	return to_exit_status(wait_status);
}

int process_kill(struct process *process)
{
	int wait_status;

	if (process->pid)
		kill(process->pid, SIGKILL);
	return close_and_reap(process, &wait_status) ? wait_status : 0;
}

int to_exit_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
