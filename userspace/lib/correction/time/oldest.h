/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which instruction was the oldest when an interrupt arrived, given where it landed. */
#ifndef PMUSKID_CORRECTION_TIME_OLDEST_H
#define PMUSKID_CORRECTION_TIME_OLDEST_H

#include "candidates.h"

/*
 * The oldest instruction for @group, or NULL if its landing is a join and there are several
 * candidates. Needs only the landings.
 */
struct node *find_oldest(struct time_model *model, const struct sample_group *group,
			 enum pmuskid_evidence *evidence);

/*
 * Fills in @candidates for the landings on the first instruction of @join. Needs the frequencies.
 * Returns PMUSKID_EVIDENCE_NONE if they are ambiguous.
 */
enum pmuskid_evidence find_oldest_at_join(struct time_model *model, const struct block *join,
					  struct candidates *candidates);

#endif
