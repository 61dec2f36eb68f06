/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * How often each block and edge runs, and how often each instruction causes the event, as estimated
 * from the landings. Read backwards, the edges' shares are a Markov chain over what ran before.
 */
#ifndef PMUSKID_CORRECTION_COUNT_FLOW_H
#define PMUSKID_CORRECTION_COUNT_FLOW_H

#include "balance.h"

struct flow {
	const struct graph *graph;
	enum pmuskid_cause cause;
	struct skid_pmf pmf;
	struct flow_network network;
	GArray *live_nodes;    /* those of the passable blocks */
	GPtrArray *live_edges; /* the steps between those blocks */
	double density;	       /* events for each instruction, overall */
	bool has_time_skid;    /* the landings vary within blocks far more than @pmf explains */

	/* By node */
	double *landings;	   /* weighted by period */
	double *sample_counts;	   /* the same without their weights, for significance tests */
	double *event_probability; /* that one execution is an event */
	double *exposure; /* the probability that one execution is a landing, over @density */

	double *unknown_shares; /* by block: the part of its arrivals that no edge accounts for */
	double *edge_shares;	/* by edge: its part of the arrivals at its target */
};

/* A rough fit, which suffices for @density and @has_time_skid. */
struct flow *flow_begin(const struct graph *graph, const struct profile *profile,
			const struct skid_pmf *pmf);

/* Completes the fit, and returns @flow. */
struct flow *flow_finish(struct flow *flow);

void flow_free(struct flow *flow);

/*
 * Rescales @flow->event_probability so that tracing all landings back through @flow->pmf gives each
 * instruction a share that matches its execution rate, even if @flow->pmf is only roughly right.
 */
void flow_match_rates(struct flow *flow);

typedef struct flow owned_flow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_flow, flow_free)

#endif
