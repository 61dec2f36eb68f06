/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The correction method for time and cycle samples. */
#ifndef PMUSKID_CORRECTION_TIME_CORRECT_TIME_H
#define PMUSKID_CORRECTION_TIME_CORRECT_TIME_H

#include "correction/profile.h"

/* Attributes the GROUP_LANDING_ONLY and GROUP_PREDECESSOR groups of @profile. */
void correct_time(struct pmuskid_report *report, struct profile *profile);

#endif
