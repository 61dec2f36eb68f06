// SPDX-License-Identifier: LGPL-2.1-or-later
/* Applies the correction method that suits each event. */
#include "correct.h"
#include "attribution.h"
#include "cfg/link.h"
#include "count/walk.h"
#include "notes.h"
#include "pairs.h"
#include "time/correct_time.h"

/* Attributes @group to the predecessor of its entry, if only one can have caused the event. */
static void attribute_pebs_next(struct pmuskid_report *report, struct sample_group *group)
{
	struct node *named = group->key.entry->node, *candidates[MAX_CANDIDATES];
	enum pmuskid_cause cause = group->key.entry->profile->cause;
	const struct block *block = named->block;
	size_t nr = 0, nr_executed = 0;

	if (named != block->first) {
		attribute_samples(report, group, named - 1, group->count,
				  PMUSKID_EVIDENCE_PEBS_NEXT);
		return;
	}
	/* Predecessors that are known to have run take precedence over the others. */
	for (int ran = 1; ran >= 0 && !nr; ran--) {
		for_each_in(edge, block) {
			if (edge->from->ran == ran && nr < MAX_CANDIDATES &&
			    insn_can_cause(&edge->from->last->insn, cause))
				candidates[nr++] = edge->from->last;
		}
		nr_executed += ran ? nr : 0;
	}
	if (nr == 1 && (nr_executed || !block->open_in))
		attribute_samples(report, group, candidates[0], group->count,
				  PMUSKID_EVIDENCE_PEBS_NEXT);
	else
		mark_ambiguous(group, group->count, candidates, nr);
}

/* Attributes the groups that need no method. Those that have none stay at their address. */
static void attribute_remaining_groups(struct pmuskid_report *report, struct profile_entry *entry,
				       bool was_corrected)
{
	for (struct sample_group *group = entry->groups; group; group = group->next) {
		const struct attribution_key *key = &group->key;

		if (key->kind == GROUP_RESOLVED)
			attribute_samples(report, group, key->via, group->count, key->evidence);
		else if (key->kind == GROUP_UNATTRIBUTABLE)
			mark_ambiguous(group, group->count, NULL, 0);
		else if (key->kind == GROUP_PEBS_NEXT && entry->node)
			attribute_pebs_next(report, group);
		else if (!entry->node || (key->kind == GROUP_LANDING_ONLY && !was_corrected))
			attribute_samples(report, group, NULL, group->count, PMUSKID_EVIDENCE_NONE);
	}
}

static void correct_profile(struct pmuskid_report *report, struct profile *profile)
{
	bool was_corrected = true;

	add_skip_note(report, profile);
	add_missing_code_notes(report, profile);
	profile_index_nodes(profile);
	if (is_time_cause(profile->cause))
		correct_time(report, profile);
	else
		was_corrected = correct_counts(report, profile);
	for (guint i = 0; i < profile->entries->len; i++)
		attribute_remaining_groups(report, profile->entries->pdata[i], was_corrected);
	g_clear_pointer(&profile->entry_by_node, huge_page_free);
}

void correct_profiles(struct pmuskid_report *report)
{
	bool all_callees = false;

	for_each_profile(profile, report) {
		report->samples += profile->samples;
		all_callees |= !is_time_cause(profile->cause) &&
			       (profile->calibration || pmuskid_dist_count(profile->overshoot));
	}
	graph_link(report->graph, all_callees || report->pairs);
	pairs_measure(report);
	for_each_profile(profile, report) {
		if (profile->samples)
			correct_profile(report, profile);
		report->ambiguous += profile->ambiguous;
	}
}
