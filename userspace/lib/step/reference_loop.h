/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Loops whose registers give their exact event count, for a tracee that is a copy of this process. */
#ifndef PMUSKID_STEP_REFERENCE_LOOP_H
#define PMUSKID_STEP_REFERENCE_LOOP_H

#include "process/tracee.h"

/* Instructions in one iteration. */
#define LOOP_LENGTH 32
#define LOOP_TINY_LENGTH 2

enum reference_loop {
	LOOP_NOPS,     /* as many instructions a cycle as the core can retire */
	LOOP_BRANCHES, /* as many conditional branches */
	LOOP_TINY,     /* two instructions, the second a taken branch */
};

/* Makes the tracee run @iteration_count of the loop when it is resumed, and then get SIGILL. */
int start_reference_loop(pid_t pid, enum reference_loop loop, uint64_t iteration_count);

/* The instructions, or for LOOP_BRANCHES the branches, that it has retired at @regs. */
uint64_t count_loop_events(enum reference_loop loop, uint64_t iteration_count,
			   const struct user_regs_struct *regs);

#endif
