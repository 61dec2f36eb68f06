// SPDX-License-Identifier: LGPL-2.1-or-later
/* The per-instruction state of the time model, and its latencies. */
#include "model.h"

/* These are within a factor of LATENCY_TOLERANCE of those of current cores. */
#define LOAD_CYCLES 5
const double class_cycles[] = {
	[LATENCY_SIMPLE] = 1, [LATENCY_SHORT] = 2,   [LATENCY_MULTIPLY] = 3,
	[LATENCY_FLOAT] = 4,  [LATENCY_DIVIDE] = 12, [LATENCY_OTHER] = 40,
};

void model_add_stall(struct time_model *model, struct node *node, double samples)
{
	float *stall = &model->stalls[node->index];
	const bool was_significant = *stall >= SIGNIFICANT_SAMPLES;

	*stall += samples;
	model_get_block(model, node->block)->stall += samples;
	if (!was_significant && *stall >= SIGNIFICANT_SAMPLES)
		g_ptr_array_add(model->significant_nodes, node);
}

struct node_state *model_edit_state(struct time_model *model, struct node *node)
{
	uint32_t *index = &model->state_indexes[node->index];

	if (!*index) {
		*index = model->state_count++;
		model->states[*index] = (struct node_state){ .node = node };
	}
	return &model->states[*index];
}

const struct insn_timing *model_decode_timing(struct time_model *model, struct node *node)
{
	const uint16_t id = graph_get_encoding_id(model->graph, node);
	struct insn_timing *timing = id ? NULL : g_hash_table_lookup(model->timings, node);
	uint8_t cached_code[LOOKUP_READ_SIZE];
	size_t size;

	if (timing)
		return timing;
	/* Reading the file would map its pages again. */
	insn_cache_get_code(model->graph->sweep.insn_cache, id, cached_code);
	timing = graph_alloc(model->graph, sizeof(*timing));
	*timing = decode_timing(
		node, id ? cached_code :
			   dso_get_code(node->block->function->dso, node->insn.address, &size));
	if (id)
		model->graph->timings[id] = timing;
	else
		g_hash_table_insert(model->timings, node, timing);
	return timing;
}

static enum latency_class get_latency_class(struct time_model *model, struct node *node)
{
	if (node->insn.traits & INSN_SIMPLE)
		return LATENCY_SIMPLE;
	return model_get_timing(model, node)->latency_class;
}

double model_get_cycles(struct time_model *model, struct node *node)
{
	return class_cycles[get_latency_class(model, node)] +
	       (node->insn.traits & INSN_LOAD ? LOAD_CYCLES : 0);
}

bool model_has_fixed_latency(struct time_model *model, struct node *node)
{
	return node->insn.flow != FLOW_INDIRECT_JUMP && node->insn.flow != FLOW_INDIRECT_CALL &&
	       !node_may_miss(node, node->block->function) &&
	       get_latency_class(model, node) < LATENCY_DIVIDE;
}

/* No sample lands between fused instructions, so the first of them has almost no stall. */
struct node *model_get_head(const struct time_model *model, const struct block *block)
{
	struct node *first = block->first;

	if (first == block->last || node_accesses_memory(first) ||
	    model_get_stall(model, first) * SIGNIFICANT_SAMPLES > model_get_stall(model, first + 1))
		return first;
	if (first[1].insn.flow == FLOW_COND ||
	    ((first[0].insn.traits | first[1].insn.traits) & INSN_NOP))
		return first + 1;
	return first;
}

void model_add_transfer(struct time_model *model, struct node_state *state, struct node *cause,
			double samples, enum pmuskid_evidence evidence)
{
	struct transfer *transfer;

	if (samples <= 0)
		return;
	transfer = graph_alloc(model->graph, sizeof(*transfer));
	*transfer = (struct transfer){ cause, state->transfers, samples, evidence };
	state->transfers = transfer;
	state->transferred += samples;
}
