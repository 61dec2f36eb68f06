// SPDX-License-Identifier: GPL-2.0-only
/* The statistics against known values, and their error rates against simulation. */
#include <math.h>

#include "base/stats.h"
#include "compare/compare.h"
#include "margin/candidate.h"

#define TRIALS 300

static void test_known_values(void)
{
	/* With no hit the bound has a closed form; the others are quantiles of beta distributions. */
	g_assert_cmpfloat_with_epsilon(rate_at_most(0, 1000, 0.95), 1 - pow(0.05, 0.001), 1e-12);
	g_assert_cmpfloat_with_epsilon(rate_at_most(5, 10, 0.975), 0.8129140, 1e-6);
	g_assert_cmpfloat_with_epsilon(rate_at_least(5, 10, 0.975), 0.1870860, 1e-6);
	g_assert_cmpfloat_with_epsilon(rate_at_most(1, 1000000000, 0.95), 4.743865e-9, 1e-13);
	g_assert_cmpfloat(rate_at_most(7, 7, 0.95), ==, 1);
	g_assert_cmpuint(trials_needed(0.001, 0.95), ==, 2995);
	/* Fisher's tea: 3 of 4 against 1 of 4 has a one-sided chance of 17 in 70. */
	g_assert_cmpfloat_with_epsilon(rates_p_value(3, 4, 1, 4), 34.0 / 70, 1e-9);
	g_assert_cmpfloat_with_epsilon(rates_p_value(0, 4, 4, 4), 2.0 / 70, 1e-9);
	g_assert_cmpfloat_with_epsilon(ks_critical(0.05, 200, 200), 0.1358, 1e-4);
}

static int64_t draw_uniform(void)
{
	return g_test_rand_int_range(10, 61);
}

static int64_t draw_shifted(void)
{
	return draw_uniform() + 10;
}

static int64_t draw_heavy_tail(void)
{
	return (int64_t)(10 / pow(1 - g_test_rand_double(), 1 / 1.5));
}

static int64_t draw_rarely_late(void)
{
	return g_test_rand_int_range(0, 50) ? draw_uniform() : 50000;
}

static struct pmuskid_dist *draw_dist(int64_t (*source)(void), int count)
{
	struct pmuskid_dist *dist = pmuskid_dist_new("instructions");

	while (count--)
		pmuskid_dist_add(dist, source(), 1);
	return dist;
}

static int count_differences(int64_t (*a)(void), int64_t (*b)(void), int count)
{
	int difference_count = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		g_autoptr(pmuskid_comparison) comparison = g_new0(struct pmuskid_comparison, 1);

		for (int i = 0; i < 2; i++) {
			g_autoptr(pmuskid_dist) dist = draw_dist(i ? b : a, count);
			json_auto_t *json = json_pack("{so}", "skid", dist_to_json(dist));

			g_assert_cmpint(comparison_add(comparison, "drawn", json), ==, 0);
		}
		g_assert_cmpint(comparison_evaluate(comparison, -1), ==, 0);
		difference_count += comparison->verdict == PMUSKID_VERDICT_DIFFERENT;
	}
	return difference_count;
}

static void test_false_alarms(void)
{
	int alarms = count_differences(draw_uniform, draw_uniform, 2000) +
		     count_differences(draw_heavy_tail, draw_heavy_tail, 2000);

	g_test_message("%d false alarms in %d", alarms, 2 * TRIALS);
	g_assert_cmpint(alarms, <=, 5);
}

static void test_power(void)
{
	g_assert_cmpint(count_differences(draw_uniform, draw_shifted, 1000), ==, TRIALS);
	/* Too small a share for the distance, so this is the tail's test alone. */
	g_assert_cmpint(count_differences(draw_uniform, draw_rarely_late, 3000), ==, TRIALS);
}

static void test_shift(void)
{
	g_autoptr(pmuskid_dist) a = draw_dist(draw_uniform, 1000),
				b = draw_dist(draw_uniform, 1000),
				few = draw_dist(draw_uniform, 30);
	g_autoptr(pmuskid_dist) higher = draw_dist(draw_shifted, 1000);

	g_assert_cmpint(median_shift(a, b), ==, SHIFT_NONE);
	g_assert_cmpint(median_shift(a, higher), ==, SHIFT_HIGHER);
	g_assert_cmpint(median_shift(higher, a), ==, SHIFT_LOWER);
	g_assert_cmpint(median_shift(a, few), ==, SHIFT_UNKNOWN);
	g_assert_cmpint(median_shift(a, NULL), ==, SHIFT_UNKNOWN);
}

static struct pmuskid_margin *evaluate_random_margin(double miss_rate)
{
	struct pmuskid_margin *margin = g_new0(struct pmuskid_margin, 1);

	margin->confidence = 0.95;
	margin->rr_margin = PMUSKID_UNKNOWN;
	margin->stop_lag = pmuskid_dist_new("events");
	for (int i = 0; i < PMUSKID_NR_CONDITIONS; i++) {
		struct pmuskid_dist *lags = draw_dist(draw_heavy_tail, 1000);
		size_t count;
		const struct pmuskid_bin *bins = pmuskid_dist_bins(lags, &count);

		margin->conditions[i].stop_lag = lags;
		while (count--)
			pmuskid_dist_add(margin->stop_lag, bins[count].value, bins[count].count);
	}
	margin_evaluate(margin, &(struct pmuskid_margin_options){ .miss_rate = miss_rate });
	return margin;
}

/* The true miss rate of draw_heavy_tail() is known, so the bound can be checked without a fresh run. */
static void test_margin_bound(void)
{
	static const double rates[] = { 0, 0.02 };

	for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
		int violation_count = 0;

		for (int trial = 0; trial < TRIALS; trial++) {
			g_autoptr(pmuskid_margin) margin = evaluate_random_margin(rates[i]);
			double bound = margin_find_candidate(margin, margin->margin)->bound;

			violation_count += pow(10 / ((double)margin->margin + 1), 1.5) > bound;
			g_assert_cmpfloat(bound, <=, rates[i] ?: 0.003);
		}
		g_test_message("miss rate %g: %d broken bounds in %d", rates[i], violation_count,
			       TRIALS);
		g_assert_cmpint(violation_count, <=, TRIALS / 20);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/stats/known-values", test_known_values);
	g_test_add_func("/stats/false-alarms", test_false_alarms);
	g_test_add_func("/stats/power", test_power);
	g_test_add_func("/stats/shift", test_shift);
	g_test_add_func("/stats/margin-bound", test_margin_bound);
	return g_test_run();
}
