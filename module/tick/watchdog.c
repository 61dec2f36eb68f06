// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two NMIs that both find interrupts disabled prove nothing about the time between them. So the
 * first sends its CPU a maskable IPI, and the interval lasts until that IPI is delivered.
 */
#include <linux/pid_namespace.h>

#include "arch/unwind.h"
#include "watchdog.h"

/*
 * The call chain is captured at this sample. An interval with fewer samples can exceed the limit
 * only because a hypervisor or firmware had the CPU, and is not reported.
 */
#define CAPTURE_SAMPLE (WATCHDOG_SAMPLES_PER_LIMIT / 2)

/* A longer interval is reported before it ends, because it may never end. */
#define ONGOING_NS NSEC_PER_SEC

#ifdef CONFIG_X86_64
#define had_irqs_disabled(regs) (!((regs)->flags & X86_EFLAGS_IF))
#else
#define had_irqs_disabled(regs) false /* the counter's interrupt is maskable */
#endif

static void set_duration_bounds(struct watchdog *watchdog, u64 now)
{
	struct pmuskid_alarm *alarm = &watchdog->alarm;
	u64 mean_gap_ns =
		div64_u64(watchdog->last_sample_ns - alarm->time, watchdog->sample_count - 1);

	alarm->least = now - alarm->time;
	/* Halting stops the counter and lengthens the leading gap, so limit that to a mean gap. */
	alarm->most = alarm->least + min(watchdog->leading_gap_ns, mean_gap_ns);
}

/* Symbols are resolved here, because their module may be unloaded before the record is read. */
static void write_alarm(struct watchdog *watchdog)
{
	struct pmuskid_alarm *alarm = &watchdog->alarm, *record;

	if (!pmuskid_ring_reserve(watchdog->ring))
		return;
	memset(alarm->symbols, 0, sizeof(alarm->symbols));
	for (unsigned int i = 0; i < alarm->nr_frames; i++)
		snprintf(alarm->symbols[i], sizeof(alarm->symbols[i]), i ? "%pB" : "%pS",
			 (void *)(uintptr_t)alarm->frames[i]);
	record = pmuskid_ring_next(watchdog->ring);
	*record = *alarm;
	pmuskid_ring_commit(watchdog->ring, sizeof(*record));
}

static void end_irqs_off_interval(struct irq_work *work)
{
	struct watchdog *watchdog = container_of(work, struct watchdog, ipi);

	WRITE_ONCE(watchdog->phase, WATCHDOG_REPORTING);
	barrier();
	if (watchdog->sample_count >= CAPTURE_SAMPLE) {
		set_duration_bounds(watchdog, ktime_get_mono_fast_ns());
		watchdog->alarm.flags = 0;
		if (watchdog->alarm.most > watchdog->limit_ns)
			write_alarm(watchdog);
	}
	barrier();
	WRITE_ONCE(watchdog->phase, WATCHDOG_IDLE);
}

static void capture_context(struct watchdog *watchdog, struct pt_regs *regs)
{
	struct pmuskid_alarm *alarm = &watchdog->alarm;

	memset(alarm->frames, 0, sizeof(alarm->frames));
	alarm->nr_frames = pmuskid_unwind_kernel(regs, alarm->frames, PMUSKID_ALARM_FRAMES);
	alarm->pid = __task_pid_nr_ns(current, PIDTYPE_PID, watchdog->pid_ns);
	strscpy_pad(alarm->comm, current->comm, sizeof(alarm->comm));
}

void watchdog_sample(struct watchdog *watchdog, struct pt_regs *regs, u64 now, u64 gap_ns)
{
	struct pmuskid_alarm *alarm = &watchdog->alarm;

	if (watchdog->phase == WATCHDOG_IDLE && had_irqs_disabled(regs) && !user_mode(regs)) {
		watchdog->phase = WATCHDOG_IRQS_OFF;
		watchdog->leading_gap_ns = gap_ns;
		watchdog->sample_count = 0;
		alarm->time = now;
		alarm->flags = 0;
		irq_work_queue(&watchdog->ipi);
	}
	if (watchdog->phase != WATCHDOG_IRQS_OFF)
		return;
	watchdog->last_sample_ns = now;
	if (++watchdog->sample_count == CAPTURE_SAMPLE)
		capture_context(watchdog, regs);
	if (watchdog->sample_count >= CAPTURE_SAMPLE && !alarm->flags &&
	    now - alarm->time > max_t(u64, ONGOING_NS, watchdog->limit_ns)) {
		alarm->flags = PMUSKID_ALARM_ONGOING;
		set_duration_bounds(watchdog, now);
		write_alarm(watchdog);
	}
}

void watchdog_init(struct watchdog *watchdog, int cpu, u64 limit_ns, struct pmuskid_ring *ring,
		   struct pid_namespace *pid_ns)
{
	watchdog->ring = ring;
	watchdog->pid_ns = pid_ns;
	watchdog->limit_ns = limit_ns;
	watchdog->ipi = IRQ_WORK_INIT_HARD(end_irqs_off_interval);
	watchdog->alarm.header.type = PMUSKID_RECORD_ALARM;
	watchdog->alarm.header.size = sizeof(watchdog->alarm);
	watchdog->alarm.cpu = cpu;
}
