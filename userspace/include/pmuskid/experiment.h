/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Experiments on why the skid is what it is, each with a conclusion drawn from its data. */
#ifndef PMUSKID_EXPERIMENT_H
#define PMUSKID_EXPERIMENT_H

#include <pmuskid/session.h>

struct pmuskid_experiment;

enum pmuskid_conclusion {
	PMUSKID_CONCLUSION_UNKNOWN,
	PMUSKID_CONCLUSION_NONE,
	PMUSKID_CONCLUSION_EFFECT,
};

/* Zero is the default for every field but the name. */
struct pmuskid_experiment_options {
	const char *name;
	const char *event; /* in place of the experiment's own; without modifiers */
	enum pmuskid_backend backend;
	uint64_t samples; /* for each arm; by default 1,000 */
	const char *cpus; /* the first of these of each core type; by default where we run */
	uint64_t reserved[8];
};

/* The names and their questions, as text or JSON. */
PMUSKID_API void pmuskid_experiment_list(enum pmuskid_format format, FILE *out);

/*
 * Runs in the calling thread, which is bound to one CPU meanwhile. "int3" handles SIGTRAP while it
 * runs, and then puts the caller's action back.
 */
PMUSKID_API int pmuskid_experiment_run(const struct pmuskid_experiment_options *options,
				       struct pmuskid_experiment **experiment);
PMUSKID_API void pmuskid_experiment_free(struct pmuskid_experiment *experiment);

/* Of the first core type. */
PMUSKID_API enum pmuskid_conclusion pmuskid_experiment_conclusion(
	const struct pmuskid_experiment *experiment);

/* As text or JSON. */
PMUSKID_API void pmuskid_experiment_print(const struct pmuskid_experiment *experiment,
					  enum pmuskid_format format, FILE *out);

#endif
