// SPDX-License-Identifier: LGPL-2.1-or-later
/* An interrupt normally lands after the oldest instruction. This file has the exceptions too. */
#include <math.h>

#include "frequency.h"
#include "oldest.h"

/* The prior frequency of a block that ran, in samples. */
#define PRIOR_FREQUENCY 0.5

/* The prior odds that a block ran although no sample shows it. */
#define UNOBSERVED_ODDS 0.05

/* The prior odds that a loop is entered rather than repeated. */
#define LOOP_ENTRY_ODDS 0.02

/*
 * A compiler puts the predecessor that it expects just before a join, and unlikely code after the
 * rest of the function. These scale UNOBSERVED_ODDS for a block that reaches the join by a jump.
 */
#define FORWARD_JUMP_ODDS 0.3
#define BACKWARD_JUMP_ODDS 0.1

/* The likelihood of a stall that is longer than an instruction can cause. */
#define IMPLAUSIBLE_ODDS 0.01

#define MAX_DIVIDE_CYCLES 40
#define MAX_MISS_CYCLES 400

/* At least this fraction of a faulting access's samples lands after it, during the TLB refill. */
#define FAULT_TAIL_FRACTION 0.05

static double get_next_landings(const struct time_model *model, const struct node *node)
{
	const struct function *function = node->block->function;

	return node + 1 < function->nodes + function->nr_nodes ?
		       model_get_landings(model, node + 1) :
		       0;
}

/*
 * An interrupt that is pending when the kernel returns from a fault lands on the faulting access.
 * Call chains of kernel samples name that access. Without them, the evidence is that the thread was
 * in the kernel just before these samples.
 */
static bool is_faulting_access(const struct time_model *model, const struct profile_entry *entry)
{
	const struct node *node = entry->node;
	const struct node *previous = node != node->block->first ? node - 1 : NULL;
	const double landings = (double)entry->raw;

	if (!node_accesses_memory(node) || node->block->function->dso->kind != DSO_FILE ||
	    (node != node->block->function->nodes && node[-1].insn.flow == FLOW_SYSCALL))
		return false;
	if (entry->details->kernel_entry_count >= MAX(SIGNIFICANT_SAMPLES, entry->raw))
		return true;
	/* After another faulting access, these landings are that one's tail. */
	if (previous && node_accesses_memory(previous) &&
	    model_get_landings(model, previous) > LATENCY_TOLERANCE * landings)
		return false;
	return entry->after_kernel_count >= MAX(SIGNIFICANT_SAMPLES, entry->raw / 3) &&
	       get_next_landings(model, node) >= FAULT_TAIL_FRACTION * landings &&
	       get_next_landings(model, node) <= LATENCY_TOLERANCE * landings;
}

static bool is_fused_divide(struct time_model *model, struct node *node)
{
	enum landing_rule rule = model->cpu.divide_lands_on_itself;

	if (!(node->insn.traits & INSN_DIVIDE) || node == node->block->first ||
	    rule == LANDING_NO || !model_get_timing(model, node)->is_integer_divide ||
	    !model_get_timing(model, node - 1)->extends_dividend)
		return false;
	/* A one-cycle instruction does not take longer than the divide that depends on it. */
	return rule == LANDING_YES ||
	       model_get_landings(model, node) > get_next_landings(model, node);
}

/* @node, or the compare that is fused with it and can miss the cache. */
static struct node *resolve_fused_compare(struct time_model *model, struct node *node,
					  double landings)
{
	enum landing_rule rule = model->cpu.compare_lands_after_jump;

	if (node->insn.flow != FLOW_COND || node == node->block->first || rule == LANDING_NO ||
	    (node[-1].insn.traits & (INSN_LOAD | INSN_STORE)) != INSN_LOAD ||
	    !model_get_timing(model, node - 1)->is_fusible_compare)
		return node;
	/* No CPU fuses every form, and a landing between the two shows that this one is not. */
	if (model_get_landings(model, node))
		return node;
	return rule == LANDING_YES || landings >= SIGNIFICANT_SAMPLES ? node - 1 : node;
}

struct node *find_oldest(struct time_model *model, const struct sample_group *group,
			 enum pmuskid_evidence *evidence)
{
	struct node *landing = group->key.entry->node, *previous, *oldest;
	const struct edge *edge = block_get_sole_edge(landing->block);

	if (landing->insn.traits & INSN_REP)
		*evidence = PMUSKID_EVIDENCE_REP;
	else if (is_faulting_access(model, group->key.entry))
		*evidence = PMUSKID_EVIDENCE_FAULT;
	else if (is_fused_divide(model, landing))
		*evidence = PMUSKID_EVIDENCE_FUSED;
	else
		*evidence = group->key.kind == GROUP_PREDECESSOR && model->profile->has_lbr ?
				    PMUSKID_EVIDENCE_LBR :
				    PMUSKID_EVIDENCE_PREDECESSOR;
	if (*evidence != PMUSKID_EVIDENCE_LBR && *evidence != PMUSKID_EVIDENCE_PREDECESSOR)
		return landing;
	if (group->key.kind == GROUP_PREDECESSOR)
		previous = group->key.via;
	else if (landing != landing->block->first)
		previous = landing - 1;
	else if (edge)
		previous = edge->from->last;
	else
		return NULL;
	oldest = resolve_fused_compare(model, previous, model_get_landings(model, landing));
	if (oldest != previous)
		*evidence = PMUSKID_EVIDENCE_FUSED;
	return oldest;
}

struct join {
	double landings;
	bool is_stall; /* more landings than the predecessors' typical latencies explain */
	bool is_executed_loop;
};

/* For a block without samples, what the block before it does not pass to its other successors. */
static double get_frequency(const struct time_model *model, const struct block *block)
{
	const struct edge *edge = block->ran ? NULL : block_get_sole_edge(block);

	double frequency = model_get_block(model, edge ? edge->from : block)->frequency;

	if (!edge || edge->from->flow != FLOW_COND)
		return frequency;
	for_each_out(other, edge->from) {
		if (block_get_sole_edge(other->to))
			frequency -= model_get_block(model, other->to)->frequency;
	}
	return MAX(frequency, 0);
}

/* The most samples that @node's stall can be, allowing for sampling noise. */
static double get_ordinary_stall(struct time_model *model, struct node *node)
{
	double frequency = get_frequency(model, node->block);

	return LATENCY_TOLERANCE * model_get_cycles(model, node) * (frequency + sqrt(frequency));
}

/* Whether @node is alone in one arm of a conditional, and so waits for that branch's refill. */
static bool may_wait_for_refill(struct time_model *model, struct node *node)
{
	const struct edge *edge = block_get_sole_edge(node->block);

	return node == node->block->first && edge && block_needs_prediction(edge->from) &&
	       edge->from->ran && edge->kind != EDGE_GUESS && model_has_fixed_latency(model, node);
}

/* Whether @node, at the source of @edge, can have caused all of the join's landings. */
static bool can_cause_stall(struct time_model *model, const struct join *join,
			    const struct edge *edge, struct node *node)
{
	bool is_loop_entry = join->is_executed_loop && !edge->closes_loop;
	double max_cycles = node->insn.traits & INSN_DIVIDE ? MAX_DIVIDE_CYCLES : MAX_MISS_CYCLES;

	/* Nothing outside a loop bounds its trip count. */
	if (edge->closes_loop || (may_wait_for_refill(model, node) && !is_loop_entry))
		return true;
	if (model_has_fixed_latency(model, node))
		return join->landings <= get_ordinary_stall(model, node);
	return (node->block->ran && !is_loop_entry && edge->kind != EDGE_GUESS) ||
	       join->landings <= max_cycles * get_frequency(model, node->block);
}

static double get_execution_odds(const struct edge *edge)
{
	if (edge->from->ran)
		return 1;
	if (edge->kind != EDGE_JUMP || edge->closes_loop ||
	    edge->from->function != edge->to->function)
		return UNOBSERVED_ODDS;
	return UNOBSERVED_ODDS * (edge->from < edge->to ? FORWARD_JUMP_ODDS : BACKWARD_JUMP_ODDS);
}

/* The stall that @node is expected to have before the join's landings are considered. */
static double get_prior_stall(struct time_model *model, const struct join *join,
			      const struct edge *edge, struct node *node)
{
	double cycles = model_get_cycles(model, node), prior = PRIOR_FREQUENCY;
	double frequency = get_frequency(model, node->block) +
			   get_supporting_samples(model, node->block) / model->cpu.refill_cycles;

	if (join->is_executed_loop && !edge->closes_loop)
		prior *= LOOP_ENTRY_ODDS;
	if (edge->kind == EDGE_GUESS)
		prior *= UNOBSERVED_ODDS;
	if (join->is_stall && may_wait_for_refill(model, node)) {
		frequency += get_supporting_samples(model, node->block->in->from) /
			     model->cpu.refill_cycles;
		cycles += model->cpu.refill_cycles;
	}
	return (frequency + prior) * cycles * get_execution_odds(edge);
}

static struct join describe_join(struct time_model *model, const struct block *block)
{
	struct join join = { .landings = model_get_landings(model, block->first) };
	double ordinary_stall = 0;

	for_each_in(edge, block) {
		if (!edge->from->ran)
			continue;
		join.is_executed_loop |= edge->closes_loop;
		if (join.landings >= SIGNIFICANT_SAMPLES)
			ordinary_stall += get_ordinary_stall(model, edge->from->last);
	}
	join.is_stall = join.landings >= ordinary_stall + SIGNIFICANT_SAMPLES;
	return join;
}

static bool have_measured_frequencies(const struct time_model *model,
				      const struct candidates *candidates)
{
	double samples = 0;

	for (unsigned int i = 0; i < candidates->count; i++) {
		if (!candidates->nodes[i]->block->ran)
			return false;
		samples += get_supporting_samples(model, candidates->nodes[i]->block);
	}
	return samples >= SIGNIFICANT_SAMPLES;
}

enum pmuskid_evidence find_oldest_at_join(struct time_model *model, const struct block *block,
					  struct candidates *candidates)
{
	const struct join join = describe_join(model, block);
	const double implausible_odds = join.is_stall ? IMPLAUSIBLE_ODDS : 1;
	const struct node *best;
	bool is_explained = false;

	for_each_in(edge, block) {
		struct node *node = resolve_fused_compare(model, edge->from->last, join.landings);
		bool is_plausible = join.is_stall && can_cause_stall(model, &join, edge, node);

		is_explained |= is_plausible;
		candidates_add(candidates, node,
			       get_prior_stall(model, &join, edge, node) *
				       (is_plausible ? 1 : implausible_odds));
	}
	if (block->open_in)
		candidates_add(candidates, NULL, PRIOR_FREQUENCY * implausible_odds);
	/* If no candidate can explain a stall, their priors say nothing about it. */
	if (join.is_stall && !is_explained) {
		for (unsigned int i = 1; i < candidates->count; i++) {
			if (model_has_fixed_latency(model, candidates->nodes[i]))
				continue;
			candidates->total_weight += candidates->weights[0] - candidates->weights[i];
			candidates->weights[i] = candidates->weights[0];
		}
	}
	if (!candidates_select(candidates))
		return PMUSKID_EVIDENCE_NONE;
	if (candidates->count > 1)
		return have_measured_frequencies(model, candidates) &&
				       (!join.is_stall || candidates_are_equivalent(candidates)) ?
			       PMUSKID_EVIDENCE_SPLIT :
			       PMUSKID_EVIDENCE_NONE;
	best = candidates->nodes[0];
	return best == best->block->last ? PMUSKID_EVIDENCE_PREDECESSOR : PMUSKID_EVIDENCE_FUSED;
}
