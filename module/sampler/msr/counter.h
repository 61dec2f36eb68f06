/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_MSR_COUNTER_H
#define PMUSKID_MSR_COUNTER_H

#include <asm/apic.h>

#include "cpu_state.h"

#define MIN_RELOAD 32
#define MIN_PEBS_RELOAD 128

/* These two avoid the kernel's rdpmc helper, which contains a tracepoint. */
static __always_inline u64 counter_read_low(const struct msr_cpu *cpu)
{
	u64 low;

	asm volatile("rdpmc" : "=a"(low) : "c"(cpu->rdpmc_index) : "rdx");
	return low;
}

/* Returns the events since the overflow, negative before it. Counters have at least 40 bits. */
static __always_inline s64 counter_read_overshoot(const struct msr_cpu *cpu)
{
	u64 low, high;

	asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(cpu->rdpmc_index));
	return sign_extend64(high << 32 | low, 39);
}

/* Loads the halves of *@value separately, which is shorter than a load, a copy and a shift. */
static __always_inline void counter_write_stored(u32 msr, const u64 *value)
{
	const u32 *halves = (const u32 *)value;

	native_wrmsr(msr, READ_ONCE(halves[0]), READ_ONCE(halves[1]));
}

static __always_inline void counter_load_period(const struct msr_cpu *cpu, u64 remaining)
{
	/* Periods are below 2^31, so the upper half is all ones, up to the counter's width. */
	native_wrmsr(cpu->count_msr, -(u32)remaining, cpu->count_high_mask);
}

/* Raises @remaining to the smallest reload that errata permit, as perf's limit_period does. */
static inline u64 counter_limit_reload(const struct msr_cpu *cpu, u64 remaining, u64 period)
{
	return max(remaining, min_t(u64, period, cpu->ds ? MIN_PEBS_RELOAD : MIN_RELOAD));
}

/* Clears the overflow status and unmasks LVTPC. @intel lets the compiler drop the tests. */
static __always_inline void counter_ack_overflow(const struct msr_cpu *cpu, bool intel)
{
	if (intel || cpu->ack_msr)
		counter_write_stored(cpu->ack_msr, &cpu->ack_bits);
	if (intel || cpu->pmi_may_mask)
		apic->write(APIC_LVTPC, APIC_DM_NMI);
}

/*
 * Reloads a running counter in its NMI, in the order of Linux's drivers. With a global control the
 * counter is stopped meanwhile. LVTPC is unmasked after the reload, which avoids spurious NMIs on
 * Haswell, and before the restart, which Gracemont requires.
 */
static __always_inline void counter_rearm(const struct msr_cpu *cpu, u64 remaining, bool intel)
{
	if (intel || cpu->global_ctrl_msr) {
		native_wrmsrq(cpu->global_ctrl_msr, 0);
		counter_load_period(cpu, remaining);
		counter_ack_overflow(cpu, intel);
		counter_write_stored(cpu->global_ctrl_msr, &cpu->global_ctrl_bits);
	} else {
		counter_ack_overflow(cpu, false);
		counter_load_period(cpu, remaining);
	}
}

int counter_check_idle(const struct x86_pmu_caps *pmu, int busy_error);
int counter_reserve_all(const struct x86_pmu_caps *pmu);
void counter_release_all(void);
int counter_prepare(struct msr_cpu *cpu, const struct x86_pmu_caps *pmu);

#endif
