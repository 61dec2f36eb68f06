/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Adds trials up into a measurement. Memory grows with the distinct values, not with the trials. */
#ifndef PMUSKID_MEASURE_ACCUMULATOR_H
#define PMUSKID_MEASURE_ACCUMULATOR_H

#include "base/dist.h"
#include "harness.h"

typedef struct pmuskid_measurement pmuskid_measurement;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pmuskid_measurement, pmuskid_measurement_free)

struct accumulator {
	const struct probe *probe; /* NULL for a program, whose landings are not kept */
	struct pmuskid_measurement *measurement;
	struct pmuskid_dist *landings;
	/* Of the value that defines outliers; INT64_MAX stands for an unknown one. */
	struct pmuskid_dist *values_by_label[PMUSKID_NR_LABELS];
};

/* Starts from a copy of @empty, and takes over its distributions. */
void accumulator_init_from(struct accumulator *accumulator,
			   const struct pmuskid_measurement *empty);

/* @harness must have been attached once, which fixes its event and back end. */
void accumulator_init(struct accumulator *accumulator, const struct harness *harness);
void accumulator_add(struct accumulator *accumulator, const struct trial *trial);

/* Releases @accumulator's memory, and returns its measurement to the caller. */
struct pmuskid_measurement *accumulator_finish(struct accumulator *accumulator);

/* Sorts the landings by descending count. */
void measurement_sort_landings(struct pmuskid_measurement *measurement);

#endif
