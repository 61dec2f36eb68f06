// SPDX-License-Identifier: LGPL-2.1-or-later
/* Fits the time model in stages, then follows each group's samples through its transfers. */
#include "correct_time.h"
#include "correction/attribution.h"
#include "dependence.h"
#include "frequency.h"
#include "mispredict.h"
#include "oldest.h"
#include "restart.h"

/* The oldest instruction for the samples of a group. */
struct resolution {
	struct sample_group *group;
	union {
		struct node *node; /* NULL at a join that is not yet resolved */
		struct candidates *candidates;
	};
	enum pmuskid_evidence evidence;
	bool has_candidates;
};

/* Turns fractional amounts into whole samples that add up to the group's count. */
struct distribution {
	struct pmuskid_report *report;
	struct sample_group *group;
	double attributed;
	struct node *candidates[MAX_CANDIDATES];
	size_t candidate_count;
};

static void distribute_samples(struct distribution *distribution, struct node *node, double samples,
			       enum pmuskid_evidence evidence)
{
	struct sample_group *group = distribution->group;
	uint64_t total;

	if (evidence != PMUSKID_EVIDENCE_NONE) {
		distribution->attributed += samples;
		total = MIN((uint64_t)(distribution->attributed + 0.5), group->count);
		if (total > group->assigned_count)
			attribute_samples(distribution->report, group, node,
					  total - group->assigned_count, evidence);
	} else if (samples > 0 && distribution->candidate_count < MAX_CANDIDATES) {
		distribution->candidates[distribution->candidate_count++] = node;
	}
}

static void distribute_stall(const struct time_model *model, struct distribution *distribution,
			     struct node *node, double samples, enum pmuskid_evidence evidence)
{
	const struct node_state *state = model_get_state(model, node);
	const double stall = model_get_stall(model, node);
	const struct edge *edge = node->block->ran ? NULL : block_get_sole_edge(node->block);

	/* These landings were on the instruction itself, and are no part of its stall. */
	if (evidence == PMUSKID_EVIDENCE_FAULT || evidence == PMUSKID_EVIDENCE_REP) {
		distribute_samples(distribution, node, samples, evidence);
		return;
	}
	for (const struct transfer *transfer = state->transfers; transfer;
	     transfer = transfer->next)
		distribute_samples(distribution, transfer->cause,
				   samples * transfer->samples / stall, transfer->evidence);
	/* An arm of one simple instruction was chosen only because its branch may be the cause. */
	if (evidence != PMUSKID_EVIDENCE_NONE && edge && node == node->block->first &&
	    (node->insn.traits & INSN_SIMPLE) && !node_accesses_memory(node) && edge->from->ran &&
	    edge->from->flow == FLOW_COND)
		node = edge->from->last;
	distribute_samples(distribution, node, samples * MAX(1 - state->transferred / stall, 0),
			   evidence);
}

static void attribute_group(const struct time_model *model, struct pmuskid_report *report,
			    const struct resolution *resolution)
{
	struct sample_group *group = resolution->group;
	const struct candidates *candidates =
		resolution->has_candidates ? resolution->candidates : NULL;
	struct distribution distribution = { .report = report, .group = group };

	if (!resolution->has_candidates)
		distribute_stall(model, &distribution, resolution->node, (double)group->count,
				 resolution->evidence);
	for (unsigned int i = 0; candidates && i < candidates->count; i++)
		distribute_stall(model, &distribution, candidates->nodes[i],
				 (double)group->count * candidates->weights[i],
				 resolution->evidence);
	mark_ambiguous(group, group->count - group->assigned_count, distribution.candidates,
		       distribution.candidate_count);
}

static struct node *get_landing(const struct resolution *resolution)
{
	return resolution->group->key.entry->node;
}

static void resolve_landing(struct time_model *model, struct resolution *resolution)
{
	double samples = (double)resolution->group->count;

	resolution->node = find_oldest(model, resolution->group, &resolution->evidence);
	if (!resolution->node)
		return;
	model_get_block(model, resolution->node->block)->samples += samples;
	if (resolution->evidence != PMUSKID_EVIDENCE_FAULT &&
	    resolution->evidence != PMUSKID_EVIDENCE_REP)
		model_add_stall(model, resolution->node, samples);
}

static void resolve_join(struct time_model *model, struct resolution *resolution)
{
	const struct sample_group *group = resolution->group;
	struct candidates candidates = {};

	resolution->evidence =
		find_oldest_at_join(model, get_landing(resolution)->block, &candidates);
	for (unsigned int i = 0; i < candidates.count; i++)
		model_add_stall(model, candidates.nodes[i],
				(double)group->count * candidates.weights[i]);
	resolution->has_candidates = candidates.count != 1;
	if (resolution->has_candidates)
		resolution->candidates = memcpy(graph_alloc(model->graph, sizeof(candidates)),
						&candidates, sizeof(candidates));
	else
		resolution->node = candidates.nodes[0];
}

/* lbr.c resolves a sample to a branch only if its record says that it was mispredicted. */
static void add_recorded_misses(struct time_model *model)
{
	g_autoptr(GPtrArray) groups = profile_collect_groups(model->profile, GROUP_RESOLVED);

	for_each_pointer(const struct sample_group, group, groups) {
		const struct node *branch = group->key.via;

		if (branch && !node_is_sequential(branch))
			model_get_block(model, branch->block)->misses +=
				(double)group->count / model->cpu.refill_cycles;
	}
}

/* For a pass in ascending order of @index. It prefetches the nodes and blocks that come next. */
static struct resolution *get_resolution(struct resolution *resolutions, size_t count, size_t index)
{
	if (index + 3 * PREFETCH_DISTANCE < count) {
		__builtin_prefetch(resolutions[index + 3 * PREFETCH_DISTANCE].group);
		__builtin_prefetch(get_landing(&resolutions[index + 2 * PREFETCH_DISTANCE]) - 1);
		__builtin_prefetch(get_landing(&resolutions[index + 2 * PREFETCH_DISTANCE]));
		__builtin_prefetch(get_landing(&resolutions[index + PREFETCH_DISTANCE])->block);
	}
	return &resolutions[index];
}

static void fit_model(struct time_model *model, struct resolution *resolutions, size_t count)
{
	for (size_t i = 0; i < count; i++)
		resolve_landing(model, get_resolution(resolutions, count, i));
	find_producers(model);
	estimate_frequencies(model);
	for (size_t i = 0; i < count; i++) {
		if (!resolutions[i].node)
			resolve_join(model, &resolutions[i]);
	}
	find_producers(model);
	add_recorded_misses(model);
	transfer_refills(model);
	transfer_restarts(model);
	transfer_dependent_stalls(model);
}

void correct_time(struct pmuskid_report *report, struct profile *profile)
{
	struct graph *graph = report->graph;
	g_autoptr(GPtrArray) groups = profile_collect_groups(profile, GROUP_LANDING_ONLY);
	g_autofree struct node_state *states = g_new(struct node_state, graph->nr_nodes + 1);
	huge_page_autofree float *stalls = huge_page_new0(float, graph->nr_nodes);
	g_autoptr(GPtrArray) significant_nodes = g_ptr_array_new();
	huge_page_autofree uint32_t *state_indexes = huge_page_new0(uint32_t, graph->nr_nodes);
	huge_page_autofree struct block_state *blocks =
		huge_page_new0(struct block_state, graph->blocks->len);
	g_autoptr(GHashTable) timings = g_hash_table_new(NULL, NULL);
	huge_page_autofree struct resolution *resolutions = NULL;
	struct time_model model = {
		.graph = graph,
		.profile = profile,
		.cpu = landing_model_select(report->data->note, report->data->cpuid),
		.stalls = stalls,
		.significant_nodes = significant_nodes,
		.states = states,
		.state_count = 1,
		.state_indexes = state_indexes,
		.timings = timings,
		.blocks = blocks,
	};

	g_ptr_array_extend_and_steal(groups, profile_collect_groups(profile, GROUP_PREDECESSOR));
	if (!groups->len)
		return;
	huge_page_advise(states, graph->nr_nodes * sizeof(*states));
	states[0] = (struct node_state){};
	profile->landing_model = model.cpu.name;
	resolutions = huge_page_new0(struct resolution, groups->len);
	for (guint i = 0; i < groups->len; i++)
		resolutions[i].group = groups->pdata[i];
	fit_model(&model, resolutions, groups->len);
	for (guint i = 0; i < groups->len; i++)
		attribute_group(&model, report, get_resolution(resolutions, groups->len, i));
}
