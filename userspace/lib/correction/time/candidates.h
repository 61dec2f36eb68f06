/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The most probable of several instructions that could explain the same samples. */
#ifndef PMUSKID_CORRECTION_TIME_CANDIDATES_H
#define PMUSKID_CORRECTION_TIME_CANDIDATES_H

#include "model.h"

/* By descending weight. It starts zeroed. */
struct candidates {
	struct node *nodes[MAX_CANDIDATES];
	float weights[MAX_CANDIDATES];
	float total_weight; /* including that of candidates that are unknown or did not fit */
	unsigned int count;
};

/* A NULL @node stands for code that the graph lacks. */
void candidates_add(struct candidates *candidates, struct node *node, double weight);

/*
 * Keeps the fewest candidates that together have MIN_CONFIDENCE, and any that are nearly as
 * probable. Normalizes their weights to a sum of 1. Returns false if they do not have it.
 */
bool candidates_select(struct candidates *candidates);

/*
 * Whether the candidates are branches that can be assumed to cost the same on each execution, as
 * the returns of one call and the unrolled copies of an indirect branch do.
 */
bool candidates_are_equivalent(const struct candidates *candidates);

#endif
