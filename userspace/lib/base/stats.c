// SPDX-License-Identifier: LGPL-2.1-or-later
/* Exact bounds and tests on counts, and tests on histograms. */
#include <math.h>

#include "stats.h"

#define BISECTIONS 60
#define NEGLIGIBLE 1e-17
/* Enough terms for the tails of a billion hits; it bounds the run time for larger counts in a file. */
#define MAX_TERMS (1 << 18)

#define SHIFT_FLOOR 2.0
#define SHIFT_FRACTION 0.1
#define SHIFT_MIN_SAMPLES 20
#define SHIFT_SUFFICIENT_SAMPLES 200
#define Z_999 3.09 /* the normal deviate with SIGNIFICANCE above it */

static double get_log_factorial(double n)
{
	int sign;

	return lgamma_r(n + 1, &sign);
}

static double get_log_binomial(double n, double k)
{
	return get_log_factorial(n) - get_log_factorial(k) - get_log_factorial(n - k);
}

/* P(X <= k) for a rate of at least k / n, where the terms decrease from k downwards. */
static double sum_binomial_tail(double k, double n, double rate)
{
	double term = exp(get_log_binomial(n, k) + k * log(rate) + (n - k) * log1p(-rate)),
	       sum = term;

	for (int i = 0; i < MAX_TERMS && k > 0 && term > sum * NEGLIGIBLE; i++, k--) {
		term *= k / (n - k + 1) * (1 - rate) / rate;
		sum += term;
	}
	return sum;
}

double rate_at_most(uint64_t hits, uint64_t trials, double confidence)
{
	double low, high = 1;

	if (hits >= trials)
		return 1;
	low = (double)hits / (double)trials;
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;

		if (sum_binomial_tail((double)hits, (double)trials, middle) > 1 - confidence)
			low = middle;
		else
			high = middle;
	}
	return high;
}

double rate_at_least(uint64_t hits, uint64_t trials, double confidence)
{
	return 1 - rate_at_most(trials - hits, trials, confidence);
}

uint64_t trials_needed(double rate, double confidence)
{
	return (uint64_t)ceil(log1p(-confidence) / log1p(-rate));
}

/* The probability that at most @k of @hits are in @n of @total trials; @k is below the mean. */
static double sum_hypergeometric_tail(double k, double n, double hits, double total)
{
	double term = exp(get_log_binomial(n, k) + get_log_binomial(total - n, hits - k) -
			  get_log_binomial(total, hits));
	double sum = term;

	for (int i = 0; i < MAX_TERMS && k > 0 && term > sum * NEGLIGIBLE; i++, k--) {
		term *= k * (total - n - hits + k) / ((n - k + 1) * (hits - k + 1));
		sum += term;
	}
	return sum;
}

double rates_p_value(uint64_t hits_a, uint64_t trials_a, uint64_t hits_b, uint64_t trials_b)
{
	double a = (double)hits_a, na = (double)trials_a, b = (double)hits_b, nb = (double)trials_b;

	if (a * nb <= b * na)
		return fmin(1, 2 * sum_hypergeometric_tail(a, na, a + b, na + nb));
	return fmin(1, 2 * sum_hypergeometric_tail(b, nb, a + b, na + nb));
}

uint64_t dist_count_above(struct pmuskid_dist *dist, int64_t value)
{
	uint64_t count = 0;
	size_t bin_count;
	const struct pmuskid_bin *bins = pmuskid_dist_bins(dist, &bin_count);

	while (bin_count && bins[bin_count - 1].value > value)
		count += bins[--bin_count].count;
	return count;
}

static double get_max_cdf_difference(struct pmuskid_dist *a, struct pmuskid_dist *b,
				     double tolerance)
{
	size_t bin_count_a, bin_count_b, j = 0;
	const struct pmuskid_bin *bins_a = pmuskid_dist_bins(a, &bin_count_a);
	const struct pmuskid_bin *bins_b = pmuskid_dist_bins(b, &bin_count_b);
	double cumulative_a = 0, cumulative_b = 0, max_difference = 0;

	for (size_t i = 0; i < bin_count_a; i++) {
		double value = (double)bins_a[i].value;

		cumulative_a += (double)bins_a[i].count;
		for (;
		     j < bin_count_b && (double)bins_b[j].value <= value + fabs(value) * tolerance;
		     j++)
			cumulative_b += (double)bins_b[j].count;
		max_difference =
			fmax(max_difference, cumulative_a / (double)pmuskid_dist_count(a) -
						     cumulative_b / (double)pmuskid_dist_count(b));
	}
	return max_difference;
}

double ks_distance(struct pmuskid_dist *a, struct pmuskid_dist *b, double tolerance)
{
	return fmax(get_max_cdf_difference(a, b, tolerance),
		    get_max_cdf_difference(b, a, tolerance));
}

static double get_effective_count(uint64_t a, uint64_t b)
{
	return (double)a * (double)b / ((double)a + (double)b);
}

/* The first term of Kolmogorov's series: an upper bound, and tight wherever p is small. */
double ks_p_value(double distance, uint64_t count_a, uint64_t count_b)
{
	return fmin(1, 2 * exp(-2 * get_effective_count(count_a, count_b) * distance * distance));
}

double ks_critical(double p, uint64_t count_a, uint64_t count_b)
{
	return sqrt(log(2 / p) / (2 * get_effective_count(count_a, count_b)));
}

struct median {
	double low;
	double value;
	double high;
};

/* The number of samples below the true median is binomial, so two ranks enclose it. */
static struct median estimate_median(struct pmuskid_dist *dist)
{
	double ranks = Z_999 / (2 * sqrt((double)pmuskid_dist_count(dist)));

	return (struct median){ (double)pmuskid_dist_quantile(dist, 0.5 - ranks),
				(double)pmuskid_dist_quantile(dist, 0.5),
				(double)pmuskid_dist_quantile(dist, 0.5 + ranks) };
}

enum shift median_shift(struct pmuskid_dist *control, struct pmuskid_dist *treatment)
{
	uint64_t count_a = control ? pmuskid_dist_count(control) : 0;
	uint64_t count_b = treatment ? pmuskid_dist_count(treatment) : 0;
	struct median a, b;
	double tolerance, p;

	if (MIN(count_a, count_b) < SHIFT_MIN_SAMPLES)
		return SHIFT_UNKNOWN;
	a = estimate_median(control);
	b = estimate_median(treatment);
	tolerance = fmax(SHIFT_FLOOR, SHIFT_FRACTION * fabs(a.value));
	p = ks_p_value(ks_distance(control, treatment, 0), count_a, count_b);
	if (p < SIGNIFICANCE && fabs(a.value - b.value) > tolerance)
		return b.value < a.value ? SHIFT_LOWER : SHIFT_HIGHER;
	/* SHIFT_NONE requires enough samples to have detected a shift of @tolerance. */
	if (fmax(a.high - b.low, b.high - a.low) <= tolerance ||
	    MIN(count_a, count_b) >= SHIFT_SUFFICIENT_SAMPLES)
		return SHIFT_NONE;
	return SHIFT_UNKNOWN;
}
