/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Records which instruction each sample is attributed to. */
#ifndef PMUSKID_CORRECTION_ATTRIBUTION_H
#define PMUSKID_CORRECTION_ATTRIBUTION_H

#include "correction/profile.h"

/*
 * Attributes @count samples of @group to @source, or with NULL to the group's own entry. They take
 * a proportional part of the group's events. Calls for one group must be consecutive.
 */
void attribute_samples(struct pmuskid_report *report, struct sample_group *group,
		       const struct node *source, uint64_t count, enum pmuskid_evidence evidence);

/* Leaves @count samples of @group unattributed. @candidates are their possible sources. */
void mark_ambiguous(struct sample_group *group, uint64_t count, struct node *const *candidates,
		    size_t nr_candidates);

/*
 * The entry to which the next sample of @group is attributed, or NULL if it is ambiguous. Call it
 * once for every sample of a pass; each complete pass gives the same sequence.
 */
const struct profile_entry *group_get_next_target(const struct pmuskid_report *report,
						  struct sample_group *group);

/* The distances from the attributed instructions to the recorded addresses, where a path is known. */
struct pmuskid_dist *measure_attribution_distances(const struct pmuskid_report *report,
						   const struct profile *profile);

struct evidence_counts {
	uint64_t samples[PMUSKID_NR_EVIDENCE];
};

/* The corrected samples of @entry, which may be NULL, by their evidence. */
struct evidence_counts entry_get_evidence(const struct profile_entry *entry);

/* The evidence behind most of the corrected samples of @entry. */
enum pmuskid_evidence entry_get_main_evidence(const struct profile_entry *entry);

/* The name of that evidence; without corrected samples, "ambiguous" or "moved". */
const char *entry_get_evidence_name(const struct profile_entry *entry);

const char *get_evidence_description(enum pmuskid_evidence evidence);

#endif
