// SPDX-License-Identifier: LGPL-2.1-or-later
/* Walks backwards along the most sampled path, following register dependences. */
#include <math.h>

#include "dependence.h"

/* How many instructions are searched for a producer, and for the start of a loop iteration. */
#define MAX_PRODUCER_DISTANCE 16
#define MAX_LOOP_LENGTH 128

/* The instruction of the same function that most likely ran before @node, or NULL. */
static struct node *get_likely_predecessor(const struct time_model *model, struct node *node)
{
	const struct edge *best = NULL;
	double best_score = -1;

	if (node != node->block->first)
		return node - 1;
	for_each_in(edge, node->block) {
		double score = model_get_block(model, edge->from)->samples + edge->closes_loop;

		if (edge->kind > EDGE_JUMP && edge->kind != EDGE_TABLE)
			return NULL;
		if (score + edge->from->ran / 2.0 > best_score) {
			best_score = score + edge->from->ran / 2.0;
			best = edge;
		}
	}
	return best ? best->from->last : NULL;
}

/* Whether @node is in a loop in which no other instruction writes @registers. */
static bool loop_preserves_registers(struct time_model *model, struct node *node,
				     uint64_t registers)
{
	struct node *earlier = node;

	for (int i = 0; i < MAX_LOOP_LENGTH; i++) {
		earlier = get_likely_predecessor(model, earlier);
		if (!earlier || earlier == node)
			return earlier;
		if (model_get_timing(model, earlier)->outputs & registers)
			return false;
	}
	return false;
}

/* If the CPU's handoff is unknown, the most that it can be: all but a cycle of a multiply. */
static double get_handoff_cycles(struct time_model *model, struct node *node)
{
	const double *cycles = model->cpu.handoff_cycles;

	switch (model_get_timing(model, node)->latency_class) {
	case LATENCY_MULTIPLY:
		return isnan(cycles[HANDOFF_MULTIPLY]) ? 2 : cycles[HANDOFF_MULTIPLY];
	case LATENCY_FLOAT:
		return fmax(cycles[HANDOFF_FLOAT], 0);
	case LATENCY_DIVIDE:
		return fmax(cycles[HANDOFF_DIVIDE], 0);
	default:
		return 0;
	}
}

/* The cycles for which @node is the oldest on a critical path, if its loads were issued early. */
static double get_own_cycles(struct time_model *model, struct node *node)
{
	return MAX(class_cycles[model_get_timing(model, node)->latency_class] -
			   get_handoff_cycles(model, node),
		   1);
}

/* The samples of @consumer's stall that are @producer's latency. */
static double get_handoff_samples(struct time_model *model, struct node *producer,
				  struct node *consumer)
{
	const struct insn_timing *timing = model_get_timing(model, producer);
	const uint64_t accumulator = timing->inputs & timing->outputs & ~REGISTER_FLAGS;
	double handoff = get_handoff_cycles(model, producer);
	double samples = model_get_stall(model, consumer) * handoff /
			 (handoff + get_own_cycles(model, consumer));
	/* A producer that is on the critical path also has a stall of its own. */
	double limit = LATENCY_TOLERANCE * handoff * model_get_stall(model, producer) /
		       get_own_cycles(model, producer);

	/* Unless it depends on itself, and so runs beside a consumer that is off that path. */
	if (samples > limit && accumulator && model_has_fixed_latency(model, consumer) &&
	    loop_preserves_registers(model, producer, accumulator))
		return samples;
	return MIN(samples, limit);
}

static void offer_producer(struct time_model *model, struct node_state *state,
			   struct node *producer)
{
	double fraction = get_handoff_samples(model, producer, state->node) /
			  model_get_stall(model, state->node);

	if (fraction > state->producer_fraction) {
		state->producer = producer;
		state->producer_fraction = fraction;
	}
}

/* Only the first consumer of a result waits for it. */
static void find_producer(struct time_model *model, struct node *consumer)
{
	uint64_t pending = model_get_timing(model, consumer)->inputs, consumed = 0;
	struct node *node = consumer;

	for (int i = 0; pending && i < MAX_PRODUCER_DISTANCE; i++) {
		const struct insn_timing *timing;

		node = get_likely_predecessor(model, node);
		if (!node || node == consumer)
			return;
		timing = model_get_timing(model, node);
		if (timing->is_register_move && (timing->outputs & pending)) {
			pending = (pending & ~timing->outputs) | timing->inputs;
			continue;
		}
		if (timing->outputs & pending && !(timing->outputs & consumed) &&
		    get_handoff_cycles(model, node))
			offer_producer(model, model_edit_state(model, consumer), node);
		pending &= ~timing->outputs;
		consumed = (consumed & ~timing->outputs) |
			   (timing->is_register_move ? 0 : timing->inputs);
	}
}

/* A consumer has a state only if it had an offer, which a larger stall may now make acceptable. */
void find_producers(struct time_model *model)
{
	const GPtrArray *nodes = model->significant_nodes;

	for_each_item(state, model->states + 1, model->state_count - 1) {
		if (!state->producer)
			find_producer(model, state->node);
	}
	while (model->searched_node_count < nodes->len)
		find_producer(model, nodes->pdata[model->searched_node_count++]);
}

/* Whether @node accesses the same cache line on each iteration of its loop. */
static bool has_invariant_address(struct time_model *model, struct node *node)
{
	const struct insn_timing *timing = model_get_timing(model, node);

	if (!node_may_miss(node, node->block->function))
		return true;
	return timing->has_registers && !(timing->outputs & timing->address_inputs) &&
	       (!timing->address_inputs ||
		loop_preserves_registers(model, node, timing->address_inputs));
}

static bool is_plain_store(const struct node *node)
{
	return (node->insn.traits & (INSN_LOAD | INSN_STORE | INSN_SIMPLE)) ==
	       (INSN_STORE | INSN_SIMPLE);
}

/*
 * An access that stays in the cache stalls only behind another access: a locked one, or a store
 * that misses. A store retires before it reaches the cache, so its miss stalls whichever later store
 * finds the store queue full. The missing store finds it full about as often as the others.
 */
static struct node *find_blocking_access(struct time_model *model, struct node *stalled)
{
	const double stall = model_get_stall(model, stalled);
	struct node *node = stalled;

	if (!node_accesses_memory(node) || !(node->insn.traits & INSN_SIMPLE) ||
	    !has_invariant_address(model, node))
		return NULL;
	for (int i = 0; i < MAX_PRODUCER_DISTANCE; i++) {
		node = get_likely_predecessor(model, node);
		if (!node || node == stalled)
			break;
		if (node->insn.traits & INSN_LOCKED &&
		    model_get_stall(model, node) * LATENCY_TOLERANCE >= stall)
			return node;
		if (is_plain_store(stalled) && is_plain_store(node) &&
		    model_get_stall(model, node) * SIGNIFICANT_SAMPLES >= stall &&
		    !has_invariant_address(model, node))
			return node;
	}
	return NULL;
}

static void transfer_to_producer(struct time_model *model, struct node_state *state)
{
	const double stall = model_get_stall(model, state->node);
	double samples = (stall - state->transferred) * state->producer_fraction;

	if (!isnan(model->cpu.handoff_cycles[HANDOFF_MULTIPLY])) {
		model_add_transfer(model, state, state->producer, samples,
				   PMUSKID_EVIDENCE_DEPENDENCE);
	} else if (stall > model_get_stall(model, state->producer)) {
		/* Without a handoff the consumer would have the smaller stall. */
		model_add_transfer(model, state, state->producer, samples / 2,
				   PMUSKID_EVIDENCE_NONE);
		model_add_transfer(model, state, state->node, samples / 2, PMUSKID_EVIDENCE_NONE);
	}
}

void transfer_dependent_stalls(struct time_model *model)
{
	for_each_item(state, model->states, model->state_count) {
		if (state->producer)
			transfer_to_producer(model, state);
	}
	for_each_pointer(struct node, node, model->significant_nodes) {
		double excess = model_get_stall(model, node) -
				model_get_state(model, node)->transferred -
				model_get_block(model, node->block)->frequency;
		struct node *access =
			excess >= SIGNIFICANT_SAMPLES ? find_blocking_access(model, node) : NULL;

		if (access)
			model_add_transfer(model, model_edit_state(model, node), access, excess,
					   PMUSKID_EVIDENCE_DEPENDENCE);
	}
}
