// SPDX-License-Identifier: GPL-2.0-only
/*
 * record-workload children COUNT: half of the instructions run in COUNT short-lived children.
 * record-workload eviction self|child: runs one function while pinned events occupy every counter
 *	of its CPU, and another after they are closed; in this process, or in a child forked meanwhile.
 * record-workload occupy: the same events, until SIGTERM. Prints a line once they are open.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int PINNED_EVENT_COUNT = 12;

#define DEFINE_LOOP(name)                                     \
	[[gnu::noipa]] static void name(long iteration_count) \
	{                                                     \
		for (long i = iteration_count; i; i--)        \
			asm volatile("");                     \
	}

DEFINE_LOOP(run_in_parent)
DEFINE_LOOP(run_in_child)
DEFINE_LOOP(run_while_evicted)
DEFINE_LOOP(run_after_eviction)

static void run_children(long child_count)
{
	run_in_parent(100000 * child_count);
	for (long i = 0; i < child_count; i++) {
		if (!fork()) {
			run_in_child(100000);
			_exit(0);
		}
		wait(NULL);
	}
}

static void open_pinned_events(int *fds)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
					.pinned = 1 };

	for (int i = 0; i < PINNED_EVENT_COUNT; i++) {
		fds[i] = (int)syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, 0);
		if (fds[i] < 0)
			err(1, "perf_event_open");
	}
}

static void run_eviction(bool in_child)
{
	int fds[PINNED_EVENT_COUNT];
	pid_t child;

	open_pinned_events(fds);
	child = in_child ? fork() : 0;
	if (!child)
		run_while_evicted(20000000);
	for (int i = 0; i < PINNED_EVENT_COUNT; i++)
		close(fds[i]);
	if (child)
		wait(NULL);
	else
		run_after_eviction(120000000);
}

int main(int argc, char **argv)
{
	int fds[PINNED_EVENT_COUNT];

	if (argc == 3 && !strcmp(argv[1], "children")) {
		run_children(strtol(argv[2], NULL, 10));
	} else if (argc == 3 && !strcmp(argv[1], "eviction")) {
		run_eviction(!strcmp(argv[2], "child"));
	} else if (argc == 2 && !strcmp(argv[1], "occupy")) {
		open_pinned_events(fds);
		puts("occupied");
		fflush(stdout);
		pause();
	} else {
		errx(2, "usage: record-workload children COUNT | eviction self|child | occupy");
	}
	return 0;
}
