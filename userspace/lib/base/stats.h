/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The statistics behind compare, margin and the experiments. None assumes a distribution's shape. */
#ifndef PMUSKID_STATS_H
#define PMUSKID_STATS_H

#include "dist.h"

/* The false positive probability, for all the tests of one result together. */
#define SIGNIFICANCE 0.001

/* One-sided Clopper-Pearson bounds on a rate, after @hits in @trials. */
double rate_at_most(uint64_t hits, uint64_t trials, double confidence);
double rate_at_least(uint64_t hits, uint64_t trials, double confidence);

/* The number of trials without a hit that gives @rate as an upper bound. */
uint64_t trials_needed(double rate, double confidence);

/* Fisher's exact test of two rates: twice the smaller tail. */
double rates_p_value(uint64_t hits_a, uint64_t trials_a, uint64_t hits_b, uint64_t trials_b);

uint64_t dist_count_above(struct pmuskid_dist *dist, int64_t value);

/*
 * The Kolmogorov-Smirnov distance: the largest amount by which one cumulative distribution exceeds
 * the other, after its values are raised by the fraction @tolerance.
 */
double ks_distance(struct pmuskid_dist *a, struct pmuskid_dist *b, double tolerance);

/* Its p-value, which is conservative when values repeat; and the distance that gives @p. */
double ks_p_value(double distance, uint64_t count_a, uint64_t count_b);
double ks_critical(double p, uint64_t count_a, uint64_t count_b);

enum shift {
	SHIFT_UNKNOWN,
	SHIFT_NONE,
	SHIFT_LOWER,
	SHIFT_HIGHER,
};

/* Whether the median of @treatment differs from that of @control by more than 2, and more than 10%. */
enum shift median_shift(struct pmuskid_dist *control, struct pmuskid_dist *treatment);

#endif
