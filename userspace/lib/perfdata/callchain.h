/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A sample's stack: the kernel's call chain, followed by its user stack unwound with DWARF. */
#ifndef PMUSKID_PERFDATA_CALLCHAIN_H
#define PMUSKID_PERFDATA_CALLCHAIN_H

#include "perfdata.h"

#define MAX_CALLCHAIN_DEPTH 1024

/* The next entry of a call chain is a cookie, and a later record has the user part. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct stack_frame {
	uint64_t ip; /* at run time */
	struct location location;
};

/* The leaf comes first. A caller is given by its return address. */
struct callchain {
	size_t count;
	bool has_every_caller; /* otherwise its user part comes from frame pointers */
	struct stack_frame frames[MAX_CALLCHAIN_DEPTH];
};

/* The leaf is where the interrupt landed, or the sample's IP if there is no chain. */
void callchain_read(struct perfdata *data, const struct perfdata_sample *sample,
		    struct callchain *chain);

/* The same, but unwinding, which is slow, stops once @chain has @max_count frames. */
void callchain_read_innermost(struct perfdata *data, const struct perfdata_sample *sample,
			      size_t max_count, struct callchain *chain);

/*
 * Makes @target, an instruction that ran shortly before the landing, the leaf of @chain. Frames are
 * removed or added if a call or a return lies between the two.
 */
void callchain_move_leaf(struct callchain *chain, struct stack_frame target);

/* The size field of PERF_SAMPLE_STACK_USER, or NULL if @sample has no user stack to unwind. */
const uint64_t *sample_find_user_stack(const struct perfdata *data,
				       const struct perfdata_sample *sample);

/* The value of the IP among the user registers of a sample that has a user stack */
const uint64_t *sample_find_user_ip(const struct perfdata *data,
				    const struct perfdata_sample *sample);

#endif
