// SPDX-License-Identifier: GPL-2.0-only
/*
 * Run a short loop between two breakpoints: freely, by instructions, by branches, and by
 * instructions over a watched store. Print, for each way, the stops that it took and the
 * instructions that the PMU counted.
 */
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__

extern const char after_loop[];
static char watched;

/* 1 + 100 * 5 instructions with 99 taken branches, then the second breakpoint. */
static __attribute__((noinline)) void run_tracee(void)
{
	ptrace(PTRACE_TRACEME, 0, NULL, NULL);
	asm volatile("int3; mov $100, %%ecx;"
		     "1: xor %%eax, %%eax; jnz 1b; movb $1, %0; dec %%ecx; jnz 1b;"
		     "int3; after_loop:"
		     : "=m"(watched)
		     :
		     : "rax", "rcx", "cc");
	_exit(0);
}

static uint64_t wait_for_stop(pid_t child)
{
	struct user_regs_struct regs;

	if (waitpid(child, NULL, 0) < 0 || ptrace(PTRACE_GETREGS, child, NULL, &regs))
		err(1, "waiting for the child");
	return regs.rip;
}

static void count_stops(const char *name, enum __ptrace_request request, bool watch)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = 1,
	};
	unsigned int stops = 0;
	pid_t child = fork();
	uint64_t count;
	int counter;

	if (!child)
		run_tracee();
	wait_for_stop(child);
	/* DR7: breakpoint 0 is enabled, for writes of one byte. */
	if (watch &&
	    (ptrace(PTRACE_POKEUSER, child, offsetof(struct user, u_debugreg[0]), &watched) ||
	     ptrace(PTRACE_POKEUSER, child, offsetof(struct user, u_debugreg[7]), 0x10001UL)))
		err(1, "setting a watchpoint");
	counter = (int)syscall(SYS_perf_event_open, &attr, child, -1, -1, 0);
	do {
		ptrace(request, child, NULL, NULL);
		stops++;
	} while (wait_for_stop(child) != (uintptr_t)after_loop);

	if (read(counter, &count, sizeof(count)) != sizeof(count))
		err(1, "counting instructions");
	printf("%s %u %" PRIu64 "\n", name, stops, count);
	close(counter);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

int main(void)
{
	count_stops("free", PTRACE_CONT, false);
	count_stops("instructions", PTRACE_SINGLESTEP, false);
	count_stops("branches", PTRACE_SINGLEBLOCK, false);
	count_stops("watched", PTRACE_SINGLESTEP, true);
	return 0;
}

#else

int main(void)
{
	errx(3, "the PMU model is for x86-64");
}

#endif
