/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Call chains as evidence of which calls ran, and of where they led. */
#ifndef PMUSKID_CORRECTION_TIME_CALLERS_H
#define PMUSKID_CORRECTION_TIME_CALLERS_H

#include "correction/cfg/graph.h"

/* The return addresses of sampled functions. It starts zeroed. */
struct caller_set {
	GHashTable *calls;     /* NULL while it is empty */
	uint64_t recent[1024]; /* a direct-mapped cache of what was added */
};

void caller_set_add(struct caller_set *callers, struct perfdata *data,
		    const struct perfdata_sample *sample);

/* Marks the calls in decoded code as observed, sets the callees' unwound_calls, and empties @callers. */
void caller_set_flush(struct caller_set *callers, struct graph *graph);

/* Whether @sample has a copy of the user stack, and landed on the first instruction of a function. */
bool is_unwindable_entry(const struct perfdata_sample *sample);

/* For such a sample, the call or PLT jump that ran just before it; NULL after another tail call. */
struct node *find_entering_branch(struct graph *graph, struct perfdata *data,
				  const struct perfdata_sample *sample);

#endif
