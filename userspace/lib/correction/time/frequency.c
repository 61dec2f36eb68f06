// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * An instruction of fixed latency is the oldest for at most that latency on each execution, so its
 * stall bounds the frequency of its block from below. Flow conservation extends the bounds to the
 * blocks that retire without ever being the oldest.
 */
#include "frequency.h"

static void apply_stall_bound(struct time_model *model, struct node *node)
{
	const double stall = model_get_stall(model, node);
	struct block_state *block = model_get_block(model, node->block);
	double cycles;

	/* A head also waits for instruction fetch, and a store for the store queue. */
	if (!stall || node <= model_get_head(model, node->block) ||
	    (node->insn.traits & (INSN_LOAD | INSN_STORE)) == INSN_STORE ||
	    !model_has_fixed_latency(model, node))
		return;
	cycles = model_get_cycles(model, node);
	/* Store forwarding and taken branches often cost more than their typical latency. */
	if (node_accesses_memory(node) || !node_is_sequential(node))
		cycles *= LATENCY_TOLERANCE;
	block->frequency =
		MAX(block->frequency,
		    stall * (1 - model_get_state(model, node)->producer_fraction) / cycles);
}

static bool is_local_edge(const struct edge *edge)
{
	return edge->kind != EDGE_CALL && edge->kind != EDGE_RETURN && edge->from != edge->to &&
	       edge->from->function == edge->to->function;
}

static bool has_other_local_edge(const struct edge *edge)
{
	for (const struct edge *other = edge->to->in; other; other = other->next_in) {
		if (other != edge && other->kind != EDGE_RETURN)
			return true;
	}
	return block_is_entry(edge->to);
}

/* Whether every execution of the source of @edge is taken to continue along it. */
static bool is_only_executed_exit(const struct edge *edge)
{
	if (edge->from->flow != FLOW_COND)
		return edge->kind != EDGE_TABLE;
	for_each_out(other, edge->from) {
		if (other != edge && other->to->ran)
			return false;
	}
	return true;
}

/* A block runs at least as often as the neighbours that have no other way in, or no other way out. */
static void conserve_flow(struct time_model *model, const struct block *block)
{
	struct block_state *state = model_get_block(model, block);
	float inflow = 0, outflow = 0;

	if (!block->ran)
		return;
	for (const struct edge *edge = block->in; edge; edge = edge->next_in) {
		if (is_local_edge(edge) && is_only_executed_exit(edge))
			inflow += model_get_block(model, edge->from)->frequency;
	}
	for (const struct edge *edge = block->out; edge && block->flow != FLOW_RETURN;
	     edge = edge->next_out) {
		if (is_local_edge(edge) && !has_other_local_edge(edge))
			outflow += model_get_block(model, edge->to)->frequency;
	}
	state->frequency = MAX(state->frequency, MAX(inflow, outflow));
}

/* Flow is conserved within a function, so all passes over it find its blocks in the CPU cache. */
void estimate_frequencies(struct time_model *model)
{
	for_each_pointer(const struct function, function, model->graph->functions) {
		for_each_item(block, function->blocks, function->nr_blocks) {
			if (!model_get_block(model, block)->samples)
				continue;
			for (struct node *node = block->first; node <= block->last; node++)
				apply_stall_bound(model, node);
		}
		for_each_item(block, function->blocks, function->nr_blocks)
			conserve_flow(model, block);
		for (uint32_t i = function->nr_blocks; i--;)
			conserve_flow(model, &function->blocks[i]);
	}
}

double get_supporting_samples(const struct time_model *model, struct block *block)
{
	const struct block *return_site =
		block_ends_in_call(block) ? block_get_adjacent(block) : NULL;
	const struct block_state *state = model_get_block(model, block);

	return MAX(MAX(state->samples, state->frequency),
		   return_site ? model_get_block(model, return_site)->samples : 0);
}
