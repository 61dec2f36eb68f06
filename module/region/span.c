// SPDX-License-Identifier: GPL-2.0-only
/* The begin and end of a region's call in the kernel. */
#include <linux/module.h>

#include "cpu_counters.h"
#include "hooks.h"
#include "open_spans.h"
#include "region.h"
#include "shared/region_stats.h"

/* Adds @span's breakdown to the enclosing span's, and resets @span if it is still open. */
static void propagate_breakdown(struct pmuskid_span *span)
{
	struct pmuskid_span *outer;

	lockdep_assert_irqs_disabled();
	begin_cost_update();
	outer = span_mark_interrupted(span->outer);
	if (outer)
		breakdown_add(breakdown_of(&outer->timing), breakdown_of(&span->timing));
	if (span->hits != SPAN_ENDED)
		span->hits = 0;
	end_cost_update();
}

/*
 * Reads the start counts again after an interrupt, which may have come between two of them, and
 * enables preemption.
 */
static noinline void retry_begin(struct pmuskid_span *span)
{
	unsigned long flags;

	do {
		local_irq_save(flags);
		propagate_breakdown(span);
		local_irq_restore(flags);
		read_counters_raw(span->start);
		order_counter_reads();
	} while (span->hits);
	preempt_enable();
}

void pmuskid_region_begin(struct pmuskid_region *region, struct pmuskid_span *span)
{
	preempt_disable();
	span->region = region;
	span->outer = __this_cpu_read(innermost_span);
	span->hits = 0;
	barrier();
	__this_cpu_write(innermost_span, span);
	barrier();
	read_counters_raw(span->start);
	order_counter_reads();
	if (unlikely(span->hits))
		return retry_begin(span);
	preempt_enable();
}
EXPORT_SYMBOL_GPL(pmuskid_region_begin);

static struct pmuskid_call_id identify_call(const void *unused)
{
	return (struct pmuskid_call_id){
		.time = ktime_get_real_fast_ns(),
		.tid = in_hardirq() ? 0 : task_pid_nr(current),
	};
}

/*
 * Counts a call that was interrupted or sets a new extreme, and enables preemption. Interrupts are
 * disabled because a handler on this CPU may use the same region.
 */
static noinline void end_span_slow(struct pmuskid_span *span)
{
	unsigned long flags;

	local_irq_save(flags);
	invalidate_evicted_units();
	span->timing.known &= valid_units;
	if (span->timing.disturbed)
		propagate_breakdown(span);
	stats_add_call(this_cpu_ptr(span->region->stats), &span->timing, identify_call, NULL);
	local_irq_restore(flags);
	preempt_enable();
}

/* The caller has a bug, but @span is still unlinked so that interrupts stop writing to it. */
static noinline __cold void end_span_out_of_order(struct pmuskid_span *span)
{
	WARN_ONCE(1, "pmuskid: a span of %s ended before an inner span\n", span->region->name);
	for (struct pmuskid_span *inner = this_cpu_read(innermost_span); inner;
	     inner = inner->outer) {
		if (inner->outer == span)
			WRITE_ONCE(inner->outer, span->outer);
	}
	end_span_slow(span);
}

void pmuskid_region_end(struct pmuskid_span *span)
{
	struct pmuskid_timing *timing = &span->timing;
	struct pmuskid_region_stats *stats;
	struct pmuskid_region *region;
	u64 cost[PMUSKID_UNITS];
	u32 hits;

	preempt_disable();
	/* The breakdown must hold exactly the interrupts that preceded the counter reads. */
	do {
		hits = READ_ONCE(span->hits);
		order_counter_reads();
		read_counters_raw(cost);
	} while (unlikely(cmpxchg_local(&span->hits, hits, SPAN_ENDED) != hits));

	region = span->region;
#pragma GCC unroll 4
	for_each_unit(unit) {
		cost[unit] -= span->start[unit];
		if (unit == PMUSKID_NS)
			cost[unit] = ticks_to_ns(cost[unit]);
		cost[unit] = subtract_saturating(cost[unit], region->empty_cost[unit]);
		timing->gross[unit] = cost[unit];
	}
	timing->known = region->valid_units & valid_units;
	timing->disturbed = hits;
	if (unlikely(__this_cpu_read(innermost_span) != span))
		return end_span_out_of_order(span);
	__this_cpu_write(innermost_span, span->outer);

	stats = this_cpu_ptr(region->stats);
	if (unlikely(hits) || !stats_is_in_range(stats, cost))
		return end_span_slow(span);
	stats_add_call_fast(stats, timing, cost);
	preempt_enable();
}
EXPORT_SYMBOL_GPL(pmuskid_region_end);
