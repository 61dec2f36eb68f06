/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The data model of a comparison: a matrix of saved results by measured quantities. */
#ifndef PMUSKID_COMPARE_COMPARISON_H
#define PMUSKID_COMPARE_COMPARISON_H

#include <pmuskid/compare.h>

#include "result/machine.h"

constexpr int MAX_RESULTS = 256;
constexpr int MAX_QUANTITIES = 32;

/* A file holds several of these if it is of a sweep, an experiment or a hybrid CPU. */
struct compared_result {
	char *label;
	char *match_key; /* its setting and core type, by which its baseline is found */
	json_t *machine;
	struct machine_metadata metadata; /* points into @machine */
	unsigned int file_index;
	int baseline; /* the index of the result that it is tested against, or -1 */
	enum pmuskid_verdict verdict;
};

/* One quantity of one result */
struct cell {
	struct pmuskid_dist *dist; /* NULL if it was not measured */
	uint64_t lost;
	bool is_paired; /* the baseline has this quantity too */
	enum pmuskid_verdict verdict;
	const char *difference; /* "bulk", "tail", "lost" or NULL */
	double distance;	/* Kolmogorov-Smirnov */
	double p;
	double resolution; /* the smallest distance that would have counted as a difference */
};

struct quantity {
	const char *key;
	const char *title;
	char *unit;
	struct cell cells[MAX_RESULTS];
};

struct pmuskid_comparison {
	struct compared_result results[MAX_RESULTS];
	unsigned int result_count;
	unsigned int file_count;
	GStrv paths; /* of the inputs, which an output must not replace */
	struct quantity quantities[MAX_QUANTITIES + 1]; /* ends with one that has no key */
	bool is_emulated;				/* any of the results */
	enum pmuskid_verdict verdict;
};

typedef struct pmuskid_comparison pmuskid_comparison;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pmuskid_comparison, pmuskid_comparison_free)

/* Adds every result in the saved file @json. @name begins their labels. */
[[nodiscard]] int comparison_add(struct pmuskid_comparison *comparison, const char *name,
				 json_t *json);

#endif
