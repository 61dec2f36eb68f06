// SPDX-License-Identifier: GPL-2.0-only
/* The statistics of named regions, against exact ones. */
#include <pmuskid/region.h>

#include "region/monitor.h"
#include "result/json.h"
#include "shared/region_stats.h"

static uint64_t draw_duration_ns(void)
{
	return (uint64_t)g_test_rand_double_range(0,
						  (double)(1ULL << g_test_rand_int_range(1, 36)));
}

static void test_buckets(void)
{
	for (unsigned int bucket = 0; bucket < PMUSKID_BUCKETS; bucket++)
		g_assert_cmpuint(get_bucket_index(get_bucket_midpoint(bucket)), ==, bucket);
	for (int i = 0; i < 100000; i++) {
		uint64_t ns = draw_duration_ns();

		g_assert_cmpuint(llabs((int64_t)(get_bucket_midpoint(get_bucket_index(ns)) - ns)),
				 <=, ns / 64);
	}
	g_assert_cmpuint(get_bucket_index(UINT64_MAX), ==, PMUSKID_BUCKETS - 1);
}

static struct pmuskid_call_id identify_by_duration(const void *timing)
{
	return (struct pmuskid_call_id){
		.time = ((const struct pmuskid_timing *)timing)->gross[PMUSKID_NS]
	};
}

/* Counts a call as pmuskid_region_end() does. */
static void count_call(struct pmuskid_region_stats *stats, uint64_t net, uint64_t irq_ns,
		       unsigned int irq)
{
	struct pmuskid_timing timing = { .known = 1,
					 .disturbed = irq_ns > 0,
					 .gross = { net + irq_ns } };
	struct pmuskid_tally irq_cost = { 1, { irq_ns } };

	if (irq_ns) {
		timing.ledger.classes[PMUSKID_CLASS_IRQ] = irq_cost;
		*breakdown_get_source(breakdown_of(&timing), PMUSKID_CLASS_IRQ, irq) = irq_cost;
	}
	if (!irq_ns && stats_is_in_range(stats, timing.gross))
		stats_add_call_fast(stats, &timing, timing.gross);
	else
		stats_add_call(stats, &timing, identify_by_duration, &timing);
	g_assert_cmpuint(timing.net[PMUSKID_NS], ==, net);
}

static void test_merged_parts_match_the_calls(void)
{
	g_autofree struct pmuskid_region_stats *stats = g_new(struct pmuskid_region_stats, 4);
	g_autoptr(pmuskid_dist) exact = pmuskid_dist_new("ns");
	g_autoptr(pmuskid_dist) bucketed = NULL;
	uint64_t longest = 0, interrupts = 0, worst_irq = 0;

	for (int i = 0; i < 4; i++)
		stats_init(&stats[i]);
	for (int i = 0; i < 20000; i++) {
		uint64_t net = draw_duration_ns(),
			 irq_ns = g_test_rand_bit() ? draw_duration_ns() : 0;
		unsigned int irq = g_test_rand_int_range(0, 2 * PMUSKID_TOTAL_SOURCES);

		count_call(&stats[g_test_rand_int_range(1, 4)], net, irq_ns, irq);
		pmuskid_dist_add(exact, (int64_t)net, 1);
		interrupts += irq_ns;
		if (net + irq_ns > longest) {
			longest = net + irq_ns;
			worst_irq = irq_ns ? irq : 0;
		}
	}
	for (int i = 1; i < 4; i++)
		stats_merge(stats, &stats[i]);

	g_assert_cmpuint(stats->count, ==, 20000);
	g_assert_cmpuint(stats->worst_ids[PMUSKID_WORST_GROSS].time, ==, longest);
	g_assert_cmpuint(stats->worst[PMUSKID_WORST_GROSS].gross[PMUSKID_NS], ==, longest);
	g_assert_cmpuint(stats->worst[PMUSKID_WORST_GROSS].sources[0].number, ==, worst_irq);
	/* Sources beyond the array's capacity are still in their class. */
	g_assert_cmpuint(stats->ledger.nr_sources, ==, PMUSKID_TOTAL_SOURCES);
	g_assert_cmpuint(breakdown_get_total(&stats->ledger, PMUSKID_NS), ==, interrupts);

	bucketed = pmuskid_region_dist(stats, false);
	for (int percent = 0; percent <= 100; percent++) {
		int64_t expected = pmuskid_dist_quantile(exact, percent / 100.0);

		g_assert_cmpint(llabs(pmuskid_dist_quantile(bucketed, percent / 100.0) - expected),
				<=, percent % 100 ? expected / 32 : 0);
	}
}

static void test_interval_excludes_earlier_calls(void)
{
	g_autofree struct pmuskid_region_stats *stats = g_new(struct pmuskid_region_stats, 3);
	struct pmuskid_region_stats *previous = &stats[1], *merged = &stats[2];
	g_autoptr(pmuskid_dist) gross = NULL;

	stats_init(stats);
	count_call(stats, 1000000, 9000000, 3);
	count_call(stats, 10, 0, 0);
	*previous = *stats;
	count_call(stats, 1000, 0, 0);
	count_call(stats, 2000, 50000, 4);
	subtract_region_stats(stats, previous);
	stats_init(merged);
	stats_merge(merged, stats);

	g_assert_cmpuint(merged->count, ==, 2);
	g_assert_cmpuint(merged->net[PMUSKID_NS], ==, 3000);
	g_assert_cmpuint(merged->ledger.nr_sources, ==, 1);
	g_assert_cmpuint(merged->sources[0].number, ==, 4);
	g_assert_cmpuint(merged->worst[PMUSKID_WORST_GROSS].known, ==, 0);
	gross = pmuskid_region_dist(merged, true);
	g_assert_cmpint(llabs(pmuskid_dist_quantile(gross, 0) - 1000), <=, 1000 / 64);
	g_assert_cmpint(llabs(pmuskid_dist_quantile(gross, 1) - 52000), <=, 52000 / 64);
}

/* Another process's statistics may hold anything. */
static void test_hostile_part(void)
{
	g_autofree struct pmuskid_region_stats *stats = g_new(struct pmuskid_region_stats, 2);

	for (int iteration = 0; iteration < 200; iteration++) {
		for (size_t i = 0; i < sizeof(*stats) / sizeof(int); i++)
			((int *)&stats[1])[i] =
				iteration % 2 ? g_test_rand_int() : g_test_rand_int_range(0, 80);
		stats_init(stats);
		stats_merge(stats, &stats[1]);
		g_assert_cmpuint(stats->ledger.nr_sources, <=, PMUSKID_TOTAL_SOURCES);
		g_assert_cmpuint(stats->worst[0].ledger.nr_sources, <=, PMUSKID_TIMING_SOURCES);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/region-stats/buckets", test_buckets);
	g_test_add_func("/region-stats/merged-parts-match-the-calls",
			test_merged_parts_match_the_calls);
	g_test_add_func("/region-stats/hostile-part", test_hostile_part);
	g_test_add_func("/region-stats/interval", test_interval_excludes_earlier_calls);
	return g_test_run();
}
