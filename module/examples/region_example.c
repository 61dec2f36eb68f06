// SPDX-License-Identifier: GPL-2.0-only
/*
 * A numerical routine in ring 0 that measures its own execution time on every call. Build pmuskid.ko
 * first; then, from the top of the checkout:
 *
 *	make -C /lib/modules/$(uname -r)/build M=$PWD/module/examples \
 *		KBUILD_EXTRA_SYMBOLS=$PWD/Module.symvers
 *	sudo insmod module/examples/region_example.ko
 *	sudo pmuskid time --regions
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/pmuskid_region.h>
#include <linux/workqueue.h>

#define TAPS 64
#define SAMPLES 1024

static unsigned long budget_ns = NSEC_PER_MSEC;
module_param(budget_ns, ulong, 0644);
MODULE_PARM_DESC(budget_ns, "Log the calls whose net time exceeds this");

static struct pmuskid_region *region;
static s32 samples[SAMPLES + TAPS];

/* A triangular low-pass filter in fixed point. */
static void apply_filter(void)
{
	for (int i = 0; i < SAMPLES; i++) {
		s64 sum = 0;

		for (int tap = 0; tap < TAPS; tap++)
			sum += (s64)samples[i + tap] * min(tap, TAPS - tap);
		samples[i] = sum >> 10;
	}
}

static void run_filter_work(struct work_struct *work)
{
	struct pmuskid_span span;

	pmuskid_region_begin(region, &span);
	apply_filter();
	pmuskid_region_end(&span);

	if (span.timing.net[PMUSKID_NS] > budget_ns)
		pr_info_ratelimited("the filter took %llu ns, and %llu with interrupts\n",
				    span.timing.net[PMUSKID_NS], span.timing.gross[PMUSKID_NS]);
	schedule_delayed_work(to_delayed_work(work), msecs_to_jiffies(10));
}

static DECLARE_DELAYED_WORK(filter_work, run_filter_work);

static int __init example_init(void)
{
	region = pmuskid_region_create("example filter", NULL);
	if (IS_ERR(region))
		return PTR_ERR(region);
	schedule_delayed_work(&filter_work, 0);
	return 0;
}

static void __exit example_exit(void)
{
	cancel_delayed_work_sync(&filter_work);
	pmuskid_region_destroy(region);
}

module_init(example_init);
module_exit(example_exit);

MODULE_DESCRIPTION("An example of pmuskid's regions");
MODULE_LICENSE("GPL");
