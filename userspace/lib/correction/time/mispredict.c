// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A mispredicted branch retires at once and leaves the pipeline empty. The head of the correct path
 * is then the oldest instruction for the CPU's refill time. A head's excess is the part of its stall
 * that its own latency does not explain. It is a refill only if both outcomes of the branch occur.
 */
#include <math.h>

#include "candidates.h"
#include "frequency.h"
#include "mispredict.h"

/* The refills of a branch must add this many cycles to each execution, as contention cannot. */
#define MIN_EXCESS_CYCLES (LATENCY_TOLERANCE - 1)

/* A successor's excess confirms another's if it is at least this fraction of it. */
#define MIN_BALANCE 0.25

/* What the heads after one branch show. */
struct branch_summary {
	double head_stall;
	double successor_frequency; /* of the successors that only this branch leads to */
	double max_excess;	    /* of the heads whose excess can only be a refill */
	double max_stall[2];	    /* the largest two */
};

/* The refill samples that an edge can explain. */
struct offer {
	float samples;
	float support; /* the weight against other branches' offers for the same head */
};

static double get_head_stall(const struct time_model *model, const struct block *block)
{
	return block->ran || block->first == block->last ?
		       model_get_stall(model, model_get_head(model, block)) :
		       0;
}

/* A short block can run without a sample, but hardly unless a block before it has one. */
static bool may_have_run(const struct block *block)
{
	for (const struct edge *edge = block->in; edge; edge = edge->next_in) {
		if (edge->from->ran)
			return true;
	}
	return block->ran;
}

/*
 * Whether no other block that may have run leads where @edge does. If the head's stall is only a few
 * refills, another path that ran as often would probably have no sample either.
 */
static bool is_sole_executed_edge(const struct time_model *model, const struct edge *edge)
{
	const bool is_sparse =
		get_head_stall(model, edge->to) < LATENCY_TOLERANCE * model->cpu.refill_cycles;

	for (const struct edge *other = edge->to->in; other; other = other->next_in) {
		if (other != edge && (is_sparse || may_have_run(other->from)))
			return false;
	}
	return !edge->to->open_in;
}

/* Of a head's block, from its own instructions or from its share of what leaves the branch. */
static double get_edge_frequency(const struct time_model *model, const struct edge *edge,
				 const struct branch_summary *branch)
{
	double own = model_get_block(model, edge->to)->frequency;
	double others = branch->successor_frequency - (block_get_sole_edge(edge->to) ? own : 0);
	double remainder = model_get_block(model, edge->from)->frequency - others;

	return MAX(own, remainder * get_head_stall(model, edge->to) / branch->head_stall);
}

static double get_excess(struct time_model *model, const struct edge *edge,
			 const struct branch_summary *branch)
{
	struct node *head = model_get_head(model, edge->to);
	double stall = get_head_stall(model, edge->to);

	if (!stall)
		return 0;
	return MAX(stall * (1 - model_get_state(model, head)->producer_fraction) -
			   model_get_cycles(model, head) * get_edge_frequency(model, edge, branch),
		   0);
}

/* A loop's head is the oldest once in each iteration, and the trip count is unknown. */
static bool is_excess_a_refill(struct time_model *model, const struct edge *edge)
{
	return !edge->closes_loop &&
	       model_has_fixed_latency(model, model_get_head(model, edge->to));
}

static struct branch_summary summarize_branch(struct time_model *model, const struct block *block)
{
	struct branch_summary branch = {};

	for_each_out(edge, block) {
		double stall = get_head_stall(model, edge->to);

		branch.head_stall += stall;
		branch.max_stall[1] = MAX(branch.max_stall[1], MIN(branch.max_stall[0], stall));
		branch.max_stall[0] = MAX(branch.max_stall[0], stall);
		if (block_get_sole_edge(edge->to) || edge->closes_loop)
			branch.successor_frequency += model_get_block(model, edge->to)->frequency;
	}
	if (branch.head_stall < SIGNIFICANT_SAMPLES)
		return branch;
	for_each_out(edge, block) {
		if (get_head_stall(model, edge->to) && is_excess_a_refill(model, edge))
			branch.max_excess =
				MAX(branch.max_excess, get_excess(model, edge, &branch));
	}
	return branch;
}

/* The ordinary stall of a head that other edges also lead to says nothing about @edge. */
static bool does_stall_show_edge(struct time_model *model, const struct edge *edge,
				 const struct branch_summary *branch)
{
	return edge->closes_loop || is_sole_executed_edge(model, edge) ||
	       get_excess(model, edge, branch) >= SIGNIFICANT_SAMPLES / 2.0;
}

/* Whether the samples show that a conditional branch is both taken and not taken. */
static bool has_both_outcomes(struct time_model *model, const struct block *block,
			      const struct branch_summary *branch, bool is_balanced)
{
	const struct edge *taken = NULL, *fall = NULL;

	for_each_out(edge, block)
		*(edge->kind == EDGE_FALL ? &fall : &taken) = edge;
	if (!taken || !fall)
		return false;
	if (is_balanced && does_stall_show_edge(model, taken, branch) &&
	    does_stall_show_edge(model, fall, branch))
		return true;
	/* The landing after an arm of one instruction is at the join, so it may run unobserved. */
	if (!taken->to->ran ||
	    (!fall->to->ran && (block_get_length(fall->to) > 1 || !block_get_sole_edge(taken->to))))
		return false;
	if (taken->closes_loop || is_sole_executed_edge(model, taken))
		return true;
	/* The branch may skip an arm that rejoins at its target. */
	for_each_out(edge, fall->to) {
		if (edge->to == taken->to && fall->to->flow != FLOW_COND)
			return true;
	}
	return false;
}

/* A store retires before it reaches the cache, and a fixed address that is often read stays there. */
static bool seldom_waits_for_cache(const struct node *node)
{
	return (node->insn.traits & (INSN_SIMPLE | INSN_LOCKED)) == INSN_SIMPLE &&
	       (!(node->insn.traits & INSN_LOAD) || insn_get_reference(&node->insn));
}

static void offer_refills(struct time_model *model, struct block *block, struct offer *offers)
{
	const struct branch_summary branch = summarize_branch(model, block);
	const bool is_balanced = branch.max_stall[1] >=
				 MAX(MIN_BALANCE * branch.max_stall[0], SIGNIFICANT_SAMPLES / 2.0);
	double support = get_supporting_samples(model, block) + 1;
	const double max_refill =
		model->cpu.refill_cycles * model_get_block(model, block)->frequency;
	double total = 0, frequency = 0, limit = INFINITY, confirmed_excess;

	if (branch.head_stall < SIGNIFICANT_SAMPLES ||
	    (block->flow == FLOW_COND && !has_both_outcomes(model, block, &branch, is_balanced)))
		return;

	/*
	 * A head that can miss the cache gets no more than the others show. If all of them can, only a
	 * stall on several sides suggests a refill, and only as much as the branch's frequency allows.
	 */
	confirmed_excess = branch.max_excess;
	if (confirmed_excess < SIGNIFICANT_SAMPLES / 2.0 && is_balanced)
		confirmed_excess = max_refill;
	/* Each misprediction also exposes the branch's own block, which must therefore have samples. */
	if (!is_balanced)
		limit = LATENCY_TOLERANCE * model->cpu.refill_cycles * support;
	for_each_out(edge, block) {
		double excess = MIN(get_excess(model, edge, &branch), limit);
		struct offer *offer = &offers[edge->index];

		/* Only the samples at both of its ends suggest that a guessed edge is ever taken. */
		if (!excess || (edge->kind == EDGE_GUESS && support <= SIGNIFICANT_SAMPLES))
			continue;
		if (is_excess_a_refill(model, edge))
			offer->samples = excess;
		else if (block_get_sole_edge(edge->to) &&
			 seldom_waits_for_cache(model_get_head(model, edge->to)))
			offer->samples = MIN(excess, MAX(confirmed_excess, max_refill));
		else if (branch.max_excess || block->flow != FLOW_COND ||
			 block_get_sole_edge(edge->to))
			offer->samples = MIN(excess, confirmed_excess);
		offer->support = support + (is_balanced && block->flow == FLOW_COND ?
						    model->cpu.refill_cycles * branch.max_stall[1] :
						    0);
		total += offer->samples;
		frequency += get_edge_frequency(model, edge, &branch);
	}
	if (total >= SIGNIFICANT_SAMPLES && total >= MIN_EXCESS_CYCLES * frequency)
		return;
	for_each_out(edge, block)
		offers[edge->index].samples = 0;
}

/* Divides the refill of @block's head among the branches that made an offer. */
static void accept_offers(struct time_model *model, const struct block *block,
			  const struct offer *offers)
{
	struct node *head = model_get_head(model, block);
	enum pmuskid_evidence evidence = PMUSKID_EVIDENCE_INFERRED;
	struct candidates branches = {};
	struct offer best = {};

	for_each_in(edge, block) {
		const struct offer *offer = &offers[edge->index];

		if (!offer->samples)
			continue;
		candidates_add(&branches, edge->from->last,
			       (double)offer->support * offer->samples);
		if (offer->support * offer->samples > best.support * best.samples)
			best = *offer;
	}
	if (!branches.count)
		return;
	if (!candidates_select(&branches))
		evidence = PMUSKID_EVIDENCE_NONE;
	else if (branches.count > 1)
		evidence = candidates_are_equivalent(&branches) ? PMUSKID_EVIDENCE_SPLIT :
								  PMUSKID_EVIDENCE_NONE;

	for (unsigned int i = 0; i < branches.count; i++) {
		double samples = (double)best.samples * branches.weights[i];

		model_add_transfer(model, model_edit_state(model, head), branches.nodes[i], samples,
				   evidence);
		if (evidence != PMUSKID_EVIDENCE_NONE)
			model_get_block(model, branches.nodes[i]->block)->misses +=
				samples / model->cpu.refill_cycles;
	}
}

/* An upper bound of the stall of the heads after @block, which reads none of their nodes. */
static double get_successor_stall(const struct time_model *model, const struct block *block)
{
	double stall = 0;

	for_each_out(edge, block)
		stall += model_get_block(model, edge->to)->stall;
	return stall;
}

void transfer_refills(struct time_model *model)
{
	huge_page_autofree struct offer *offers =
		huge_page_new0(struct offer, model->graph->nr_edges);
	const GPtrArray *blocks = model->graph->blocks;
	g_autofree bool *has_offer = g_new0(bool, blocks->len);

	for (guint i = 0; i < blocks->len; i++) {
		struct block *block = graph_get_block(model->graph, i);

		if (!block->ran || !block_needs_prediction(block) ||
		    get_successor_stall(model, block) < SIGNIFICANT_SAMPLES)
			continue;
		offer_refills(model, block, offers);
		for_each_out(edge, block) {
			if (offers[edge->index].samples)
				has_offer[edge->to->index] = true;
		}
	}
	for (guint i = 0; i < blocks->len; i++) {
		if (has_offer[i])
			accept_offers(model, blocks->pdata[i], offers);
	}
}
