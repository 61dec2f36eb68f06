/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns the decoded functions into a graph of blocks and edges. */
#ifndef PMUSKID_CORRECTION_CFG_LINK_H
#define PMUSKID_CORRECTION_CFG_LINK_H

#include "graph.h"

/*
 * Call this once; a function that is decoded afterwards has nodes without blocks. It decodes the
 * callees whose returns were observed, or with @all_callees every callee.
 */
void graph_link(struct graph *graph, bool all_callees);

#endif
