/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What differs between the experiments' output: their tables and their findings. */
#ifndef PMUSKID_OUTPUT_EXPERIMENT_ARMS_H
#define PMUSKID_OUTPUT_EXPERIMENT_ARMS_H

#include "experiment/experiment.h"
#include "output/table.h"
#include "result/json.h"

struct arm_renderer {
	const struct experiment_type *type;
	const char *columns;
	/* Adds the cells after the arm's title, and returns its findings or NULL. */
	json_t *(*render)(const struct arm *arm, struct table *table);
	const char *values_key;		/* in JSON, for the arms' values; or NULL */
	const char *heading;		/* above the table, or NULL */
	unsigned int main_arm;		/* whose landings stand for the experiment */
	unsigned int landing_arm_count; /* the text has the landings of this many, from @main_arm */
	unsigned int max_landings;
};

const struct arm_renderer *find_arm_renderer(const struct experiment_type *type);

const char *get_conclusion_name(enum pmuskid_conclusion conclusion);

#endif
