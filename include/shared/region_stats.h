/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Updating the statistics of a named region, in the module and in the library. */
#ifndef PMUSKID_SHARED_REGION_STATS_H
#define PMUSKID_SHARED_REGION_STATS_H

#include "irq_breakdown.h"

#ifdef __KERNEL__
#include <linux/string.h>
#include <asm/barrier.h>
#include <asm/local64.h>
/* An interrupt handler on the same CPU may update the same region. */
#define stats_add_word(word, value) local64_add(value, (local64_t *)(word))
#define stats_write_barrier() smp_wmb() /* pairs with the readers' checks of @sequence */
#else
#include <string.h>
#define stats_add_word(word, value) (*(word) += (value))
#define stats_write_barrier() __atomic_thread_fence(__ATOMIC_RELEASE)
#endif

#define BUCKET_BITS 5

static __always_inline __u64 get_bucket_index(__u64 value)
{
	__u64 shift = (63 ^ __builtin_clzll(value | 1 << BUCKET_BITS)) - BUCKET_BITS;
	__u64 bucket = (shift << BUCKET_BITS) + (value >> shift);

	return bucket < PMUSKID_BUCKETS ? bucket : PMUSKID_BUCKETS - 1;
}

static inline __u64 get_bucket_midpoint(unsigned int bucket)
{
	unsigned int shift = bucket < 2 << BUCKET_BITS ? 0 : (bucket >> BUCKET_BITS) - 1;

	return ((__u64)(bucket - (shift << BUCKET_BITS)) << shift) + ((1ULL << shift) >> 1);
}

static inline void stats_init(struct pmuskid_region_stats *stats)
{
	memset(stats, 0, sizeof(*stats));
	memset(stats->min, 0xff, sizeof(stats->min));
}

static inline int stats_is_new_worst(const struct pmuskid_region_stats *stats,
				     const struct pmuskid_timing *timing, enum pmuskid_worst kind)
{
	const struct pmuskid_timing *worst = &stats->worst[kind];

	if (kind == PMUSKID_WORST_NET)
		return !worst->known || timing->net[PMUSKID_NS] > worst->net[PMUSKID_NS];
	return !worst->known || timing->gross[PMUSKID_NS] > worst->gross[PMUSKID_NS];
}

static inline void stats_set_worst(struct pmuskid_region_stats *stats, enum pmuskid_worst kind,
				   const struct pmuskid_timing *timing, struct pmuskid_call_id id)
{
	struct pmuskid_timing *worst = &stats->worst[kind];
	size_t size = __builtin_offsetof(struct pmuskid_timing, ledger);

	/* Copy only the initialised part: the rest of a kernel span is stale stack memory. */
	if (timing->disturbed)
		size = (const char *)&timing->sources[timing->ledger.nr_sources] -
		       (const char *)timing;
	stats->sequence++;
	stats_write_barrier();
	memset(worst, 0, sizeof(*worst));
	memcpy(worst, timing, size);
	stats->worst_ids[kind] = id;
	stats_write_barrier();
	stats->sequence++;
}

/* Whether @cost lies between the minimum and the maximum so far, in every unit. */
static __always_inline int stats_is_in_range(const struct pmuskid_region_stats *stats,
					     const __u64 *cost)
{
#pragma GCC unroll 4
	for_each_unit(unit) {
		if (__builtin_expect(cost[unit] < stats->min[unit] || cost[unit] > stats->max[unit],
				     0))
			return 0;
	}
	return 1;
}

/* Counts an uninterrupted call whose @cost is in range. It is safe with interrupts enabled. */
static __always_inline void stats_add_call_fast(struct pmuskid_region_stats *stats,
						struct pmuskid_timing *timing, const __u64 *cost)
{
	__u64 bucket = get_bucket_index(cost[PMUSKID_NS]);

#pragma GCC unroll 4
	for_each_unit(unit) {
		timing->net[unit] = cost[unit];
		stats_add_word(&stats->net[unit], cost[unit]);
	}
	stats_add_word(&stats->net_ns[bucket], 1);
	stats_add_word(&stats->gross_ns[bucket], 1);
	stats_add_word(&stats->count, 1);
}

/*
 * Sets the net cost of any call, and counts it. The caller must exclude other writers of @stats.
 * @identify_call is called, with @context, only for a new worst call.
 */
static inline void stats_add_call(struct pmuskid_region_stats *stats, struct pmuskid_timing *timing,
				  struct pmuskid_call_id (*identify_call)(const void *context),
				  const void *context)
{
	for_each_unit(unit) {
		__u64 net = timing->gross[unit];

		if (timing->disturbed)
			net = subtract_saturating(net, breakdown_get_total(&timing->ledger, unit));
		timing->net[unit] = net;
		stats->net[unit] += net;
		stats->interrupts[unit] += timing->gross[unit] - net;
		if (net < stats->min[unit])
			stats->min[unit] = net;
		if (net > stats->max[unit])
			stats->max[unit] = net;
	}
	stats->net_ns[get_bucket_index(timing->net[PMUSKID_NS])]++;
	stats->gross_ns[get_bucket_index(timing->gross[PMUSKID_NS])]++;
	stats->count++;
	if (timing->disturbed) {
		stats->disturbed++;
		breakdown_add(breakdown_of(stats), breakdown_of(timing));
	}
	for (unsigned int kind = 0; kind < PMUSKID_WORSTS; kind++) {
		if (stats_is_new_worst(stats, timing, kind))
			stats_set_worst(stats, kind, timing, identify_call(context));
	}
}

/* Adds the statistics of one CPU or thread to @sum. */
static inline void stats_merge(struct pmuskid_region_stats *sum,
			       const struct pmuskid_region_stats *part)
{
	sum->count += part->count;
	sum->disturbed += part->disturbed;
	cost_add(sum->net, part->net);
	cost_add(sum->interrupts, part->interrupts);
	for_each_unit(unit) {
		if (part->min[unit] < sum->min[unit])
			sum->min[unit] = part->min[unit];
		if (part->max[unit] > sum->max[unit])
			sum->max[unit] = part->max[unit];
	}
	for (unsigned int i = 0; i < PMUSKID_WORSTS; i++) {
		const struct pmuskid_timing *worst = &part->worst[i];

		if (worst->known && worst->ledger.nr_sources <= PMUSKID_TIMING_SOURCES &&
		    stats_is_new_worst(sum, worst, i))
			stats_set_worst(sum, i, worst, part->worst_ids[i]);
	}
	breakdown_add(breakdown_of(sum), breakdown_of(part));
	for (unsigned int i = 0; i < PMUSKID_BUCKETS; i++) {
		sum->net_ns[i] += part->net_ns[i];
		sum->gross_ns[i] += part->gross_ns[i];
	}
}

#endif
