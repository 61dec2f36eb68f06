// SPDX-License-Identifier: GPL-2.0-only
/*
 * Regions around routines of known cost. Writing "NAME CALLS ITERATIONS" to the parameter run makes
 * that many calls, in a new region of that name, which stays until the module is unloaded. The
 * name's prefix selects the routine:
 *
 *	sleep	half the iterations, a sleep of 2 ms, and the other half
 *	migrate	the same with a move to another CPU
 *	nest	the same around a call of the region "inner", with as many iterations again
 *	irq	in a hard interrupt's handler
 *	event	with branches as the chosen event
 *	pairs	no iterations, but ITERATIONS empty calls of "inner" in each
 *
 * Any other name runs only the loop.
 */
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/pmuskid_region.h>
#include <linux/sched.h>

static struct pmuskid_region *regions[32], *inner, *outer;
static unsigned int region_count;
static unsigned long iterations;

#include "reference_calls.h"

static void sleep_2ms(void)
{
	usleep_range(2000, 2001);
}

static void migrate_to_other_cpu(void)
{
	set_cpus_allowed_ptr(current,
			     cpumask_of(cpumask_any_but(cpu_online_mask, raw_smp_processor_id())));
}

static void call_in_handler(struct irq_work *work)
{
	call_plain(outer);
}

static void call_by_name(const char *name)
{
	static struct irq_work handler = IRQ_WORK_INIT_HARD(call_in_handler);

	if (str_has_prefix(name, "sleep")) {
		call_around(sleep_2ms);
	} else if (str_has_prefix(name, "migrate") && num_online_cpus() > 1) {
		call_around(migrate_to_other_cpu);
	} else if (str_has_prefix(name, "nest")) {
		call_around(call_inner);
	} else if (str_has_prefix(name, "irq")) {
		irq_work_queue(&handler);
		irq_work_sync(&handler);
	} else if (str_has_prefix(name, "pairs")) {
		call_pairs();
	} else {
		call_plain(outer);
	}
}

/* The module's parameter lock serialises the writers. */
static int run_calls(const char *text, const struct kernel_param *unused)
{
	static const struct pmuskid_counter branches = {
		.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
	};
	unsigned int calls;
	char name[32];

	if (!inner || sscanf(text, "%31s %u %lu", name, &calls, &iterations) != 3 || iterations < 2)
		return -EINVAL;
	if (region_count == ARRAY_SIZE(regions))
		return -ENOSPC;
	outer = pmuskid_region_create(name, str_has_prefix(name, "event") ? &branches : NULL);
	if (IS_ERR(outer))
		return PTR_ERR(outer);
	regions[region_count++] = outer;
	while (calls-- && !fatal_signal_pending(current)) {
		call_by_name(name);
		cond_resched();
	}
	return 0;
}

static const struct kernel_param_ops run_ops = { .set = run_calls };
module_param_cb(run, &run_ops, NULL, 0200);

static int __init reference_init(void)
{
	struct pmuskid_region *region = pmuskid_region_create("inner", NULL);

	if (IS_ERR(region))
		return PTR_ERR(region);
	inner = region;
	return 0;
}

static void __exit reference_exit(void)
{
	while (region_count)
		pmuskid_region_destroy(regions[--region_count]);
	pmuskid_region_destroy(inner);
}

module_init(reference_init);
module_exit(reference_exit);

MODULE_DESCRIPTION("Regions of known cost, for pmuskid's tests");
MODULE_LICENSE("GPL");
