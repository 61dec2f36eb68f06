/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The correction method for events that instructions cause. */
#ifndef PMUSKID_CORRECTION_COUNT_WALK_H
#define PMUSKID_CORRECTION_COUNT_WALK_H

#include "correction/profile.h"

/* Returns false if it leaves the GROUP_LANDING_ONLY groups to the caller. */
bool correct_counts(struct pmuskid_report *report, struct profile *profile);

#endif
