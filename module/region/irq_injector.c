// SPDX-License-Identifier: GPL-2.0-only
#include "core/session.h"
#include "cpu_counters.h"
#include "irq_injector.h"

/* In instructions: a prime, and many times the cost of a trial and a handler. */
#define NMI_PERIOD 30011

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct irq_injector *injector = container_of(timer, struct irq_injector, timer);

	if (injector->raises_ipi)
		irq_work_queue(&injector->ipi);
	return HRTIMER_NORESTART;
}

static void on_ipi(struct irq_work *work)
{
}

static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
}

/* A counter raises the NMIs, because a self-NMI could never interrupt user mode. */
static int start_nmi_counter(struct irq_injector *injector)
{
	static const struct pmuskid_counter instructions = { .config = PERF_COUNT_HW_INSTRUCTIONS };
	struct perf_event_attr attr = { .sample_period = NMI_PERIOD, .pinned = 1 };
	struct perf_event *event;

	if (!IS_ENABLED(CONFIG_X86_64) || !(READ_ONCE(valid_units) & UNIT_BIT(PMUSKID_CYCLES)))
		return pmuskid_reason_to_error(NO_PMU);
	/* Without a CPU, perf on a hybrid part would choose the P-cores' PMU. */
	event = pmuskid_counter_create(&instructions, &attr, raw_smp_processor_id(), current,
				       on_overflow, NULL);
	if (IS_ERR(event))
		return PTR_ERR(event);
	if (!pmuskid_counter_is_active(event)) {
		perf_event_release_kernel(event);
		return pmuskid_reason_to_error(UNSCHEDULED);
	}
	injector->nmi_counter = event;
	return 0;
}

int inject_interrupt(struct irq_injector *injector, unsigned int path, u32 delay_ns)
{
	bool is_soft = path == PMUSKID_PATH_SOFTIRQ ||
		       (path == PMUSKID_PATH_SWITCH && IS_ENABLED(CONFIG_PREEMPT_RT));
	enum hrtimer_mode mode =
		is_soft ? HRTIMER_MODE_REL_PINNED_SOFT : HRTIMER_MODE_REL_PINNED_HARD;

	if (injector->timer.base) {
		hrtimer_cancel(&injector->timer);
		irq_work_sync(&injector->ipi);
	}
	if (injector->nmi_counter) {
		/* The counter is inactive if the caller has migrated. */
		if (path == PMUSKID_PATH_NMI && pmuskid_counter_is_active(injector->nmi_counter))
			return 0;
		perf_event_release_kernel(injector->nmi_counter);
		injector->nmi_counter = NULL;
	}

	if (path == PMUSKID_PATH_NMI)
		return start_nmi_counter(injector);
	if (is_soft || path == PMUSKID_PATH_TIMER || path == PMUSKID_PATH_VECTOR) {
		injector->raises_ipi = path == PMUSKID_PATH_VECTOR;
		injector->ipi = IRQ_WORK_INIT_HARD(on_ipi);
		hrtimer_setup(&injector->timer, on_timer, CLOCK_MONOTONIC, mode);
		hrtimer_start(&injector->timer, delay_ns, mode);
	}
	return 0;
}
