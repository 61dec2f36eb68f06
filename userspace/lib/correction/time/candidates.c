// SPDX-License-Identifier: LGPL-2.1-or-later
/* A short list of weighted instructions. */
#include "candidates.h"

void candidates_add(struct candidates *candidates, struct node *node, double weight)
{
	unsigned int index = candidates->count;

	candidates->total_weight += weight;
	if (!node || weight <= 0 ||
	    (index == MAX_CANDIDATES && weight <= candidates->weights[--index]))
		return;
	candidates->count = index + 1;
	for (; index && candidates->weights[index - 1] < weight; index--) {
		candidates->nodes[index] = candidates->nodes[index - 1];
		candidates->weights[index] = candidates->weights[index - 1];
	}
	candidates->nodes[index] = node;
	candidates->weights[index] = weight;
}

bool candidates_select(struct candidates *candidates)
{
	const double required = MIN_CONFIDENCE * candidates->total_weight;
	unsigned int count = 0;
	double sum = 0;

	while (count < candidates->count &&
	       (sum < required || !count ||
		(count > 1 &&
		 candidates->weights[count] >= (1 - MIN_CONFIDENCE) * candidates->weights[0])))
		sum += candidates->weights[count++];
	candidates->count = count;
	for (unsigned int i = 0; i < count; i++)
		candidates->weights[i] /= sum;
	return count && sum >= required;
}

bool candidates_are_equivalent(const struct candidates *candidates)
{
	const struct block *first = candidates->nodes[0]->block;

	if (first->flow == FLOW_COND || !block_needs_prediction(first))
		return false;
	for (unsigned int i = 1; i < candidates->count; i++) {
		const struct block *block = candidates->nodes[i]->block;

		if (block->flow != first->flow ||
		    (block->flow != FLOW_RETURN && block->function != first->function))
			return false;
	}
	return true;
}
