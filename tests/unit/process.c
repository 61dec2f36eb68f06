// SPDX-License-Identifier: GPL-2.0-only
/* The process layer: spawning, exit statuses, inherited signal state and /proc/PID/maps. */
#include <sys/mman.h>
#include <sys/socket.h>

#include "process/maps.h"
#include "process/tracee.h"

#define SHELL(script) ((char *const[]){ "sh", "-c", script, NULL })

/* Returns the exit status of the command, or a negative errno. */
static int run_untraced(char *const *argv)
{
	struct process process;
	int err = process_spawn(&process, &(struct spawn_options){ .argv = argv });

	if (!err)
		err = process_start(&process);
	if (!err)
		return process_wait(&process);
	process_kill(&process);
	return err;
}

static int run_traced(char *const *argv)
{
	pid_t pid = tracee_spawn((struct spawn_options){ .argv = argv });
	struct tracee_stop stop = {};

	if (pid < 0)
		return pid;
	while (!stop.has_exited)
		g_assert_cmpint(tracee_resume(pid, PTRACE_CONT, stop.info.si_signo, &stop), ==, 0);
	return to_exit_status(stop.wait_status);
}

static void test_exit_status_and_exec_error(const void *data)
{
	int (*run_command)(char *const *) = data;

	g_assert_cmpint(run_command(SHELL("exit 7")), ==, 7);
	g_assert_cmpint(run_command(SHELL("kill -USR1 $$")), ==, 128 + SIGUSR1);
	g_assert_cmpint(run_command((char *const[]){ "/nonexistent", NULL }), ==, -ENOENT);
	g_assert_nonnull(strstr(pmuskid_error(), "cannot run /nonexistent"));
	g_assert_cmpint(run_command((char *const[]){ NULL }), ==, -EINVAL);
}

static void test_signal_state_is_inherited(const void *data)
{
	/* SIGUSR2 is bit 11 and SIGHUP is bit 0. A shell would change both masks. */
	char *const is_blocked[] = { "grep", "-q", "^SigBlk.*800$", "/proc/self/status", NULL };
	char *const is_ignored[] = { "grep", "-q", "^SigIgn.*[13579bdf]$", "/proc/self/status",
				     NULL };
	int (*run_command)(char *const *) = data;
	sigset_t blocked, saved_mask;

	signal(SIGHUP, SIG_DFL);
	g_assert_cmpint(run_command(is_blocked), ==, 1);
	g_assert_cmpint(run_command(is_ignored), ==, 1);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_SETMASK, &blocked, &saved_mask);
	signal(SIGHUP, SIG_IGN);
	g_assert_cmpint(run_command(is_blocked), ==, 0);
	g_assert_cmpint(run_command(is_ignored), ==, 0);
	sigprocmask(SIG_SETMASK, &saved_mask, NULL);
	signal(SIGHUP, SIG_DFL);
}

static void test_ignored_sigchld_gives_no_wrong_status(void)
{
	signal(SIGCHLD, SIG_IGN);
	g_assert_cmpint(run_untraced(SHELL("exit 7")), ==, -ECHILD);
	g_assert_nonnull(strstr(pmuskid_error(), "SIGCHLD is ignored"));
	g_assert_cmpint(run_traced(SHELL("exit 7")), ==, 7);
	signal(SIGCHLD, SIG_DFL);
}

static void send_context(int socket, void *context)
{
	send(socket, context, sizeof(int), 0);
}

static void test_function_runs_only_once_started(void)
{
	int sent = 42, received = 0;
	const struct spawn_options options = { .function = send_context, .context = &sent };
	struct process process;

	g_assert_cmpint(process_spawn(&process, &options), ==, 0);
	g_assert_false(process_poll_exit(&process, 10));
	g_assert_cmpint(process_wait(&process), ==, 127);

	g_assert_cmpint(process_spawn(&process, &options), ==, 0);
	g_assert_cmpint(process_start(&process), ==, 0);
	g_assert_cmpint(recv(process.socket, &received, sizeof(received), 0), ==, sizeof(received));
	g_assert_cmpint(received, ==, sent);
	g_assert_cmpint(process_wait(&process), ==, 0);
}

static void test_code_mappings_are_parsed(void)
{
	const size_t page_size = getpagesize();
	int fd = memfd_create("two  spaces", 0), match_count = 0;
	void *code = mmap(NULL, page_size, PROT_EXEC, MAP_PRIVATE, fd, (off_t)(3 * page_size));
	void *data = mmap(NULL, page_size, PROT_READ, MAP_PRIVATE, fd, 0);
	g_autoptr(GArray) mappings = process_read_code_mappings(getpid());
	g_autoptr(GArray) no_mappings = process_read_code_mappings(-1);

	for (unsigned int i = 0; i < mappings->len; i++) {
		const struct process_mapping *mapping =
			&g_array_index(mappings, struct process_mapping, i);

		g_assert_cmphex(mapping->start, !=, (uintptr_t)data);
		if (mapping->start != (uintptr_t)code)
			continue;
		match_count++;
		g_assert_cmpuint(mapping->end - mapping->start, ==, page_size);
		g_assert_cmpuint(mapping->offset, ==, 3 * page_size);
		g_assert_cmpstr(mapping->path, ==, "/memfd:two  spaces (deleted)");
	}
	g_assert_cmpint(match_count, ==, 1);
	g_assert_cmpuint(no_mappings->len, ==, 0);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_data_func("/process/status", run_untraced, test_exit_status_and_exec_error);
	g_test_add_data_func("/tracee/status", run_traced, test_exit_status_and_exec_error);
	g_test_add_data_func("/process/signals", run_untraced, test_signal_state_is_inherited);
	g_test_add_data_func("/tracee/signals", run_traced, test_signal_state_is_inherited);
	g_test_add_func("/process/sigchld", test_ignored_sigchld_gives_no_wrong_status);
	g_test_add_func("/process/function", test_function_runs_only_once_started);
	g_test_add_func("/process/maps", test_code_mappings_are_parsed);
	return g_test_run();
}
