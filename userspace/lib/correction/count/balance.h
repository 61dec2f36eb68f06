/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Fits execution rates to the landings, under flow conservation: what enters a block leaves it, and
 * a call returns as often as it is made. A block's landings are modelled as Poisson, with a mean of
 * its rate times its exposure.
 */
#ifndef PMUSKID_CORRECTION_COUNT_BALANCE_H
#define PMUSKID_CORRECTION_COUNT_BALANCE_H

#include "correction/profile.h"

/* The derivative of the log-likelihood by the rate of a path is @gain - @cost. */
struct gradient {
	double gain; /* landings / rate, summed over the path's blocks */
	double cost; /* exposure, likewise */
};

struct block_flow {
	/* Inputs */
	double landings;
	double exposure;

	/* Outputs */
	double rate;
	double source_rate; /* arrivals from outside the passable blocks */
	double sink_rate;   /* departures to outside them, and returns */

	uint32_t postorder; /* from 1 */

	/* Means over the paths through the block: before it, in it, in its callee and after it */
	struct gradient before, own, callee, after;
};

/* Both arrays have an element for every block or edge of the graph. */
struct flow_network {
	GPtrArray *blocks; /* those that are passable */
	struct block_flow *block_flows;
	double *edge_rates;
	double max_rate; /* the most landings on any one instruction */
};

/* Sets starting rates from the inputs. */
void balance_init(struct flow_network *network);

/* Moves the rates one step towards the maximum of the likelihood. */
void balance_step(struct flow_network *network);

/* Sets the rates of return edges, which the fit replaces by the edges over calls. */
void balance_returns(struct flow_network *network);

#endif
