/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Applies the correction method that suits each event. */
#ifndef PMUSKID_CORRECTION_CORRECT_H
#define PMUSKID_CORRECTION_CORRECT_H

#include "profile.h"

/* Attributes every classified sample, and sorts the entries of each profile. */
void correct_profiles(struct pmuskid_report *report);

#endif
