/* SPDX-License-Identifier: GPL-2.0-only */
/* The msr back end's per-CPU state. One session at a time owns the PMU of every CPU. */
#ifndef PMUSKID_MSR_CPU_STATE_H
#define PMUSKID_MSR_CPU_STATE_H

#include <linux/perf_event.h>

#include <asm/intel_ds.h>

#include <shared/x86_pmu.h>

#include "sampler/sample.h"

#define MSR_MAX_SAVED 10
#define MSR_TIME_SHIFT 28
#define MSR_WINDOW_MS 4
/* The fast path requires an overshoot below period >> this, which always fits in a sample. */
#define MSR_FAST_PATH_SHIFT 4
static_assert(PMUSKID_MAX_PERIOD >> MSR_FAST_PATH_SHIFT <= PMUSKID_EXTRA_OVERSHOOT);

struct msr_cpu {
	/* The NMI fast path uses only this first group of members. */
	struct pmuskid_ring *ring; /* set while the handler may access the counter */
	u32 cpu;
	u32 rdpmc_index;
	u32 count_msr;
	u32 ack_msr; /* clears the overflow status; 0 if the PMU has none */
	u64 ack_bits;
	u32 global_ctrl_msr; /* 0 if the PMU has none */
	u64 global_ctrl_bits;
	u32 count_high_mask; /* the counter's bits from 32 up, all set */
	u64 next_overflow;   /* the event's count at the next overflow */
	u64 period;	     /* the period that ends at @next_overflow */
	u64 fixed_period;    /* the following period, unless periods are randomised */
	u64 fast_path_limit; /* the overshoot from which @fixed_period needs the slow path */
	u64 overshoot_shift; /* an overshoot of at least period >> this counts as high */
	u64 window_tsc;	     /* the TSC and perf's clock at the start of the time window */
	u64 window_ns;
	u64 window_ticks;
	u64 tsc_scale;
	u64 handled_tsc; /* the end of the handler for the current NMI; 0 if it took no sample */
	bool intel;
	bool pmi_may_mask; /* whether the delivery of a PMI may mask LVTPC */

	struct perf_event *event; /* the event scheduled on this CPU, even if it is not @ready */
	const struct pmuskid_source *source; /* NULL on a core type that has no counter */
	bool ready;
	bool nmi_pending; /* an overflow was found, and its NMI has not arrived */
	u32 select_msr;
	u64 select;
	u64 seed;

	/* State of the NMI storm guards, and of the detection of lost interrupts */
	u64 window_samples;
	u64 overflow_after_high_overshoot;
	unsigned int storm_count;
	u64 nmi_end_tsc;
	s64 excess_handler_ticks;
	u64 unserviced_overflow;
	u64 unserviced_since_ns;

	struct debug_store *ds; /* NULL without PEBS */
	void *ds_saved;
	void *pebs_buffer; /* NULL where the records are in the DS page */
	u64 pebs_enable;
	u64 pebs_period; /* the hardware's reload value in batch mode */
	unsigned int pebs_format;
	unsigned int pebs_reset;

	bool ibs;
	u64 ibs_config; /* the period and mode bits last written to IbsOpCtl */
	u64 ibs_landing;

	unsigned int lbr_depth; /* 0 without the LBR */
	unsigned int lbr_format;
	struct perf_branch_entry branches[PMUSKID_MAX_BRANCHES];

	struct perf_event *exclusive_event; /* NULL before perfmon v6 */
	u32 lvtpc;
	unsigned int nr_saved;
	struct {
		u32 msr;
		u64 value;
	} saved[MSR_MAX_SAVED];
};

DECLARE_PER_CPU_ALIGNED(struct msr_cpu, pmuskid_msr_cpu);

/* The session that owns the PMUs, or NULL. It outlasts its NMI handlers and its events. */
extern struct pmuskid_sampler *pmuskid_msr_owner;

static inline bool msr_is_batching(void)
{
	return pmuskid_msr_owner->config.flags & PMUSKID_CONFIG_BATCH;
}

static inline bool msr_uses_ibs(void)
{
	return pmuskid_msr_owner->config.counters[0].index == PMUSKID_INDEX_IBS;
}

static inline bool msr_uses_pebs(void)
{
	return pmuskid_msr_owner->config.counters[0].precise && !msr_uses_ibs();
}

/*
 * Raw counters keep running in a KVM guest, and their NMI is taken after the VM exit that it causes.
 * KVM keeps PF_VCPU set until then.
 */
static __always_inline bool msr_interrupted_guest(void)
{
	return current->flags & PF_VCPU;
}

/* Returns the PERF_RECORD_MISC_* mode of a sample that is taken in the current NMI. */
static inline u16 msr_get_cpumode(bool kernel)
{
	if (msr_interrupted_guest())
		return kernel ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
	return kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

/* Converts @tsc, which must be within 2^35 ns of @cpu->window_tsc, to perf's clock. */
static __always_inline u64 msr_tsc_to_ns(const struct msr_cpu *cpu, u64 tsc)
{
	return cpu->window_ns + ((s64)((tsc - cpu->window_tsc) * cpu->tsc_scale) >> MSR_TIME_SHIFT);
}

u64 msr_get_perf_capabilities(void);
/* Writes @value to @msr on this CPU, and saves the old value for msr_restore_saved(). */
int msr_save_and_write(struct msr_cpu *cpu, u32 msr, u64 value);
void msr_restore_saved(struct msr_cpu *cpu);
void msr_start_window(struct msr_cpu *cpu);
void msr_abort_storm(struct msr_cpu *cpu);

#endif
