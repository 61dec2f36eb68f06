/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A trace summed by block, function and call as its records arrive, in memory proportional to the
 * code that has run. A block runs from the target of one taken branch to the next taken branch.
 */
#ifndef PMUSKID_STEP_TRACE_PROFILE_H
#define PMUSKID_STEP_TRACE_PROFILE_H

#include "step_cost.h"

/* The cost of stepping is already subtracted, so noise can make a sum negative. */
struct trace_sums {
	uint64_t instructions;
	double ticks;
	double counts[PMUSKID_TRACE_MAX_EVENTS];
};

struct trace_function {
	struct dso *dso;
	struct symbol *symbol; /* NULL for all of the DSO's code that has no symbol */
	char *name;	       /* unique within @dso; set by trace_profile_finish() */
	char *signature;       /* likewise, but with the parameter types even if @name needs none */
	uint64_t call_count;
	uint64_t timed_count; /* the sum over its blocks */
	struct trace_sums self;
};

struct trace_call {
	struct trace_function *callee;
	uint64_t address; /* in the callee's DSO */
	uint64_t count;
	struct trace_sums inclusive;
};

/* How control leaves a block */
enum block_exit {
	EXIT_JUMP,
	EXIT_CALL,
	EXIT_RETURN,
	EXIT_DIVERSION,
};

/* Code that is rewritten with other instruction boundaries becomes another block. */
struct trace_block {
	struct code_location location;
	uint64_t size;
	unsigned int instruction_count;
	enum block_exit exit; /* if its last instruction is a taken branch */
	bool is_truncated;    /* some of its instructions could not be read or decoded */
	struct trace_function *function;
	GPtrArray *calls; /* made by its last instruction; may be NULL */

	uint64_t count;
	uint64_t timed_count; /* executions with no kernel entry other than the debug trap */
	uint64_t interrupt_count;
	struct trace_sums sums; /* an untimed execution adds the mean ticks of the earlier ones */
	uint8_t lengths[];	/* of its instructions */
};

struct trace_thread_totals {
	pid_t pid;
	pid_t tid;
	uint64_t instructions;
};

struct trace_totals {
	uint64_t branches;
	uint64_t syscalls;
	uint64_t interrupts;
	uint64_t diversions;
	uint64_t steps;
	uint64_t unexplained;
	uint64_t undecoded; /* executions of truncated blocks */
	uint64_t generated; /* executions of blocks that are writable or in no file */
	struct trace_sums sums;
};

struct trace_profile {
	const struct step_cost *cost;
	const struct record_consumer *log; /* gets each record too, unless NULL */
	GPtrArray *blocks;
	GPtrArray *functions;
	GArray *threads; /* struct trace_thread_totals, for each thread that has a record */
	struct trace_totals totals;
	struct trace_index *index;
};

void trace_profile_init(struct trace_profile *profile, const struct step_cost *cost,
			const struct record_consumer *log);
void trace_profile_clear(struct trace_profile *profile);

/* The operations of a struct record_consumer whose context is the profile. */
int trace_profile_add(struct traced_thread *thread, const struct pmuskid_stretch *record,
		      void *context);
void trace_profile_end_thread(struct traced_thread *thread, void *context);

/* Names the functions, and sorts blocks and functions by descending instruction count. */
void trace_profile_finish(struct trace_profile *profile);

static inline int64_t round_trace_sum(double sum)
{
	return (int64_t)(MAX(sum, 0) + 0.5);
}

/* As format_location(), with the unique name of the function. */
static inline char *format_block_label(const struct trace_block *block)
{
	return format_location(&block->location, block->function->name);
}

#endif
