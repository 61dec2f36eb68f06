// SPDX-License-Identifier: GPL-2.0-only
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/slab.h>

#include "calibrate.h"
#include "cost_entry.h"
#include "cpu_counters.h"
#include "irq_injector.h"
#include "region.h"

struct kernel_calibrator {
	struct calibrator base;
	struct irq_injector injector;
	struct work_struct preempting_work;
	int irq;
	struct pmuskid_toll empty;
	struct pmuskid_calibration overheads;
};

#define to_kernel_calibrator(calibrator) container_of(calibrator, struct kernel_calibrator, base)

static int inject_kernel_interrupt(struct calibrator *base, unsigned int path, u32 delay_ns)
{
	cond_resched();
	return inject_interrupt(&to_kernel_calibrator(base)->injector, path, delay_ns);
}

static void on_preempting_work(struct work_struct *work)
{
}

static void run_preempted_trial(struct calibrator *base)
{
	struct work_struct *work = &to_kernel_calibrator(base)->preempting_work;

	preempt_disable();
	queue_work_on(smp_processor_id(), system_highpri_wq, work);
	pmuskid_region_begin(base->region, &base->span);
	preempt_enable();
	/* Without kernel preemption, preempt_enable() has not switched tasks. */
	if (!READ_ONCE(base->span.hits))
		schedule();
	pmuskid_region_end(&base->span);
	flush_work(work);
}

/* With threaded softirqs, the softirq path is a wake-up that does not preempt. */
static void run_unpreempted_trial(struct calibrator *base)
{
	preempt_disable();
	run_loop_trial(base);
	preempt_enable();
}

static void run_dummy_irq_trial(struct calibrator *base)
{
	pmuskid_region_begin(base->region, &base->span);
	generic_handle_irq_safe(to_kernel_calibrator(base)->irq);
	pmuskid_region_end(&base->span);
}

static irqreturn_t on_dummy_irq(int irq, void *unused)
{
	return IRQ_HANDLED;
}

/*
 * On x86 a device interrupt enters as the timer's does, and then passes through the generic IRQ
 * layer. This measures that layer with a dummy IRQ.
 */
static void measure_irq_dispatch(struct kernel_calibrator *calibrator,
				 struct pmuskid_toll *dispatch)
{
	int irq = irq_alloc_desc(numa_node_id());

	if (irq < 0)
		return;
	irq_set_chip_and_handler(irq, &dummy_irq_chip, handle_edge_irq);
	irq_clear_status_flags(irq, IRQ_NOREQUEST);
	if (!request_irq(irq, on_dummy_irq, IRQF_NO_THREAD, "pmuskid calibration", NULL)) {
		calibrator->irq = irq;
		measure_overhead(&calibrator->base, PMUSKID_PATH_DEVICE, run_dummy_irq_trial,
				 calibrator->empty.cost, dispatch);
		free_irq(irq, NULL);
	}
	irq_free_desc(irq);
}

static long calibrate_on_this_cpu(void *context)
{
	static const u64 zero_cost[PMUSKID_UNITS];
	struct kernel_calibrator *calibrator = context;
	struct pmuskid_toll *paths = calibrator->overheads.paths, dispatch = {};
	struct pmuskid_toll *task_switch = &paths[PMUSKID_PATH_SWITCH];

	measure_overhead(&calibrator->base, PATH_NONE, run_empty_trial, zero_cost,
			 &calibrator->empty);
	if (IS_ENABLED(CONFIG_X86_64))
		measure_irq_dispatch(calibrator, &dispatch);
	calibrate_overheads(&calibrator->base, dispatch.cost, &calibrator->empty, paths);

	if (calibrator->base.has_threaded_softirqs)
		return 0;
	measure_overhead(&calibrator->base, PMUSKID_PATH_SWITCH, run_preempted_trial,
			 calibrator->empty.cost, task_switch);
	/* The scheduler's cost grows with its run queues, and may be twice the calibrated one. */
	cost_add(task_switch->spread, task_switch->cost);
	return 0;
}

int calibrate_kernel_overheads(u64 *empty_cost)
{
	struct kernel_calibrator *calibrator = kzalloc(sizeof(*calibrator), GFP_KERNEL);
	struct pmuskid_region *region = calibrator ? region_alloc() : NULL;

	if (!region) {
		kfree(calibrator);
		return -ENOMEM;
	}
	calibrator->base.region = region;
	calibrator->base.inject_interrupt = inject_kernel_interrupt;
	calibrator->base.has_threaded_softirqs = IS_ENABLED(CONFIG_PREEMPT_RT);
	calibrator->base.run_softirq_trial =
		IS_ENABLED(CONFIG_PREEMPT_RT) ? run_unpreempted_trial : run_loop_trial;
	INIT_WORK(&calibrator->preempting_work, on_preempting_work);

	/*
	 * A worker stays on one CPU, and no account tracks it. If that CPU goes offline the worker
	 * migrates once, which does not affect the medians.
	 */
	work_on_cpu(raw_smp_processor_id(), calibrate_on_this_cpu, calibrator);
	kernel_overheads = calibrator->overheads;
	memcpy(empty_cost, calibrator->empty.cost, sizeof(calibrator->empty.cost));
	/* Some hypervisors offer counters that never count. */
	for (unsigned int unit = PMUSKID_CYCLES; unit <= PMUSKID_INSTRUCTIONS; unit++) {
		if (calibrator->empty.samples && !empty_cost[unit])
			invalidate_unit(unit);
	}

	region_free(region);
	kfree(calibrator);
	return 0;
}
