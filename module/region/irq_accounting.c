// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "calibrate.h"
#include "core/session.h"
#include "cpu_counters.h"
#include "hooks.h"
#include "irq_accounting.h"
#include "region.h"

/* Serialises the hooks' attachment, the counters' references, calibration and @regions. */
static DEFINE_MUTEX(accounting_lock);
static unsigned int user_count;
static u32 calibrated_units;
static u64 empty_cost[PMUSKID_UNITS];
static LIST_HEAD(regions); /* sorted by id */
static u64 last_region_id;

/* Gives each region the current @empty_cost, and permanently removes its invalid units. */
static void update_regions(void)
{
	struct pmuskid_region *region;

	list_for_each_entry(region, &regions, node) {
		WRITE_ONCE(region->valid_units, region->valid_units & READ_ONCE(valid_units));
		for_each_unit(unit)
			WRITE_ONCE(region->empty_cost[unit], empty_cost[unit]);
	}
}

/* Each counter adds to the cost of the hooks, so a calibration is valid for one set of units. */
static int update_calibration(void)
{
	int err = 0;

	if (READ_ONCE(valid_units) != calibrated_units)
		err = calibrate_kernel_overheads(empty_cost);
	if (!err)
		calibrated_units = READ_ONCE(valid_units);
	update_regions();
	return err;
}

static void put_units_locked(u32 units)
{
	cpu_counters_put(units);
	if (!--user_count) {
		hooks_detach();
		calibrated_units = 0;
	}
}

/* Restarts evicted counters for new users. Existing regions have a gap, so they lose those units. */
static void restart_invalid_units(void)
{
	u32 units = READ_ONCE(valid_units);

	update_regions();
	cpu_counters_restart(~units);
}

static int get_units_locked(bool use_counters, const struct pmuskid_counter *event,
			    unsigned int encoding_count)
{
	static const struct pmuskid_counter defaults[] = {
		[PMUSKID_CYCLES] = { .config = PERF_COUNT_HW_CPU_CYCLES },
		[PMUSKID_INSTRUCTIONS] = { .config = PERF_COUNT_HW_INSTRUCTIONS },
	};
	u32 units = UNIT_BIT(PMUSKID_NS);
	int err;

	if (!user_count)
		cpu_counters_init();
	if (!clock_ns_scale)
		return -EOPNOTSUPP;
	err = user_count ? 0 : hooks_attach();
	if (err)
		return err;
	user_count++;
	if (use_counters)
		restart_invalid_units();
	for (unsigned int unit = PMUSKID_CYCLES; use_counters && unit < PMUSKID_EVENT; unit++) {
		err = cpu_counters_get(unit, &defaults[unit], 1);
		if (err == -ENOMEM)
			goto put_units;
		units |= err ? 0 : UNIT_BIT(unit);
	}
	if (encoding_count) {
		err = cpu_counters_get(PMUSKID_EVENT, event, encoding_count);
		if (err)
			goto put_units;
		units |= UNIT_BIT(PMUSKID_EVENT);
	}
	err = update_calibration();
	if (!err)
		return units;
put_units:
	put_units_locked(units);
	return err;
}

int irq_accounting_get(bool use_counters, const struct pmuskid_counter *event,
		       unsigned int encoding_count)
{
	int ret;

	if (mutex_lock_killable(&accounting_lock))
		return -EINTR;
	ret = get_units_locked(use_counters, event, encoding_count);
	mutex_unlock(&accounting_lock);
	return ret;
}

void irq_accounting_put(u32 units)
{
	mutex_lock(&accounting_lock);
	put_units_locked(units);
	/* On failure, the overheads remain a few instructions too high. */
	if (user_count)
		update_calibration();
	mutex_unlock(&accounting_lock);
}

struct pmuskid_region *pmuskid_region_create(const char *name, const struct pmuskid_counter *event)
{
	struct pmuskid_region *region;
	int ret;

	if (!name || !*name || strlen(name) >= PMUSKID_REGION_NAME)
		return ERR_PTR(-EINVAL);
	region = region_alloc();
	if (!region)
		return ERR_PTR(-ENOMEM);
	strscpy(region->name, name, sizeof(region->name));
	if (event)
		region->event = *event;

	mutex_lock(&accounting_lock);
	ret = get_units_locked(true, event, !!event);
	if (ret >= 0) {
		region->held_units = ret;
		region->valid_units = ret;
		region->id = ++last_region_id;
		list_add_tail(&region->node, &regions);
		update_regions();
	}
	mutex_unlock(&accounting_lock);
	if (ret >= 0)
		return region;

	region_free(region);
	/* Other modules understand only errno values, not reasons. */
	if (pmuskid_error_to_reason(ret))
		ret = ret == pmuskid_reason_to_error(EVENT) ? -EOPNOTSUPP : -EBUSY;
	return ERR_PTR(ret);
}
EXPORT_SYMBOL_GPL(pmuskid_region_create);

void pmuskid_region_destroy(struct pmuskid_region *region)
{
	if (IS_ERR_OR_NULL(region))
		return;
	mutex_lock(&accounting_lock);
	list_del(&region->node);
	mutex_unlock(&accounting_lock);
	irq_accounting_put(region->held_units);
	region_free(region);
}
EXPORT_SYMBOL_GPL(pmuskid_region_destroy);

int region_read_next(struct pmuskid_region_query *query, struct pmuskid_region_stats *stats)
{
	struct pmuskid_region *region;
	int err = -ENOENT;

	mutex_lock(&accounting_lock);
	list_for_each_entry(region, &regions, node) {
		if (region->id > query->id) {
			query->id = region->id;
			query->event = region->event;
			err = pmuskid_region_read(region, stats);
			break;
		}
	}
	mutex_unlock(&accounting_lock);
	return err;
}
