// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/clock.h>

#include "cpu_state.h"

DEFINE_PER_CPU_ALIGNED(struct msr_cpu, pmuskid_msr_cpu);
struct pmuskid_sampler *pmuskid_msr_owner;

/* IA32_PERF_CAPABILITIES, or 0 on a CPU without it. */
u64 msr_get_perf_capabilities(void)
{
	u64 value;

	if (!boot_cpu_has(X86_FEATURE_PDCM) || rdmsrq_safe(MSR_IA32_PERF_CAPABILITIES, &value))
		return 0;
	return value;
}

int msr_save_and_write(struct msr_cpu *cpu, u32 msr, u64 value)
{
	u64 old;

	if (WARN_ON_ONCE(cpu->nr_saved == MSR_MAX_SAVED) || rdmsrq_safe(msr, &old) ||
	    wrmsrq_safe(msr, value))
		return -EIO;
	cpu->saved[cpu->nr_saved].msr = msr;
	cpu->saved[cpu->nr_saved++].value = old;
	return 0;
}

void msr_restore_saved(struct msr_cpu *cpu)
{
	while (cpu->nr_saved) {
		cpu->nr_saved--;
		wrmsrq_safe(cpu->saved[cpu->nr_saved].msr, cpu->saved[cpu->nr_saved].value);
	}
}

/*
 * Starts a time window. The NMI rate limit applies to each window, and timestamps are extrapolated
 * from the reading of perf's clock at its start, which bounds their drift.
 */
void msr_start_window(struct msr_cpu *cpu)
{
	struct pmuskid_ring *ring = pmuskid_msr_owner->rings[cpu->cpu];

	cpu->window_ns = local_clock();
	cpu->window_tsc = rdtsc();
	cpu->window_ticks = (u64)tsc_khz * MSR_WINDOW_MS;
	cpu->tsc_scale = div_u64((u64)NSEC_PER_MSEC << MSR_TIME_SHIFT, tsc_khz);
	cpu->window_samples = ring->delivered + ring->dropped;
}

/* Disables this CPU's counter permanently. The session's abort worker stops the other CPUs. */
void msr_abort_storm(struct msr_cpu *cpu)
{
	cpu->select = 0;
	native_wrmsrq(cpu->select_msr, 0);
	pmuskid_session_abort(&pmuskid_msr_owner->session, PMUSKID_REASON_NMI_STORM);
}
