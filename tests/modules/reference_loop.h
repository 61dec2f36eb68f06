/* SPDX-License-Identifier: GPL-2.0-only */
/* A routine whose cost is known, for test modules and test programs. */
#ifndef PMUSKID_TESTS_REFERENCE_LOOP_H
#define PMUSKID_TESTS_REFERENCE_LOOP_H

/* Two instructions an iteration, one of them a branch. At least one iteration. */
static __always_inline void run_reference_loop(unsigned long remaining)
{
#ifdef __x86_64__
	asm volatile("1: dec %0; jnz 1b" : "+r"(remaining) : : "cc");
#else
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(remaining) : : "cc");
#endif
}

#endif
