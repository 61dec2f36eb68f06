// SPDX-License-Identifier: LGPL-2.1-or-later
#include <math.h>

#include "base/stats.h"
#include "compare.h"
#include "result/load.h"

constexpr uint64_t MIN_SAMPLES = 10;
constexpr double MIN_DISTANCE = 0.03;
constexpr double MIN_RATIO = 2;
constexpr int TESTS_PER_CELL = 4;
/* A timer's lateness depends on the load and the clock frequency, so it is tested more loosely. */
#define TIMER_UNIT "nanoseconds"
constexpr double TIMER_TOLERANCE = 1;
constexpr double TIMER_MIN_DISTANCE = 0.25;

static bool have_common_quantity(const struct pmuskid_comparison *comparison, int a, unsigned int b)
{
	for (const struct quantity *quantity = comparison->quantities; quantity->key; quantity++) {
		if (quantity->cells[a].dist && quantity->cells[b].dist)
			return true;
	}
	return false;
}

/*
 * The baseline is the first result of an earlier file with the same setting and core type, or else
 * the first that has a quantity in common: the first file may be from a machine without a PMU.
 * With one file, its earlier results are searched. Returns -1 for a result that is itself a baseline.
 */
static int find_baseline(const struct pmuskid_comparison *comparison, unsigned int index)
{
	const struct compared_result *results = comparison->results, *result = &results[index];
	int first_match = -1;

	if (!index || (!result->file_index && comparison->file_count > 1))
		return -1;
	for (int i = 0;
	     i < (int)index && (!result->file_index || results[i].file_index < result->file_index);
	     i++) {
		if (!have_common_quantity(comparison, i, index))
			continue;
		if (!strcmp(results[i].match_key, result->match_key))
			return i;
		if (first_match < 0)
			first_match = i;
	}
	return MAX(first_match, 0);
}

/* Marks @cell as different in @where, unless an earlier test already has. */
static void record_test(struct cell *cell, const char *where, double p, bool is_large, double alpha)
{
	if (cell->difference || !is_large || p >= alpha)
		return;
	cell->verdict = PMUSKID_VERDICT_DIFFERENT;
	cell->difference = where;
	cell->p = p;
}

/* Tests whether the rate @hits of @trials exceeds MIN_RATIO times the other. */
static void test_rates(struct cell *cell, const char *where, uint64_t hits, uint64_t trials,
		       uint64_t other_hits, uint64_t other_trials, double alpha)
{
	record_test(cell, where, rates_p_value(hits, trials, other_hits, other_trials),
		    to_percent(hits, trials) > MIN_RATIO * to_percent(other_hits, other_trials),
		    alpha);
}

/*
 * The KS distance is insensitive to the tail, which matters most to a replay tool. So count what lies
 * beyond @other's 99th and 99.9th percentiles.
 */
static void test_tail(struct cell *cell, struct pmuskid_dist *dist, struct pmuskid_dist *other,
		      double slack, double alpha)
{
	static const double quantiles[] = { 0.99, 0.999 };

	for (size_t i = 0; i < G_N_ELEMENTS(quantiles); i++) {
		int64_t start = pmuskid_dist_quantile(other, quantiles[i]);
		double threshold = fmin((double)start + fabs((double)start) * slack, 0x1p62);

		if (start != PMUSKID_UNKNOWN)
			test_rates(cell, "tail",
				   dist_count_above(dist, MAX((int64_t)threshold, start)),
				   pmuskid_dist_count(dist), dist_count_above(other, start),
				   pmuskid_dist_count(other), alpha / G_N_ELEMENTS(quantiles));
	}
}

static void test_cell(struct cell *cell, const struct cell *base, double tolerance, double alpha)
{
	uint64_t count = pmuskid_dist_count(cell->dist),
		 base_count = pmuskid_dist_count(base->dist);
	bool is_timer = !strcmp(pmuskid_dist_unit(cell->dist), TIMER_UNIT);
	double slack = tolerance >= 0 ? tolerance : is_timer ? TIMER_TOLERANCE : 0;
	double min_distance = is_timer ? TIMER_MIN_DISTANCE : MIN_DISTANCE;

	cell->verdict = PMUSKID_VERDICT_UNKNOWN;
	if (MIN(count, base_count) >= MIN_SAMPLES) {
		cell->verdict = PMUSKID_VERDICT_SAME;
		cell->distance = ks_distance(cell->dist, base->dist, slack);
		cell->p = ks_p_value(cell->distance, count, base_count);
		cell->resolution = CLAMP(ks_critical(alpha, count, base_count), min_distance, 1);
		record_test(cell, "bulk", cell->p, cell->distance >= min_distance, alpha);
		/* A timer's tail is caused by the machine's other work. */
		if (!is_timer) {
			test_tail(cell, cell->dist, base->dist, slack, alpha);
			test_tail(cell, base->dist, cell->dist, slack, alpha);
		}
	}
	count += cell->lost;
	base_count += base->lost;
	if (count && base_count) {
		test_rates(cell, "lost", cell->lost, count, base->lost, base_count, alpha);
		test_rates(cell, "lost", base->lost, base_count, cell->lost, count, alpha);
	}
}

static unsigned int pair_cells(struct pmuskid_comparison *comparison)
{
	unsigned int pairs = 0;

	for (unsigned int i = 0; i < comparison->result_count; i++) {
		int baseline = find_baseline(comparison, i);

		comparison->results[i].baseline = baseline;
		for (struct quantity *quantity = comparison->quantities;
		     baseline >= 0 && quantity->key; quantity++) {
			struct cell *cells = quantity->cells;

			cells[i].is_paired = cells[i].dist && cells[baseline].dist;
			pairs += cells[i].is_paired;
		}
	}
	return pairs;
}

/* One quantity with too few samples does not keep the others from answering. */
static void test_result(struct pmuskid_comparison *comparison, unsigned int index, double tolerance,
			double alpha)
{
	struct compared_result *result = &comparison->results[index];

	result->verdict = PMUSKID_VERDICT_UNKNOWN;
	for (struct quantity *quantity = comparison->quantities; quantity->key; quantity++) {
		struct cell *cell = &quantity->cells[index];

		if (!cell->is_paired)
			continue;
		test_cell(cell, &quantity->cells[result->baseline], tolerance, alpha);
		if (result->verdict != PMUSKID_VERDICT_DIFFERENT &&
		    cell->verdict != PMUSKID_VERDICT_UNKNOWN)
			result->verdict = cell->verdict;
	}
}

int comparison_evaluate(struct pmuskid_comparison *comparison, double tolerance)
{
	/* Bonferroni's correction, so that a long list of files does not differ by chance. */
	unsigned int pairs = pair_cells(comparison);
	double alpha = SIGNIFICANCE / TESTS_PER_CELL / MAX(pairs, 1);

	if (comparison->result_count < 2)
		return fail(-EINVAL, "name at least two results saved as JSON, or one sweep");
	for (unsigned int i = 0; i < comparison->result_count; i++) {
		if (comparison->results[i].baseline < 0)
			continue;
		test_result(comparison, i, tolerance, alpha);
		comparison->verdict = MAX(comparison->verdict, comparison->results[i].verdict);
	}
	return 0;
}

/* The length of the directory prefix of all @paths, which labels omit. */
static size_t get_common_directory_length(const char *const *paths)
{
	size_t length = 0;

	for (size_t i = 0; paths[0] && paths[0][i]; i++) {
		for (const char *const *path = paths; *path; path++) {
			if ((*path)[i] != paths[0][i])
				return length;
		}
		if (paths[0][i] == '/')
			length = i + 1;
	}
	return length;
}

int pmuskid_compare(const struct pmuskid_compare_options *options,
		    struct pmuskid_comparison **result)
{
	g_autoptr(pmuskid_comparison) comparison = g_new0(struct pmuskid_comparison, 1);
	size_t length = get_common_directory_length(options->paths);
	int err = 0;

	comparison->paths = g_strdupv((char **)options->paths);
	for (const char *const *path = options->paths; *path && !err; path++) {
		json_auto_t *json = NULL;

		err = result_load(*path, &json);
		if (!err)
			err = comparison_add(comparison, *path + length, json);
	}
	if (!err)
		err = comparison_evaluate(comparison, options->tolerance);
	if (!err)
		*result = g_steal_pointer(&comparison);
	return err;
}

enum pmuskid_verdict pmuskid_comparison_verdict(const struct pmuskid_comparison *comparison)
{
	return comparison->verdict;
}
