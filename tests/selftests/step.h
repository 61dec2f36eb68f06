/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tests of the stop and trace ioctls share. */
#ifndef PMUSKID_SELFTESTS_STEP_H
#define PMUSKID_SELFTESTS_STEP_H

#include <sys/mman.h>

#include <linux/pmuskid_step.h>

#include "common.h"
#include "step/reference_loop.h"

/* The harness defines the functions of a fixture without prototypes. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define ENDLESS (1ULL << 40)

#define INSTRUCTIONS                                  \
	{                                             \
		.type = PERF_TYPE_HARDWARE,           \
		.config = PERF_COUNT_HW_INSTRUCTIONS, \
	}

#ifdef __x86_64__
#define STEPS_IN_KERNEL true
#else
#define STEPS_IN_KERNEL false
#endif

/* Makes a copy of this process from tracee_spawn() call @function, which must not return, when it is resumed. */
static inline int start_function(pid_t pid, void (*function)(void))
{
	struct user_regs_struct regs;
	int err = tracee_get_registers(pid, &regs);

	REG_IP(&regs) = (uintptr_t)function;
	REG_SP(&regs) = ((REG_SP(&regs) - 256) & ~15ULL) - (STEPS_IN_KERNEL ? 8 : 0);
	return err ?: tracee_set_registers(pid, &regs);
}

/* Resumes until it is halted or has exited, passing its signals on. */
static inline struct tracee_stop run_to_halt(pid_t pid)
{
	struct tracee_stop stop = {};

	while (!tracee_resume(pid, PTRACE_CONT, stop.info.si_signo, &stop) && !stop.has_exited &&
	       !is_module_halt(&stop))
		;
	return stop;
}

/* Brings a running tracee to a stop. False if something else came first, such as a stray trap. */
static inline bool interrupt_tracee(pid_t pid)
{
	int status;

	return !ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) && waitpid(pid, &status, 0) == pid &&
	       status >> 16 == PTRACE_EVENT_STOP;
}

/* Counts iterations in memory that the test shares, until told to end. */
struct spin_state {
	uint64_t iteration_count;
	bool end;
};

static volatile struct spin_state *shared;

static inline void map_shared_state(void)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
}

static inline void count_iterations(void)
{
	while (!shared->end)
		shared->iteration_count++;
	_exit(0);
}

/* Whether the spinning tracee makes progress. */
static inline bool is_spinning(void)
{
	uint64_t before = shared->iteration_count;

	for (int i = 0; i < 10000 && shared->iteration_count < before + 100; i++)
		usleep(1000);
	return shared->iteration_count >= before + 100;
}

/* It must go on, and then end by itself: a trap flag that was left behind would kill it. */
static inline bool wait_for_clean_exit(pid_t pid)
{
	int status = -1;
	bool has_progressed = is_spinning();

	shared->end = true;
	return waitpid(pid, &status, 0) == pid && !status && has_progressed;
}

static inline void fork_and_exit(void)
{
	int status = -1;

	if (!fork())
		_exit(7);
	wait(&status);
	_exit(WIFEXITED(status) && WEXITSTATUS(status) == 7 ? 0 : 1);
}

static inline void exec_blocks(void)
{
	execl("/usr/bin/step-blocks", "step-blocks", "1", NULL);
	_exit(1);
}

#endif
