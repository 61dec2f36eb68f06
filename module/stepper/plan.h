/* SPDX-License-Identifier: GPL-2.0-only */
/* Choosing between a single step and a step to the next taken branch, by decoding the user code. */
#ifndef PMUSKID_STEPPER_PLAN_H
#define PMUSKID_STEPPER_PLAN_H

#include <linux/ptrace.h>

#include <linux/pmuskid_step.h>
#include <shared/x86_run.h>

struct pmuskid_run_cache;

struct pmuskid_step_plan {
	/* Set by the session before pmuskid_stepper_attach() */
	bool counts_branches;	  /* as for x86_run_fits() */
	bool needs_branch_source; /* the trap must identify the branch that was taken */
	bool has_cond_count;	  /* the session counts the conditional branches of each step */
	bool has_event_count; /* it can pass pmuskid_plan_count_to_trap() a count for this step */

	enum pmuskid_btf btf;

	/* The current step, or the last one */
	const struct x86_run *run;
	unsigned long start;
	bool uses_btf;

	struct x86_run single_step_run;
	unsigned long single_step_until; /* no run that starts before this address can use BTF */
	struct pmuskid_run_cache *cache; /* without one, every step is a single step */
};

void pmuskid_plan_init(struct pmuskid_step_plan *plan);

/*
 * Returns a cache of @size bytes to kvfree(), or NULL. Plans with the same needs_branch_source and
 * has_cond_count may share it, if their steps do not overlap.
 */
struct pmuskid_run_cache *pmuskid_run_cache_create(size_t size, int node);

/* Sets run, start and uses_btf for a step of at most @budget events; 0 means one instruction. */
void pmuskid_plan_step(struct pmuskid_step_plan *plan, struct pt_regs *regs, u64 budget);

/*
 * The rest describes the step that has just ended, from its decoded code.
 *
 * The number of events in the first @size bytes of the run.
 */
unsigned int pmuskid_plan_count_events(const struct pmuskid_step_plan *plan,
				       enum pmuskid_exact_event event, unsigned long size);

/* Whether several branches of the run may have the same target. */
bool pmuskid_plan_is_ambiguous(const struct pmuskid_step_plan *plan);

/*
 * The number of events up to the trap at @ip. Of several branches that lead there, it takes the last
 * one that needs no more than @counted_events, or else the first.
 */
unsigned int pmuskid_plan_count_to_trap(const struct pmuskid_step_plan *plan,
					enum pmuskid_exact_event event, unsigned long ip,
					u64 counted_events);

/* The address of the instruction that causes the run's event number @index, from 0. */
unsigned long pmuskid_plan_find_event(const struct pmuskid_step_plan *plan,
				      enum pmuskid_exact_event event, unsigned int index);

#endif
