/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The state of the model for time and cycle samples. docs/correction.md derives it.
 *
 * An instruction's stall is the samples taken while it was the oldest unretired instruction. A
 * block's frequency is the samples that one cycle of each of its executions amounts to, so that
 *
 *	stall = frequency * cycles + mispredictions * refill cycles.
 *
 * The part of a stall that an instruction cannot have caused is transferred to its cause.
 */
#ifndef PMUSKID_CORRECTION_TIME_MODEL_H
#define PMUSKID_CORRECTION_TIME_MODEL_H

#include "correction/profile.h"
#include "landing/model.h"
#include "timing.h"

/* Nothing is inferred from fewer samples than this. */
#define SIGNIFICANT_SAMPLES 8

/* Contention makes an instruction of fixed latency take up to this multiple of that latency. */
#define LATENCY_TOLERANCE 2

/* A candidate is chosen if it has this posterior probability. */
#define MIN_CONFIDENCE 0.8

/* With PMUSKID_EVIDENCE_NONE, the @samples are ambiguous and @cause is one of the candidates. */
struct transfer {
	struct node *cause;
	struct transfer *next;
	double samples;
	enum pmuskid_evidence evidence;
};

/* What only the instructions whose stall may be transferred have. */
struct node_state {
	struct node *node;
	struct transfer *transfers;
	struct node *producer;	 /* whose latency is part of the stall, or NULL */
	float producer_fraction; /* of the stall */
	float transferred;	 /* the sum of @transfers */
	float exposed_misses;	 /* mispredictions shortly before it, in units of frequency */
	float exposed_stall;	 /* the part of the stall that those explain */
};

struct block_state {
	float samples;	 /* the stalls of its instructions, apart from those resolved at joins */
	float stall;	 /* all of them */
	float frequency; /* a lower bound */
	float misses;	 /* of its last instruction, in units of frequency */
};

struct time_model {
	struct graph *graph;
	const struct profile *profile;
	struct landing_model cpu;
	float *stalls;		      /* by node index */
	GPtrArray *significant_nodes; /* whose stall is at least SIGNIFICANT_SAMPLES */
	guint searched_node_count;    /* of those, for find_producers() */
	struct node_state *states;    /* in order of creation; the first stays zero */
	uint32_t state_count;
	uint32_t *state_indexes;    /* by node index; 0 until the state is first changed */
	GHashTable *timings;	    /* by node, for those without an encoding id */
	struct block_state *blocks; /* by block index */
};

void model_add_stall(struct time_model *model, struct node *node, double samples);

/* The state of @node, which is created on the first call. */
struct node_state *model_edit_state(struct time_model *model, struct node *node);

/* The slow path of model_get_timing(). */
const struct insn_timing *model_decode_timing(struct time_model *model, struct node *node);

static inline const struct insn_timing *model_get_timing(struct time_model *model,
							 struct node *node)
{
	return model->graph->timings[graph_get_encoding_id(model->graph, node)] ?:
		       model_decode_timing(model, node);
}

static inline const struct node_state *model_get_state(const struct time_model *model,
						       const struct node *node)
{
	return &model->states[model->state_indexes[node->index]];
}

static inline double model_get_stall(const struct time_model *model, const struct node *node)
{
	return model->stalls[node->index];
}

static inline double model_get_landings(const struct time_model *model, const struct node *node)
{
	const struct profile_entry *entry = model->profile->entry_by_node[node->index];

	return entry ? (double)entry->raw : 0;
}

static inline struct block_state *model_get_block(const struct time_model *model,
						  const struct block *block)
{
	return &model->blocks[block->index];
}

extern const double class_cycles[]; /* by enum latency_class */

/* The typical latency of @node if its loads hit the first-level cache. */
double model_get_cycles(struct time_model *model, struct node *node);

/* Whether @node cannot take much longer than that, once it is fetched and its inputs are ready. */
bool model_has_fixed_latency(struct time_model *model, struct node *node);

/* The instruction of @block that waits for a pipeline refill: the first, or a fused pair's last. */
struct node *model_get_head(const struct time_model *model, const struct block *block);

void model_add_transfer(struct time_model *model, struct node_state *state, struct node *cause,
			double samples, enum pmuskid_evidence evidence);

/* Whether the CPU has to predict where @block's last instruction leads. */
static inline bool block_needs_prediction(const struct block *block)
{
	return block->flow == FLOW_COND || block->flow == FLOW_INDIRECT_JUMP ||
	       block->flow == FLOW_INDIRECT_CALL || block->flow == FLOW_RETURN;
}

#endif
