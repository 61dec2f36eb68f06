/* SPDX-License-Identifier: GPL-2.0-only */
/* Interrupts with empty handlers on the caller's CPU, for calibration. */
#ifndef PMUSKID_IRQ_INJECTOR_H
#define PMUSKID_IRQ_INJECTOR_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>

struct irq_injector {
	struct hrtimer timer;
	bool raises_ipi;
	struct irq_work ipi;
	struct perf_event *nmi_counter;
};

/*
 * Cancels the previous injection and starts one on @path, as struct pmuskid_provocation describes.
 * Sleeps. @injector is initially zero; call this with PATH_NONE before freeing it.
 */
int inject_interrupt(struct irq_injector *injector, unsigned int path, u32 delay_ns);

#endif
