// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cache.h>

#include "cost_entry.h"

struct pmuskid_calibration kernel_overheads __read_mostly;

void breakdown_add_entry(struct pmuskid_ledger *breakdown, struct pmuskid_tally *source,
			 const struct pmuskid_calibration *overheads,
			 const struct cost_entry *entry, u32 units)
{
	static const struct pmuskid_toll no_overhead;
	const struct pmuskid_toll *overhead =
		entry->path == PATH_NONE ? &no_overhead : &overheads->paths[entry->path];
	struct pmuskid_tally total = { .count = entry->counted };

	for_each_unit(unit) {
		if (!(units & UNIT_BIT(unit)))
			continue;
		total.cost[unit] = entry->measured[unit] + overhead->cost[unit];
		/*
		 * The outer handler's measurement includes a nested interrupt's overhead, so add
		 * that to @handlers and not to @uncertainty.
		 */
		breakdown->handlers[unit] +=
			entry->nested ? total.cost[unit] : entry->measured[unit];
		breakdown->uncertainty[unit] += entry->nested ? 0 : overhead->spread[unit];
	}
	irq_cost_add(&breakdown->classes[entry->type], &total);
	if (source)
		irq_cost_add(source, &total);
}
