/* SPDX-License-Identifier: GPL-2.0-only */
/* The target of a thread that runs freely, which is stored in its perf event. */
#ifndef PMUSKID_EXACT_TARGET_H
#define PMUSKID_EXACT_TARGET_H

#include "core/counter.h"

struct pmuskid_exact_target {
	u64 count;  /* the counter's value just after the event */
	u32 period; /* the sample's weight */
	u32 margin; /* the counter overflows this many events before @count */
};

static inline struct pmuskid_exact_target pmuskid_target_load(struct perf_event *event)
{
	u64 packed = pmuskid_counter_current_period(event);

	return (struct pmuskid_exact_target){ pmuskid_counter_overflow_count(event),
					      lower_32_bits(packed), upper_32_bits(packed) };
}

/* If the interrupt for @target is lost, the counter overflows again one period later. */
static inline void pmuskid_target_store(struct perf_event *event,
					struct pmuskid_exact_target target)
{
	pmuskid_counter_overflow_count(event) = target.count;
	pmuskid_counter_current_period(event) = (u64)target.margin << 32 | target.period;
	pmuskid_counter_set_next_period(event, target.period);
}

#endif
