// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/slab.h>

#include "cpu_counters.h"
#include "region.h"
#include "shared/region_stats.h"

struct pmuskid_region *region_alloc(void)
{
	struct pmuskid_region *region = kzalloc(sizeof(*region), GFP_KERNEL);
	int cpu;

	if (!region)
		return NULL;
	region->stats = alloc_percpu(struct pmuskid_region_stats);
	if (!region->stats) {
		kfree(region);
		return NULL;
	}
	for_each_possible_cpu(cpu)
		stats_init(per_cpu_ptr(region->stats, cpu));
	region->valid_units = UNIT_BIT(PMUSKID_NS);
	return region;
}

void region_free(struct pmuskid_region *region)
{
	free_percpu(region->stats);
	kfree(region);
}

/* An IPI would interrupt the region, so none is sent, and the sums may differ by one call. */
static void copy_stats(struct pmuskid_region_stats *copy, const struct pmuskid_region_stats *stats)
{
	u32 sequence;

	do {
		cond_resched();
		/* Both barriers pair with stats_write_barrier(). */
		sequence = smp_load_acquire(&stats->sequence);
		memcpy(copy, stats, sizeof(*copy));
		smp_rmb(); /* orders the copy before the second load of @sequence */
	} while (sequence & 1 || sequence != READ_ONCE(stats->sequence));
}

int pmuskid_region_read(struct pmuskid_region *region, struct pmuskid_region_stats *stats)
{
	struct pmuskid_region_stats *cpu_stats = kvmalloc(sizeof(*cpu_stats), GFP_KERNEL);
	int cpu;

	if (!cpu_stats)
		return -ENOMEM;
	stats_init(stats);
	for_each_possible_cpu(cpu) {
		copy_stats(cpu_stats, per_cpu_ptr(region->stats, cpu));
		stats_merge(stats, cpu_stats);
	}
	kvfree(cpu_stats);
	memcpy(stats->name, region->name, sizeof(stats->name));
	stats->known = READ_ONCE(region->valid_units) & READ_ONCE(valid_units);
	return 0;
}
EXPORT_SYMBOL_GPL(pmuskid_region_read);
