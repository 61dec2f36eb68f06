// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/stats.h"
#include "candidate.h"
#include "result/margin_rule.h"

static struct pmuskid_margin_candidate evaluate_candidate(const struct pmuskid_margin *margin,
							  uint64_t value)
{
	struct pmuskid_margin_candidate candidate = { .margin = value };
	size_t bin_count;
	const struct pmuskid_bin *bins = pmuskid_dist_bins(margin->stop_lag, &bin_count);

	for (int i = 0; i < PMUSKID_NR_CONDITIONS; i++) {
		struct pmuskid_dist *lags = margin->conditions[i].stop_lag;
		uint64_t lost = margin->conditions[i].lost, misses;

		if (!lags)
			continue;
		misses = dist_count_above(lags, (int64_t)value) + lost;
		candidate.misses += misses;
		candidate.bound =
			MAX(candidate.bound, rate_at_most(misses, pmuskid_dist_count(lags) + lost,
							  margin->confidence));
	}
	for (size_t i = 0; i < bin_count && (uint64_t)bins[i].value < value; i++)
		candidate.events += (double)(value - bins[i].value) * (double)bins[i].count /
				    (double)pmuskid_dist_count(margin->stop_lag);
	return candidate;
}

/* The successor of @value in the series 1, 2, 5, 10, 20... */
static uint64_t get_next_round_number(uint64_t value)
{
	uint64_t leading_digit = value;

	while (leading_digit >= 10)
		leading_digit /= 10;
	return leading_digit == 2 ? value / 2 * 5 : value * 2;
}

/*
 * The miss count falls as the margin grows, so these tests form a fixed sequence, and their bounds
 * need no correction for multiple testing.
 */
static uint64_t recommend_margin(const struct pmuskid_margin *margin, double miss_rate)
{
	uint64_t safe_margin = get_safe_margin(pmuskid_dist_quantile(margin->stop_lag, 1));

	for (uint64_t value = 1; miss_rate && value < safe_margin;
	     value = get_next_round_number(value)) {
		if (evaluate_candidate(margin, value).bound <= miss_rate)
			return value;
	}
	return safe_margin;
}

void margin_evaluate(struct pmuskid_margin *margin, const struct pmuskid_margin_options *options)
{
	g_autoptr(pmuskid_dist) values = pmuskid_dist_new("");
	const struct pmuskid_bin *bins;
	int64_t min_lag, max_lag;

	margin->margin = PMUSKID_UNKNOWN;
	if (pmuskid_dist_count(margin->stop_lag)) {
		margin->margin = (int64_t)recommend_margin(margin, options->miss_rate);
		min_lag = pmuskid_dist_quantile(margin->stop_lag, 0);
		max_lag = MAX(margin->margin, pmuskid_dist_quantile(margin->stop_lag, 1));
		for (int64_t value = 1; value <= 5 * max_lag;
		     value = (int64_t)get_next_round_number(value)) {
			if ((int64_t)get_next_round_number(value) >= min_lag)
				pmuskid_dist_add(values, value, 1);
		}
	}
	pmuskid_dist_add(values, margin->margin, margin->margin != PMUSKID_UNKNOWN);
	pmuskid_dist_add(values, margin->rr_margin, margin->rr_margin != PMUSKID_UNKNOWN);
	for (size_t i = 0; i < options->nr_margins; i++)
		pmuskid_dist_add(values, (int64_t)MIN(options->margins[i], INT64_MAX), 1);

	bins = pmuskid_dist_bins(values, &margin->nr_candidates);
	margin->candidates = g_new(struct pmuskid_margin_candidate, margin->nr_candidates);
	for (size_t i = 0; i < margin->nr_candidates; i++)
		margin->candidates[i] = evaluate_candidate(margin, bins[i].value);
}

const struct pmuskid_margin_candidate *margin_find_candidate(const struct pmuskid_margin *margin,
							     int64_t value)
{
	for (size_t i = 0; i < margin->nr_candidates; i++) {
		if ((int64_t)margin->candidates[i].margin == value)
			return &margin->candidates[i];
	}
	return NULL;
}
