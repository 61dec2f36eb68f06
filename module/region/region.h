/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's named regions and their per-CPU statistics. */
#ifndef PMUSKID_MODULE_REGION_H
#define PMUSKID_MODULE_REGION_H

#include <linux/pmuskid_region.h>

struct pmuskid_region {
	struct pmuskid_region_stats __percpu *stats;
	u64 empty_cost[PMUSKID_UNITS]; /* of begin and end themselves */
	u32 valid_units;	       /* those of @held_units that have had no gap */
	u32 held_units;
	u64 id;
	struct list_head node;
	struct pmuskid_counter event;
	char name[PMUSKID_REGION_NAME];
};

/* Returns a region that is not in the list of named regions and measures nanoseconds, or NULL. */
struct pmuskid_region *region_alloc(void);
void region_free(struct pmuskid_region *region);

#endif
