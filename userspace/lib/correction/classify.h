/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Divides the samples into groups that carry the same evidence. */
#ifndef PMUSKID_CORRECTION_CLASSIFY_H
#define PMUSKID_CORRECTION_CLASSIFY_H

#include "correction/profile.h"

/* Reads every sample, and creates the entries and groups of the selected profiles. */
[[nodiscard]] int classify_samples(struct pmuskid_report *report);
void classifier_free(struct classifier *classifier);

/* The group of @sample, the same on every pass; NULL if its event or task is not selected. */
struct sample_group *find_sample_group(struct pmuskid_report *report,
				       const struct perfdata_sample *sample);

#endif
