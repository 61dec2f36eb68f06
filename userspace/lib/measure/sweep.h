/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The result of a sweep: a measurement for every combination of some settings. */
#ifndef PMUSKID_MEASURE_SWEEP_H
#define PMUSKID_MEASURE_SWEEP_H

#include "measure.h"

/* One setting on one core type */
struct sweep_row {
	char *setting;				 /* "event=branches period=100" */
	struct pmuskid_measurement *measurement; /* NULL if it failed */
	char *error;				 /* why it failed, or NULL */
};

struct pmuskid_sweep {
	GArray *rows; /* struct sweep_row */
};

#endif
