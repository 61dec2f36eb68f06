// SPDX-License-Identifier: LGPL-2.1-or-later
/* The distribution of a region's durations, from its histograms and its exact extremes. */
#include <pmuskid/region.h>

#include "base/common.h"
#include "shared/region_stats.h"

struct pmuskid_dist *pmuskid_region_dist(const struct pmuskid_region_stats *stats, bool gross)
{
	const struct pmuskid_timing *worst = &stats->worst[PMUSKID_WORST_GROSS];
	uint64_t max = MAX(stats->max[PMUSKID_NS], gross ? worst->gross[PMUSKID_NS] : 0);
	uint64_t min = MIN(stats->min[PMUSKID_NS], max);
	const __u64 *counts = gross ? stats->gross_ns : stats->net_ns;
	struct pmuskid_dist *dist = pmuskid_dist_new("ns");

	for (unsigned int i = 0; i < PMUSKID_BUCKETS; i++) {
		uint64_t count = counts[i];

		/* The buckets of @max and @min each hold one call whose exact duration is known. */
		if (count && i == get_bucket_index(max)) {
			pmuskid_dist_add(dist, (int64_t)max, 1);
			count--;
		}
		if (count && !gross && i == get_bucket_index(min)) {
			pmuskid_dist_add(dist, (int64_t)min, 1);
			count--;
		}
		/* An interval's longest call may be unknown, and then lies in a bucket above @max. */
		if (count && i > get_bucket_index(max))
			max = get_bucket_midpoint(i);
		if (count)
			pmuskid_dist_add(dist, (int64_t)CLAMP(get_bucket_midpoint(i), min, max),
					 count);
	}
	return dist;
}
