/* SPDX-License-Identifier: GPL-2.0-only */
/* The clock and the pinned per-CPU counters in which costs are measured: one for each unit. */
#ifndef PMUSKID_CPU_COUNTERS_H
#define PMUSKID_CPU_COUNTERS_H

#include <linux/timex.h>

#include "core/counter.h"
#include "shared/irq_breakdown.h"

#define for_each_counter_unit(unit) \
	for (unsigned int unit = PMUSKID_CYCLES; unit < PMUSKID_UNITS; unit++)

/* By unit; &pmuskid_null_counter for a unit that is not counted. */
DECLARE_PER_CPU(struct perf_event *, cpu_counters[PMUSKID_UNITS]);
extern u64 clock_ns_scale; /* nanoseconds per clock tick << 32; 0 if the rate is unknown */
extern u64 counter_width_mask;
extern u32 valid_units; /* the units that have been counted on every CPU without a gap */

#ifdef CONFIG_X86_64
/* RDTSC and RDPMC neither wait for earlier instructions nor delay later ones. */
#define order_counter_reads() rmb() /* LFENCE */
#define read_clock_ticks() rdtsc()
#else
#define order_counter_reads() isb()
#define read_clock_ticks() get_cycles()
#endif

static __always_inline u64 ticks_to_ns(u64 ticks)
{
	return mul_u64_u64_shr(ticks, clock_ns_scale, 32);
}

/*
 * Reads every unit, the clock in ticks. Preemption must be disabled, and the caller must retry if
 * an interrupt or an NMI occurred meanwhile.
 */
static __always_inline void read_counters_raw(u64 *now)
{
	now[PMUSKID_NS] = read_clock_ticks();
#pragma GCC unroll 3
	for_each_counter_unit(unit)
		now[unit] = pmuskid_counter_read_local(__this_cpu_read(cpu_counters[unit]),
						       &counter_width_mask);
}

/* As read_counters_raw(), with the clock in nanoseconds. */
static __always_inline void read_counters(u64 *now)
{
	read_counters_raw(now);
	now[PMUSKID_NS] = ticks_to_ns(now[PMUSKID_NS]);
}

/* As read_counters_raw(), but with interrupts disabled the caller need not retry. */
void read_counters_nmi_safe(u64 *now);

static inline void invalidate_unit(unsigned int unit)
{
	set_mask_bits(&valid_units, UNIT_BIT(unit), 0);
}

/* Invalidates each unit whose counter other pinned events have evicted from this CPU. */
static inline void invalidate_evicted_units(void)
{
	for_each_counter_unit(unit) {
		if (unlikely(pmuskid_counter_is_evicted(__this_cpu_read(cpu_counters[unit]))))
			invalidate_unit(unit);
	}
}

/* The caller serialises the remaining functions, which sleep. */

/* Call it before the first user: the kernel refines the TSC rate after boot. */
void cpu_counters_init(void);

/* Takes a reference to @unit's counters. Returns -EBUSY if they count another event. */
int cpu_counters_get(enum pmuskid_unit unit, const struct pmuskid_counter *encodings,
		     unsigned int encoding_count);

/* Drops a reference to each counter unit in the mask @units. */
void cpu_counters_put(u32 units);

/* Recreates the counters of each unit in @units that has users, and marks it valid on success. */
void cpu_counters_restart(u32 units);

#endif
