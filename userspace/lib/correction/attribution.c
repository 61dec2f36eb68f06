// SPDX-License-Identifier: LGPL-2.1-or-later
#include "attribution.h"

static const struct {
	const char *name;
	const char *description;
} evidence_kinds[PMUSKID_NR_EVIDENCE] = {
	[PMUSKID_EVIDENCE_NONE] = { "uncorrected", "left where it was recorded" },
	[PMUSKID_EVIDENCE_PRECISE] = { "precise", "the hardware named this instruction" },
	[PMUSKID_EVIDENCE_PEBS_NEXT] = { "pebs-next", "the hardware named the next one" },
	[PMUSKID_EVIDENCE_SYNCHRONOUS] = { "synchronous", "the event has no skid" },
	[PMUSKID_EVIDENCE_LBR] = { "lbr", "traced along the recorded branches" },
	[PMUSKID_EVIDENCE_OVERSHOOT] = { "overshoot", "counted back, with no join on the way" },
	[PMUSKID_EVIDENCE_SPLIT] = { "split", "divided among the edges into a join" },
	[PMUSKID_EVIDENCE_PREDECESSOR] = { "predecessor", "it ran just before the landing" },
	[PMUSKID_EVIDENCE_REP] = { "rep", "a string instruction, interrupted between iterations" },
	[PMUSKID_EVIDENCE_FAULT] = { "fault", "it faulted, and was about to run again" },
	[PMUSKID_EVIDENCE_FUSED] = { "fused", "it retires with an adjacent instruction" },
	[PMUSKID_EVIDENCE_INFERRED] = { "inferred", "the pipeline was empty after this branch" },
	[PMUSKID_EVIDENCE_RESTART] = { "restart", "the pipeline was refilling after it" },
	[PMUSKID_EVIDENCE_CALIBRATION] = { "calibration", "traced back by a measured skid" },
	[PMUSKID_EVIDENCE_BLOCK] = { "block", "spread evenly over its basic block" },
	[PMUSKID_EVIDENCE_DEPENDENCE] = { "dependence", "a later instruction waited for it" },
};

const char *get_evidence_description(enum pmuskid_evidence evidence)
{
	return evidence_kinds[evidence].description;
}

const char *pmuskid_evidence_name(enum pmuskid_evidence evidence)
{
	return evidence < PMUSKID_NR_EVIDENCE ? evidence_kinds[evidence].name : NULL;
}

/* The events of the next @count samples of @group. Rounding the running sum loses none. */
static uint64_t assign_events(struct sample_group *group, uint64_t count)
{
	uint64_t start = group->assigned_count;

	group->assigned_count += count;
	if (count == group->count)
		return group->events;
	return (__uint128_t)group->events * group->assigned_count / group->count -
	       (__uint128_t)group->events * start / group->count;
}

/* The details count only the samples whose evidence is not the entry's first kind. */
struct evidence_counts entry_get_evidence(const struct profile_entry *entry)
{
	struct evidence_counts counts = {};

	if (!entry)
		return counts;
	counts.samples[entry->first_evidence] = entry->corrected;
	for (int kind = 0; kind < PMUSKID_NR_EVIDENCE; kind++) {
		counts.samples[kind] += entry->details->evidence[kind];
		counts.samples[entry->first_evidence] -= entry->details->evidence[kind];
	}
	return counts;
}

void attribute_samples(struct pmuskid_report *report, struct sample_group *group,
		       const struct node *source, uint64_t count, enum pmuskid_evidence evidence)
{
	struct profile_entry *entry = group->key.entry;

	if (!count)
		return;
	if (source)
		entry = profile_get_node_entry(entry->profile, source);
	if (!entry->corrected)
		entry->first_evidence = evidence;
	if (evidence != entry->first_evidence)
		entry_edit_details(entry)->evidence[evidence] += count;
	entry->profile->evidence[evidence] += count;
	entry->corrected += count;
	entry->corrected_events += assign_events(group, count);
	if (!group->nr_attributions++)
		group->first_attribution = report->attributions->len;
	g_array_append_vals(report->attributions, &(struct attribution){ entry, count }, 1);
}

static void add_candidate(struct entry_details *details, struct node *node)
{
	for (unsigned int i = 0; i < details->nr_candidates; i++) {
		if (details->candidates[i] == node)
			return;
	}
	if (details->nr_candidates < MAX_CANDIDATES)
		details->candidates[details->nr_candidates++] = node;
}

void mark_ambiguous(struct sample_group *group, uint64_t count, struct node *const *candidates,
		    size_t nr_candidates)
{
	struct profile_entry *entry = group->key.entry;
	struct entry_details *details;
	uint64_t events;

	if (!count)
		return;
	events = assign_events(group, count);
	details = entry_edit_details(entry);
	details->ambiguous += count;
	details->ambiguous_events += events;
	entry->profile->ambiguous += count;
	entry->profile->ambiguous_events += events;
	for (size_t i = 0; i < nr_candidates; i++)
		add_candidate(details, candidates[i]);
}

static const struct attribution *get_attributions(const struct pmuskid_report *report,
						  const struct sample_group *group)
{
	return &g_array_index(report->attributions, struct attribution, group->first_attribution);
}

/*
 * A stride that is coprime with the group's count visits every index once, and spreads each
 * attribution over the whole recording.
 */
const struct profile_entry *group_get_next_target(const struct pmuskid_report *report,
						  struct sample_group *group)
{
	constexpr uint64_t prime = 0x9e3779b97f4a7c55;
	uint64_t index = (__uint128_t)group->assigned_count++ * prime % MAX(group->count, 1);

	for_each_item(attribution, get_attributions(report, group), group->nr_attributions) {
		if (index < attribution->count)
			return attribution->entry;
		index -= attribution->count;
	}
	return NULL;
}

struct pmuskid_dist *measure_attribution_distances(const struct pmuskid_report *report,
						   const struct profile *profile)
{
	constexpr int max_distance = 64;
	struct pmuskid_dist *dist = pmuskid_dist_new("instructions");

	for_each_pointer(const struct profile_entry, entry, profile->sampled_entries) {
		for (const struct sample_group *group = entry->groups; group; group = group->next) {
			for_each_item(target, get_attributions(report, group),
				      group->nr_attributions) {
				int distance = 0;

				if (target->entry != entry)
					distance = graph_compute_distance(
						report->graph,
						graph_get_node(report->graph,
							       target->entry->location),
						entry->node, max_distance);
				if (distance >= 0)
					pmuskid_dist_add(dist, distance, target->count);
			}
		}
	}
	return dist;
}

enum pmuskid_evidence entry_get_main_evidence(const struct profile_entry *entry)
{
	const struct evidence_counts counts = entry_get_evidence(entry);
	enum pmuskid_evidence largest = PMUSKID_EVIDENCE_NONE;

	for (int i = 0; i < PMUSKID_NR_EVIDENCE; i++) {
		if (counts.samples[i] > counts.samples[largest])
			largest = i;
	}
	return largest;
}

const char *entry_get_evidence_name(const struct profile_entry *entry)
{
	if (entry->corrected)
		return evidence_kinds[entry_get_main_evidence(entry)].name;
	return entry->details->ambiguous ? "ambiguous" : "moved";
}
