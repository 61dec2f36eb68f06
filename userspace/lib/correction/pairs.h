/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The record gap: how far past a precise record's instruction its interrupt landed. */
#ifndef PMUSKID_CORRECTION_PAIRS_H
#define PMUSKID_CORRECTION_PAIRS_H

#include "correction/profile.h"

extern const char *const pair_kind_names[NR_PAIR_KINDS];

/* Counts a sample that has both a precise address, which is that of @entry, and a landing. */
void pairs_add_sample(struct pmuskid_report *report, struct profile_entry *entry,
		      const struct perfdata_sample *sample);

/* Fills in the gap_stats of the entries, the profiles and @report. The graph must be linked. */
void pairs_measure(struct pmuskid_report *report);
void gap_stats_clear(struct gap_stats *gaps);

#endif
