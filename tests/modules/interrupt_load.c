// SPDX-License-Identifier: GPL-2.0-only
/*
 * Interrupts for the CPU that it is loaded on, until it is unloaded. Writing a number of
 * microseconds to the parameter irqs_off keeps the writer's interrupts off for that long.
 */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#include "core/compat.h"
#include "reference_loop.h"

static unsigned int gap_ns, irq_spins, softirq_spins, nmi_period, ipi_every, device_spins;

module_param(gap_ns, uint, 0444);
MODULE_PARM_DESC(gap_ns, "Time from the end of one timer's handler to the next; 0 for no timer");
module_param(irq_spins, uint, 0444);
MODULE_PARM_DESC(irq_spins, "Iterations of a loop in each timer's handler");
module_param(softirq_spins, uint, 0444);
MODULE_PARM_DESC(softirq_spins, "Iterations in a softirq after every fourth; 0 for no softirq");
module_param(ipi_every, uint, 0444);
MODULE_PARM_DESC(ipi_every, "Send an IPI after every so many; 0 for none");
module_param(device_spins, uint, 0444);
MODULE_PARM_DESC(device_spins, "Iterations in an IRQ thread after each timer; 0 for no IRQ");
module_param(nmi_period, uint, 0444);
MODULE_PARM_DESC(nmi_period, "Instructions between counter interrupts; 0 for none");

static struct hrtimer timer;
static struct perf_event *counter;
static int device_irq;

static void on_softirq(struct tasklet_struct *unused)
{
	run_reference_loop(softirq_spins);
}

static void on_ipi(struct irq_work *unused)
{
}

static irqreturn_t on_device_irq(int irq, void *unused)
{
	run_reference_loop(device_spins);
	return IRQ_HANDLED;
}

static int request_device_irq(void)
{
	int err;

	/* An owner would be pinned by the IRQ's handler, and this module could not be unloaded. */
	device_irq = __irq_alloc_descs(-1, 0, 1, numa_node_id(), NULL, NULL);
	if (device_irq < 0)
		return device_irq;
	irq_set_chip_and_handler(device_irq, &dummy_irq_chip, handle_simple_irq);
	irq_clear_status_flags(device_irq, IRQ_NOREQUEST);
	err = request_threaded_irq(device_irq, NULL, on_device_irq, IRQF_ONESHOT, "load", NULL);
	if (err)
		irq_free_desc(device_irq);
	return err;
}

static DECLARE_TASKLET(tasklet, on_softirq);
static struct irq_work ipi = IRQ_WORK_INIT_HARD(on_ipi);

static enum hrtimer_restart on_timer(struct hrtimer *unused)
{
	static unsigned int count;

	count++;
	if (irq_spins)
		run_reference_loop(irq_spins);
	if (softirq_spins && count % 4 == 0)
		tasklet_schedule(&tasklet);
	if (device_spins)
		generic_handle_irq(device_irq);
	if (ipi_every && count % ipi_every == 0)
		irq_work_queue(&ipi);
	/* A varying gap spreads the interrupts over all instructions of a loop. */
	hrtimer_set_expires(&timer, ktime_get() + gap_ns + count * 37 % 256);
	return HRTIMER_RESTART;
}

static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
}

static noinline void disable_interrupts_for(unsigned int us)
{
	u64 end;

	local_irq_disable();
	end = ktime_get_ns() + us * NSEC_PER_USEC;
	while (ktime_get_ns() < end)
		run_reference_loop(2000);
	local_irq_enable();
}

static int set_irqs_off(const char *text, const struct kernel_param *unused)
{
	unsigned int us;
	int err = kstrtouint(text, 0, &us);

	if (!err)
		disable_interrupts_for(us);
	return err;
}

static const struct kernel_param_ops irqs_off_ops = { .set = set_irqs_off };
module_param_cb(irqs_off, &irqs_off_ops, NULL, 0200);

static int __init interrupt_load_init(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = nmi_period,
		.pinned = 1,
	};
	int err;

	if (nmi_period) {
		counter = perf_event_create_kernel_counter(&attr, raw_smp_processor_id(), NULL,
							   on_overflow, NULL);
		if (IS_ERR(counter))
			return PTR_ERR(counter);
	}
	err = device_spins ? request_device_irq() : 0;
	if (err) {
		if (counter)
			perf_event_release_kernel(counter);
		return err;
	}
	hrtimer_setup(&timer, on_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	if (gap_ns)
		hrtimer_start(&timer, gap_ns, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static void __exit interrupt_load_exit(void)
{
	hrtimer_cancel(&timer);
	if (device_spins) {
		free_irq(device_irq, NULL);
		irq_free_desc(device_irq);
	}
	tasklet_kill(&tasklet);
	irq_work_sync(&ipi);
	if (counter)
		perf_event_release_kernel(counter);
}

module_init(interrupt_load_init);
module_exit(interrupt_load_exit);

MODULE_DESCRIPTION("Interrupt load and interrupts-off intervals for pmuskid's tests");
MODULE_LICENSE("GPL");
