/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Partial functions. Most functions in the profile of a large program have a sample or two, and a
 * time sample needs only its own block and that block's predecessors. An excerpt has those blocks,
 * and the instructions that enter and leave the function.
 */
#ifndef PMUSKID_CORRECTION_CFG_EXCERPT_H
#define PMUSKID_CORRECTION_CFG_EXCERPT_H

#include "graph.h"

/*
 * Returns the function around @location, or NULL. If it is not yet decoded, it becomes an excerpt
 * for the @landing_count addresses at @landings.
 */
struct function *graph_get_excerpt(struct graph *graph, struct location location,
				   const uint64_t *landings, size_t landing_count);

#endif
