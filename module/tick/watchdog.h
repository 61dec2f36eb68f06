/* SPDX-License-Identifier: GPL-2.0-only */
/* Detection of intervals in which one CPU keeps interrupts disabled. */
#ifndef PMUSKID_WATCHDOG_H
#define PMUSKID_WATCHDOG_H

#include <linux/pmuskid_time.h>

#include "core/ring.h"

#define WATCHDOG_SAMPLES_PER_LIMIT 8

enum watchdog_phase {
	WATCHDOG_IDLE,
	WATCHDOG_IRQS_OFF,  /* since alarm.time; only the NMI handler may write to the ring */
	WATCHDOG_REPORTING, /* only the IPI handler may write to the ring */
};

struct watchdog {
	struct pmuskid_ring *ring;
	struct pid_namespace *pid_ns;
	u64 limit_ns;
	enum watchdog_phase phase;
	struct irq_work ipi;
	u64 leading_gap_ns; /* between the last sample before the interval and the first in it */
	u64 last_sample_ns;
	u64 sample_count; /* in the interval */
	struct pmuskid_alarm alarm;
};

void watchdog_init(struct watchdog *watchdog, int cpu, u64 limit_ns, struct pmuskid_ring *ring,
		   struct pid_namespace *pid_ns);

/* Called in each counter NMI. @gap_ns is the time since the previous one. */
void watchdog_sample(struct watchdog *watchdog, struct pt_regs *regs, u64 now, u64 gap_ns);

#endif
