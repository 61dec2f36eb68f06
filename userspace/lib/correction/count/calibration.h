/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Skid distributions saved by pmuskid measure. */
#ifndef PMUSKID_CORRECTION_COUNT_CALIBRATION_H
#define PMUSKID_CORRECTION_COUNT_CALIBRATION_H

#include "correction/profile.h"

struct calibration {
	char *path;
	struct pmuskid_dist *skid;
	struct skid_pmf pmf;
};

/* Gives the calibration at @path to each profile that it fits; an error if it fits none. */
int calibration_load(struct pmuskid_report *report, const char *path);
void calibration_free(struct calibration *calibration);

#endif
