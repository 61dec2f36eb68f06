// SPDX-License-Identifier: LGPL-2.1-or-later
/* Events that instructions cause: walking back from the landing, by a count or by a calibration. */
#include <math.h>

#include "walk.h"
#include "calibration.h"
#include "correction/attribution.h"
#include "flow.h"

/* A path with fewer samples than this is dropped or raised to it at random, to bound the work. */
#define MIN_PATH_SAMPLES 0.03

/* In instructions, for a first estimate of the density of events */
#define TYPICAL_MAX_SKID 64

/* A method must attribute this share of the samples, if there are enough to tell. */
#define MIN_ATTRIBUTED_SHARE 0.5
#define MIN_DRY_RUN_SAMPLES 100

/* Weights on a few of the graph's instructions. */
struct weight_map {
	double *weights; /* by node */
	GPtrArray *nodes;
};

struct allocation {
	struct node *node; /* NULL for the ambiguous part */
	uint64_t count;
	double remainder;
};

struct walk {
	struct pmuskid_report *report;
	struct profile *profile;
	const struct flow *flow;
	struct weight_map current, next, found;
	double lost;	   /* the weight that has left the known code */
	double min_weight; /* of a path */
	bool has_passed_join;
	double *remainders;	/* by node, and one more: the accumulated rounding error */
	double *dry_run_counts; /* by block: if set, receives the samples instead of the profile */
	GArray *allocations;
	GRand *rng;
};

static void map_add(struct weight_map *map, struct node *node, double weight)
{
	if (weight <= 0)
		return;
	if (map->weights[node->index] <= 0)
		g_ptr_array_add(map->nodes, node);
	map->weights[node->index] += weight;
}

static void map_clear(struct weight_map *map)
{
	for_each_pointer(const struct node, node, map->nodes)
		map->weights[node->index] = 0;
	g_ptr_array_set_size(map->nodes, 0);
}

/* @map becomes the current one, and is left empty. */
static void replace_current_map(struct walk *walk, struct weight_map *map)
{
	struct weight_map previous = walk->current;

	map_clear(&previous);
	walk->current = *map;
	*map = previous;
}

static void walk_start(struct walk *walk, struct node *node, uint64_t samples)
{
	map_clear(&walk->current);
	map_clear(&walk->found);
	map_add(&walk->current, node, 1);
	walk->lost = 0;
	walk->min_weight = MIN(MIN_PATH_SAMPLES / (double)samples, 0.01);
	walk->has_passed_join = false;
}

static void move_weight(struct walk *walk, struct node *node, double weight, bool stops_at_events)
{
	stops_at_events = stops_at_events && walk->flow->event_probability[node->index] > 0;
	map_add(stops_at_events ? &walk->found : &walk->next, node, weight);
}

/* One instruction back. With @stops_at_events, weight that reaches a cause of the event stays there. */
static void walk_step(struct walk *walk, bool stops_at_events)
{
	for_each_pointer(struct node, node, walk->current.nodes) {
		double weight = walk->current.weights[node->index];
		const struct block *block = node->block;
		const struct edge *sole = node == block->first ? block_get_sole_edge(block) : NULL;

		if (weight < walk->min_weight)
			weight = g_rand_double(walk->rng) * walk->min_weight < weight ?
					 walk->min_weight :
					 0;
		if (weight <= 0)
			continue;
		if (node != block->first) {
			move_weight(walk, node - 1, weight, stops_at_events);
		} else if (sole && sole->from->passable) {
			move_weight(walk, sole->from->last, weight, stops_at_events);
		} else {
			walk->has_passed_join = true;
			walk->lost += weight * walk->flow->unknown_shares[block->index];
			for_each_in(edge, block)
				move_weight(walk, edge->from->last,
					    weight * walk->flow->edge_shares[edge->index],
					    stops_at_events);
		}
	}
	replace_current_map(walk, &walk->next);
}

static int compare_remainders(gconstpointer left, gconstpointer right)
{
	const struct allocation *a = left, *b = right;

	return COMPARE(b->remainder, a->remainder);
}

static double *get_remainder(const struct walk *walk, const struct node *node)
{
	return &walk->remainders[node ? node->index : walk->report->graph->nr_nodes];
}

/* A block without any sample qualifies only if the fitted flow needs it to have run. */
static bool may_be_source(const struct walk *walk, const struct block *block)
{
	return block->ran || walk->flow->network.block_flows[block->index].rate > 1;
}

static void count_dry_run(struct walk *walk, const struct weight_map *map, double scale)
{
	for_each_pointer(const struct node, node, map->nodes) {
		if (may_be_source(walk, node->block))
			walk->dry_run_counts[node->block->index] +=
				map->weights[node->index] * scale;
	}
}

/*
 * Distributes the whole samples of @group by weight; @lost is the weight of the ambiguous part. An
 * instruction's rounding error is carried to later groups, so that small groups add up without bias.
 */
static void distribute_samples(struct walk *walk, struct sample_group *group,
			       const struct weight_map *map, double lost,
			       enum pmuskid_evidence evidence)
{
	uint64_t remaining = group->count;
	double total = lost;

	for_each_pointer(const struct node, node, map->nodes) {
		total += map->weights[node->index];
		if (!may_be_source(walk, node->block))
			lost += map->weights[node->index];
	}
	if (walk->dry_run_counts) {
		count_dry_run(walk, map, total > 0 ? (double)group->count / total : 0);
		return;
	}
	if (total <= 0) {
		mark_ambiguous(group, remaining, NULL, 0);
		return;
	}
	g_array_set_size(walk->allocations, 0);
	for (guint i = 0; i < map->nodes->len + (lost > 0); i++) {
		struct node *node = i < map->nodes->len ? map->nodes->pdata[i] : NULL;
		double expected =
			(node ? map->weights[node->index] : lost) / total * (double)group->count;
		struct allocation allocation = { .node = node };

		if (node && !may_be_source(walk, node->block))
			continue;
		allocation.count = MIN((uint64_t)expected, remaining);
		remaining -= allocation.count;
		*get_remainder(walk, node) += expected - (double)allocation.count;
		allocation.remainder = *get_remainder(walk, node);
		g_array_append_val(walk->allocations, allocation);
	}
	if (remaining)
		g_array_sort(walk->allocations, compare_remainders);
	for (guint i = 0; i < walk->allocations->len; i++) {
		struct allocation *allocation =
			&g_array_index(walk->allocations, struct allocation, i);
		uint64_t extra = i + 1 < walk->allocations->len ? MIN(remaining, 1) : remaining;

		remaining -= extra;
		*get_remainder(walk, allocation->node) -= (double)extra;
		if (allocation->node)
			attribute_samples(walk->report, group, allocation->node,
					  allocation->count + extra, evidence);
		else
			mark_ambiguous(group, allocation->count + extra, NULL, 0);
	}
}

/* Drops each path that has no event within MAX_WALK instructions of its first join. */
static void walk_to_previous_event(struct walk *walk)
{
	for (int steps = 0; walk->current.nodes->len && steps < MAX_WALK;
	     steps += walk->has_passed_join)
		walk_step(walk, true);
	replace_current_map(walk, &walk->found);
}

static struct node *get_start_node(const struct sample_group *group)
{
	return group->key.via ? group->key.via : group->key.entry->node;
}

static int compare_groups(gconstpointer left, gconstpointer right)
{
	const struct sample_group *a = *(struct sample_group *const *)left,
				  *b = *(struct sample_group *const *)right;

	if (get_start_node(a) != get_start_node(b))
		return get_start_node(a)->index < get_start_node(b)->index ? -1 : 1;
	return COMPARE(a->key.event_distance, b->key.event_distance);
}

/* One walk serves all groups with the same start node, in order of their overshoot. */
static void attribute_by_overshoot(struct walk *walk, GPtrArray *groups)
{
	uint32_t event_count = 0, events_past_join = 0;

	g_ptr_array_sort(groups, compare_groups);
	for (guint i = 0; i < groups->len; i++) {
		struct sample_group *group = groups->pdata[i];

		if (!i || get_start_node(group) != get_start_node(groups->pdata[i - 1])) {
			walk_start(walk, get_start_node(group), group->key.entry->raw);
			event_count = 0;
			events_past_join = 0;
		}
		for (; event_count <= group->key.event_distance && walk->current.nodes->len;
		     event_count++) {
			events_past_join += walk->has_passed_join;
			if (events_past_join > MAX_WALK)
				map_clear(&walk->current);
			walk_to_previous_event(walk);
		}
		distribute_samples(walk, group, &walk->current, walk->lost,
				   walk->has_passed_join ? PMUSKID_EVIDENCE_SPLIT :
							   PMUSKID_EVIDENCE_OVERSHOOT);
	}
}

/* Weights each earlier instruction by the probability of that skid, and of its being an event. */
static void invert_skid(struct walk *walk, struct sample_group *group)
{
	const struct flow *flow = walk->flow;
	double lost = 0;

	walk_start(walk, group->key.entry->node, group->count);
	for (int k = 0; k < flow->pmf.nr; k++) {
		double probability = flow->pmf.probability[k];

		walk_step(walk, false);
		lost += probability * walk->lost * flow->density;
		if (probability <= 0)
			continue;
		for_each_pointer(struct node, node, walk->current.nodes)
			map_add(&walk->found, node,
				probability * walk->current.weights[node->index] *
					flow->event_probability[node->index]);
	}
	distribute_samples(walk, group, &walk->found, lost, PMUSKID_EVIDENCE_CALIBRATION);
}

static void attribute_by_block(struct walk *walk, GPtrArray *groups)
{
	for_each_pointer(struct sample_group, group, groups) {
		const struct block *block = group->key.entry->node->block;

		map_clear(&walk->found);
		for (struct node *node = block->first; node <= block->last; node++)
			map_add(&walk->found, node, 1);
		distribute_samples(walk, group, &walk->found, 0, PMUSKID_EVIDENCE_BLOCK);
	}
}

static bool is_significant(double chi_square, double degrees_of_freedom)
{
	return chi_square > 1.5 * degrees_of_freedom + 4 * sqrt(2 * degrees_of_freedom);
}

/* Whether the landings within blocks are further from even than chance would make them. */
static bool is_uneven(const struct flow *flow)
{
	double chi_square = 0, degrees_of_freedom = 0;

	for_each_pointer(const struct block, block, flow->network.blocks) {
		const double *sample_counts = flow->sample_counts + block->first->index;
		int length = block_get_length(block);
		double mean = 0;

		for (int n = 0; n < length; n++)
			mean += sample_counts[n] / length;
		if (mean < 1)
			continue;
		for (int n = 0; n < length; n++)
			chi_square += (sample_counts[n] - mean) * (sample_counts[n] - mean) / mean;
		degrees_of_freedom += length - 1;
	}
	return is_significant(chi_square, degrees_of_freedom);
}

static struct flow *begin_uniform_skid(const struct pmuskid_report *report,
				       const struct profile *profile, double max_skid)
{
	struct skid_pmf pmf = { .nr = (int)CLAMP(max_skid, 1, MAX_WALK) };

	for (int skid = 0; skid < pmf.nr; skid++)
		pmf.probability[skid] = 1.0 / pmf.nr;
	return flow_begin(report->graph, profile, &pmf);
}

/* A probe runs at full speed, so if the skid is a time, the calibration gives only its maximum. */
static struct flow *fit_calibration(struct pmuskid_report *report, const struct profile *profile)
{
	const struct skid_pmf *measured = &profile->calibration->pmf;
	struct flow *flow = flow_begin(report->graph, profile, measured);

	if (profile->cause == PMUSKID_CAUSE_INSTRUCTION || !flow->has_time_skid)
		return flow_finish(flow);
	report_add_note(
		report,
		"%s: the skid in this program depends on its speed, so %s gave only the maximum skid, and the split between nearby instructions is an estimate.",
		profile->event->name, profile->calibration->path);
	flow_free(flow);
	flow = flow_finish(begin_uniform_skid(report, profile, measured->nr));
	if (is_countable_cause(profile->cause))
		flow_match_rates(flow);
	return flow;
}

/* Without a calibration, the mean skid is roughly the overshoot over the density of events. */
static struct flow *fit_overshoot(const struct pmuskid_report *report,
				  const struct profile *profile)
{
	double overshoot =
		(double)(pmuskid_dist_quantile(profile->overshoot, 0.5) - profile->overshoot_bias);
	struct flow *flow = begin_uniform_skid(report, profile, TYPICAL_MAX_SKID);
	double skid = (MAX(overshoot, 0) + 0.5) / flow->density;

	if (profile->cause == PMUSKID_CAUSE_INSTRUCTION)
		return flow_finish(flow);
	flow_free(flow);
	return flow_finish(begin_uniform_skid(report, profile, 2 * skid));
}

/* With landings that are even, walking back should leave each block its share of instructions. */
static bool dry_run_distorts(const struct walk *walk)
{
	const struct flow *flow = walk->flow;
	double chi_square = 0, degrees_of_freedom = 0;

	for_each_pointer(const struct block, block, flow->network.blocks) {
		double before = 0, after = walk->dry_run_counts[block->index];

		for (const struct node *node = block->first; node <= block->last; node++)
			before += flow->sample_counts[node->index];
		if (before + after < 10)
			continue;
		chi_square += (after - before) * (after - before) / (after + before);
		degrees_of_freedom++;
	}
	return is_significant(chi_square, degrees_of_freedom);
}

static bool dry_run_loses_most(const struct walk *walk, const GPtrArray *groups)
{
	double samples = 0, attributed = 0;

	for_each_pointer(const struct sample_group, group, groups)
		samples += (double)group->count;
	for (guint i = 0; i < walk->flow->graph->blocks->len; i++)
		attributed += walk->dry_run_counts[i];
	return samples >= MIN_DRY_RUN_SAMPLES && attributed < samples * MIN_ATTRIBUTED_SHARE;
}

static void attribute_by_calibration(struct walk *walk, GPtrArray *groups)
{
	for_each_pointer(struct sample_group, group, groups)
		invert_skid(walk, group);
}

static void skip_correction(struct walk *walk, GPtrArray *groups, const char *reason)
{
	report_add_note(walk->report, "%s: not corrected. %s, so correction would not help.",
			walk->profile->event->name, reason);
	for_each_pointer(struct sample_group, group, groups)
		attribute_samples(walk->report, group, NULL, group->count, PMUSKID_EVIDENCE_NONE);
}

/*
 * Applies @method unless a dry run shows that it would not help. Whatever the skid, counting
 * instructions gives every instruction of a block the same share: if the landings show that, there
 * is nothing to correct, and if not, levelling them cannot increase the error.
 */
static void apply_method(struct walk *walk, GPtrArray *groups,
			 void (*method)(struct walk *, GPtrArray *))
{
	bool counts_instructions = walk->profile->cause == PMUSKID_CAUSE_INSTRUCTION;
	bool is_even = counts_instructions && !is_uneven(walk->flow);
	bool distorts = is_even, loses = false;

	if (!groups->len)
		return;
	if (counts_instructions && method == attribute_by_calibration) {
		method = attribute_by_block;
	} else if (walk->profile->has_lbr) {
		/* These groups are those that branch records could not resolve, a biased subset. */
		distorts = false;
	} else {
		walk->dry_run_counts = g_new0(double, walk->flow->graph->blocks->len);
		method(walk, groups);
		distorts = is_even && dry_run_distorts(walk);
		loses = dry_run_loses_most(walk, groups);
		g_clear_pointer(&walk->dry_run_counts, g_free);
	}
	if (distorts)
		skip_correction(walk, groups,
				"Skid moves as many samples onto each instruction as off it");
	else if (loses && counts_instructions && !is_even)
		attribute_by_block(walk, groups);
	else if (loses)
		skip_correction(walk, groups,
				"Most paths back end in code that no sample shows to have run");
	else
		method(walk, groups);
}

bool correct_counts(struct pmuskid_report *report, struct profile *profile)
{
	g_autoptr(GPtrArray) overshoot_groups = profile_collect_groups(profile, GROUP_OVERSHOOT);
	g_autoptr(GPtrArray) landing_groups = profile_collect_groups(profile, GROUP_LANDING_ONLY);
	struct walk walk = { .report = report, .profile = profile };
	struct weight_map *maps[] = { &walk.current, &walk.next, &walk.found };
	g_autoptr(owned_flow) flow = NULL;

	if (!overshoot_groups->len && !(landing_groups->len && profile->calibration))
		return false;
	flow = profile->calibration ? fit_calibration(report, profile) :
				      fit_overshoot(report, profile);
	walk.flow = flow;
	for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
		*maps[i] = (struct weight_map){ g_new0(double, report->graph->nr_nodes),
						g_ptr_array_new() };
	walk.remainders = g_new0(double, report->graph->nr_nodes + 1);
	walk.allocations = g_array_new(FALSE, FALSE, sizeof(struct allocation));
	walk.rng = g_rand_new_with_seed(1);

	apply_method(&walk, overshoot_groups, attribute_by_overshoot);
	if (profile->calibration)
		apply_method(&walk, landing_groups, attribute_by_calibration);

	g_rand_free(walk.rng);
	g_array_unref(walk.allocations);
	g_free(walk.remainders);
	for (size_t i = 0; i < G_N_ELEMENTS(maps); i++) {
		g_free(maps[i]->weights);
		g_ptr_array_unref(maps[i]->nodes);
	}
	return profile->calibration;
}
