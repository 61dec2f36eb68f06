// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The begin and end of a region's call. The module changes the totals only while this thread is
 * interrupted or switched out, so a read is consistent if their sequence number is unchanged.
 */
#include "context.h"
#include "shared/region_stats.h"

/* Only counters that are read by system call, under an interrupt storm, can need this many. */
#define MAX_ATTEMPTS 64

#define barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define read_sequence(context) (*(const volatile __u64 *)&(context)->totals->sequence)

/* Returns the mask of valid units. */
static __always_inline uint32_t read_counters(const struct pmuskid_meter *context, uint64_t *now)
{
	uint32_t units = UNIT_BIT(PMUSKID_NS);

	order_counter_reads();
	now[PMUSKID_NS] = (__uint128_t)read_clock_ticks() * context->totals->ns_scale >> 32;
#pragma GCC unroll 4
	for_each_unit(unit) {
		if (unit != PMUSKID_NS && thread_counter_read(&context->counters[unit], &now[unit]))
			units |= UNIT_BIT(unit);
	}
	order_counter_reads();
	return units;
}

/* Returns NULL unless @region belongs to the calling thread. */
static __always_inline const struct pmuskid_meter *get_own_context(
	const struct pmuskid_region *region)
{
	const struct pmuskid_meter *context = region ? region->context : NULL;

	return context && context->thread == __builtin_thread_pointer() ? context : NULL;
}

static __always_inline void copy_breakdown(struct breakdown copy,
					   const struct pmuskid_totals *totals)
{
	*copy.totals = totals->ledger;
	memcpy(copy.sources, totals->sources, copy.totals->nr_sources * sizeof(*copy.sources));
}

void pmuskid_region_begin(struct pmuskid_region *region, struct pmuskid_span *span)
{
	const struct pmuskid_meter *context = get_own_context(region);
	unsigned int attempts = MAX_ATTEMPTS;

	span->region = context ? region : NULL;
	if (!context)
		return;
	do {
		span->sequence = read_sequence(context);
		barrier();
		copy_breakdown(breakdown_of(span), context->totals);
		span->known = read_counters(context, span->start);
	} while (span->sequence != read_sequence(context) && --attempts);
}

static struct pmuskid_call_id identify_call(const void *data)
{
	const struct pmuskid_meter *context = data;
	struct timespec now;

	clock_gettime(context->wall_clock, &now);
	return (struct pmuskid_call_id){ .time = now.tv_sec * 1000000000ULL + now.tv_nsec,
					 .tid = context->tid };
}

void pmuskid_region_end(struct pmuskid_span *span)
{
	const struct pmuskid_meter *context = get_own_context(span->region);
	struct pmuskid_timing *timing = &span->timing;
	unsigned int attempts = MAX_ATTEMPTS;
	uint64_t sequence, now[PMUSKID_UNITS];
	struct pmuskid_region_stats *stats;
	__u64 gross[PMUSKID_UNITS];
	struct pmuskid_totals end;
	uint32_t units;

	if (!context) {
		memset(timing, 0, sizeof(*timing));
		return;
	}
	/* An attempt that is repeated becomes part of the call, so this loop only copies. */
	do {
		sequence = read_sequence(context);
		units = read_counters(context, now);
		if (sequence != span->sequence)
			copy_breakdown(breakdown_of(&end), context->totals);
		barrier();
	} while (sequence != read_sequence(context) && --attempts);

#pragma GCC unroll 4
	for_each_unit(unit)
		gross[unit] = subtract_saturating(now[unit] - span->start[unit],
						  context->empty_cost[unit]);
	timing->known = units & span->known & context->totals->known;
	timing->disturbed = sequence != span->sequence;
	stats = span->region->stats;
	stats->known &= timing->known;
	memcpy(timing->gross, gross, sizeof(gross));
	if (timing->disturbed)
		breakdown_subtract(breakdown_of(timing), breakdown_of(&end), breakdown_of(span));
	else
		timing->ledger = (struct pmuskid_ledger){};
	if (!timing->disturbed && stats_is_in_range(stats, gross))
		stats_add_call_fast(stats, timing, gross);
	else
		stats_add_call(stats, timing, identify_call, context);
}
