/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The edges between functions whose targets no instruction encodes. */
#ifndef PMUSKID_CORRECTION_CFG_CALLS_H
#define PMUSKID_CORRECTION_CFG_CALLS_H

#include "graph.h"

/* Each uses the edges of the one before. The last two need to know which blocks ran. */
void link_plt_stubs(struct graph *graph, const GArray *export_tables);
void link_indirect_calls(struct graph *graph);
void link_returns(struct graph *graph);

#endif
