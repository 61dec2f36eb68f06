/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The list of experiments, and the result of one on every core type. */
#ifndef PMUSKID_EXPERIMENT_EXPERIMENT_H
#define PMUSKID_EXPERIMENT_EXPERIMENT_H

#include "context.h"

/* Ends with NULL. */
extern const struct experiment_type *const experiment_types[];

struct pmuskid_experiment {
	const struct experiment_type *type;
	struct pmuskid_experiment_options options; /* its strings are valid only while it runs */
	struct experiment_context results[PMUSKID_MAX_COUNTERS]; /* one for each core type */
	unsigned int result_count;
};

#endif
