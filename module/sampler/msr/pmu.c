// SPDX-License-Identifier: GPL-2.0-only
/*
 * A perf PMU in the software context. perf's core calls it, with interrupts disabled, as the
 * session's tasks are scheduled in and out. perf's hardware driver has no event, and no sample
 * passes through perf. While an event is scheduled, struct msr_cpu holds its count and period.
 */
#include <linux/module.h>
#include <linux/sched/clock.h>

#include "counter.h"
#include "ibs.h"
#include "lbr.h"
#include "pebs.h"
#include "pmu.h"

/* An overflow whose NMI has not arrived after this long is counted as lost. */
#define LOST_NMI_TIMEOUT_NS (100 * NSEC_PER_MSEC)

void msr_resume_counter(struct msr_cpu *cpu)
{
	struct pmuskid_sampler *sampler = pmuskid_msr_owner;
	struct pmuskid_ring *ring = sampler->rings[cpu->cpu];
	struct perf_event *event = cpu->event;
	u64 remaining;

	/* A task on a CPU without a ring is not sampled there. */
	if (!event || !cpu->ready || !ring || pmuskid_session_is_aborted(&sampler->session))
		return;

	/* While this back end has IBS stopped, a set enable bit means that perf is using it. */
	if (cpu->ibs && native_rdmsrq(MSR_AMD64_IBSOPCTL) & IBS_OP_ENABLE) {
		pmuskid_session_abort(&sampler->session, PMUSKID_REASON_HELD_BY_PERF);
		return;
	}

	cpu->period = event->hw.last_period;
	remaining = counter_limit_reload(cpu, local64_read(&event->hw.period_left), cpu->period);
	cpu->fixed_period = sampler->config.period;
	cpu->fast_path_limit = cpu->fixed_period >> MSR_FAST_PATH_SHIFT;
	cpu->next_overflow = local64_read(&event->count) + remaining;
	cpu->overshoot_shift = event->attr.exclude_kernel ? 1 : PMUSKID_HIGH_OVERSHOOT_SHIFT;
	msr_start_window(cpu);
	if (cpu->ibs) {
		WRITE_ONCE(cpu->ring, ring);
		ibs_start(cpu, remaining, 0);
		return;
	}

	counter_load_period(cpu, remaining);
	if (cpu->nmi_pending)
		counter_ack_overflow(cpu, cpu->intel);
	if (cpu->ds) {
		pebs_set_reload(cpu);
		native_wrmsrq(MSR_IA32_PEBS_ENABLE, cpu->pebs_enable);
	}
	if (cpu->lbr_depth)
		lbr_start(cpu);
	/* The NMI handler relies on all the state above once @cpu->ring is set. */
	barrier();
	WRITE_ONCE(cpu->ring, ring);
	native_wrmsrq(cpu->select_msr, cpu->select);
}

/* The counter is disabled, and overflowed @overshoot events ago without an NMI. */
static void account_unserviced_overflow(struct msr_cpu *cpu, s64 overshoot)
{
	struct pmuskid_sampler *sampler = pmuskid_msr_owner;
	struct pmuskid_sample_data hit = {
		.extra = PMUSKID_EXTRA_LATE,
		.time = local_clock(),
		.period = cpu->period,
	};

	if (cpu->ds && pebs_has_records(cpu))
		pebs_deliver(cpu, &hit);
	/* handle_nmi_without_overflow() changes this from lost to late if the NMI arrives. */
	atomic64_inc(&sampler->lost);
	cpu->nmi_pending = true;
	cpu->period = pmuskid_draw_period(sampler, &cpu->seed);
	cpu->next_overflow += cpu->period + (overshoot >= cpu->period ? overshoot : 0);
}

/*
 * An NMI can interrupt this function anywhere. Until @cpu->ring is cleared the handler takes a
 * normal sample and may re-enable a PEBS counter, so that counter is disabled a second time.
 * Afterwards the handler accesses neither the counter nor the ring.
 */
void msr_pause_counter(struct msr_cpu *cpu)
{
	struct pmuskid_ring *ring = READ_ONCE(cpu->ring);
	struct perf_event *event = cpu->event;
	u64 count;
	s64 overshoot;

	if (!ring)
		return;
	/*
	 * On AMD, a late NMI is attributed to this counter by the time since this point. Batched
	 * records need a recent window for msr_tsc_to_ns(), and the CPU may have been idle for
	 * long.
	 */
	if (!cpu->intel || msr_is_batching())
		msr_start_window(cpu);
	if (cpu->ibs) {
		WRITE_ONCE(cpu->ring, NULL);
		overshoot = ibs_stop(cpu);
	} else {
		native_wrmsrq(cpu->select_msr, 0);
		WRITE_ONCE(cpu->ring, NULL);
		barrier();
		if (cpu->ds) {
			native_wrmsrq(cpu->select_msr, 0);
			native_wrmsrq(MSR_IA32_PEBS_ENABLE, 0);
			if (msr_is_batching())
				pebs_deliver_batch(cpu, ring);
		}
		if (cpu->lbr_depth)
			lbr_stop();
		overshoot = counter_read_overshoot(cpu);
	}

	count = cpu->next_overflow + overshoot;
	if (overshoot >= 0)
		account_unserviced_overflow(cpu, overshoot);
	local64_set(&event->count, count);
	local64_set(&event->hw.period_left, cpu->next_overflow - count);
	event->hw.last_period = cpu->period;
}

/* Moves this CPU's buffered PEBS records to its ring. */
void msr_flush_pebs(void)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);

	if (cpu->ring && pebs_has_records(cpu)) {
		msr_pause_counter(cpu);
		msr_resume_counter(cpu);
	}
}

static bool is_interrupt_lost(struct msr_cpu *cpu, u64 next_overflow)
{
	u64 now = local_clock();

	if (cpu->unserviced_overflow != next_overflow) {
		cpu->unserviced_overflow = next_overflow;
		cpu->unserviced_since_ns = now;
	}
	return now - cpu->unserviced_since_ns > LOST_NMI_TIMEOUT_NS;
}

static void msr_pmu_read(struct perf_event *event)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);
	s64 overshoot;
	u64 next_overflow;

	if (cpu->event != event || !cpu->ring)
		return;
	if (msr_is_batching())
		msr_flush_pebs();
	/* Retry if an NMI advanced @cpu->next_overflow between the two reads. */
	do {
		next_overflow = READ_ONCE(cpu->next_overflow);
		overshoot = cpu->ibs ? ibs_read_overshoot(cpu) : counter_read_overshoot(cpu);
		barrier();
	} while (next_overflow != READ_ONCE(cpu->next_overflow));
	local64_set(&event->count, next_overflow + overshoot);

	if (overshoot >= 0 && is_interrupt_lost(cpu, next_overflow)) {
		msr_pause_counter(cpu);
		msr_resume_counter(cpu);
	}
}

static int msr_pmu_add(struct perf_event *event, int flags)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);

	/* A new thread can both inherit an event and be attached to one. Only the first counts. */
	if (!cpu->event) {
		cpu->event = event;
		msr_resume_counter(cpu);
	}
	return 0;
}

static void msr_pmu_del(struct perf_event *event, int flags)
{
	struct msr_cpu *cpu = this_cpu_ptr(&pmuskid_msr_cpu);

	if (cpu->event == event) {
		msr_pause_counter(cpu);
		cpu->event = NULL;
	}
}

/* perf calls start and stop only to throttle or adjust a period, which never applies here. */
static void msr_pmu_nop(struct perf_event *event, int flags)
{
}

/* Never called. As an overflow handler, it tells the module's events from perf_event_open()'s. */
void msr_overflow_marker(struct perf_event *event, struct perf_sample_data *data,
			 struct pt_regs *regs)
{
	WARN_ON_ONCE(1);
}

static int msr_pmu_event_init(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	return event->overflow_handler == msr_overflow_marker ? 0 : -EOPNOTSUPP;
}

struct pmu pmuskid_msr_pmu = {
	.module = THIS_MODULE,
	/* Makes these events mutually exclusive with guests that have a mediated PMU. */
	.capabilities = PERF_PMU_CAP_MEDIATED_VPMU,
	.task_ctx_nr = perf_sw_context,
	.event_init = msr_pmu_event_init,
	.add = msr_pmu_add,
	.del = msr_pmu_del,
	.start = msr_pmu_nop,
	.stop = msr_pmu_nop,
	.read = msr_pmu_read,
};
