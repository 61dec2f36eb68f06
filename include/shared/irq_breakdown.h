/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Arithmetic on cost vectors, which are indexed by enum pmuskid_unit, and on breakdowns of
 * interrupt cost by class and source (struct pmuskid_ledger).
 */
#ifndef PMUSKID_SHARED_IRQ_BREAKDOWN_H
#define PMUSKID_SHARED_IRQ_BREAKDOWN_H

#include <linux/pmuskid_time.h>

#ifndef __KERNEL__
#include <stddef.h>
#endif

#define UNIT_BIT(unit) (1U << (unit))
#define for_each_unit(unit) for (unsigned int unit = 0; unit < PMUSKID_UNITS; unit++)

/* Calibrated costs are estimates, so @part can exceed @total. */
static __always_inline __u64 subtract_saturating(__u64 total, __u64 part)
{
	return (__s64)(total - part) < 0 ? 0 : total - part;
}

static __always_inline void cost_add(__u64 *sum, const __u64 *cost)
{
#pragma GCC unroll 4
	for_each_unit(unit)
		sum[unit] += cost[unit];
}

static inline void irq_cost_add(struct pmuskid_tally *sum, const struct pmuskid_tally *part)
{
	sum->count += part->count;
	cost_add(sum->cost, part->cost);
}

static __always_inline void cost_subtract(__u64 *total, const __u64 *part)
{
#pragma GCC unroll 4
	for_each_unit(unit)
		total[unit] -= part[unit];
}

static inline void irq_cost_subtract(struct pmuskid_tally *total, const struct pmuskid_tally *part)
{
	total->count -= part->count;
	cost_subtract(total->cost, part->cost);
}

static inline int class_has_sources(__u32 type)
{
	return type == PMUSKID_CLASS_IRQ || type == PMUSKID_CLASS_SOFTIRQ;
}

/* A struct pmuskid_ledger together with its array of sources */
struct breakdown {
	struct pmuskid_ledger *totals;
	struct pmuskid_origin *sources;
	unsigned int capacity;
};

/* The breakdown of a structure that has the members @ledger and @sources. It discards const. */
#define breakdown_of(owner)                                             \
	((struct breakdown){ (struct pmuskid_ledger *)&(owner)->ledger, \
			     (struct pmuskid_origin *)(owner)->sources, \
			     sizeof((owner)->sources) / sizeof(struct pmuskid_origin) })

/* A breakdown may come from an untrusted process, so its capacity bounds the iteration. */
#define for_each_source(source, breakdown)                                    \
	for (struct pmuskid_origin *source = (breakdown).sources;             \
	     source - (breakdown).sources < (breakdown).totals->nr_sources && \
	     source - (breakdown).sources < (breakdown).capacity;             \
	     source++)

/* Finds or appends a source. Returns NULL if @breakdown is full, or class @type has none. */
static inline struct pmuskid_tally *breakdown_get_source(struct breakdown breakdown, __u32 type,
							 __u32 number)
{
	struct pmuskid_origin *end = breakdown.sources + breakdown.totals->nr_sources;

	for (struct pmuskid_origin *source = breakdown.sources; source < end; source++) {
		if (source->number == number && source->type == type)
			return &source->tally;
	}
	if (!class_has_sources(type) || breakdown.totals->nr_sources == breakdown.capacity)
		return NULL;
	*end = (struct pmuskid_origin){ .type = type, .number = number };
	breakdown.totals->nr_sources++;
	return &end->tally;
}

static inline void breakdown_add(struct breakdown sum, struct breakdown part)
{
	cost_add(sum.totals->handlers, part.totals->handlers);
	cost_add(sum.totals->uncertainty, part.totals->uncertainty);
	for (unsigned int i = 0; i < PMUSKID_CLASSES; i++)
		irq_cost_add(&sum.totals->classes[i], &part.totals->classes[i]);
	for_each_source(source, part) {
		struct pmuskid_tally *total =
			breakdown_get_source(sum, source->type, source->number);

		if (total)
			irq_cost_add(total, &source->tally);
	}
}

/* Sets @difference, which may be @total itself, to what was added to @total since @previous. */
static inline void breakdown_subtract(struct breakdown difference, struct breakdown total,
				      struct breakdown previous)
{
	unsigned int count = 0;

	*difference.totals = *total.totals;
	cost_subtract(difference.totals->handlers, previous.totals->handlers);
	cost_subtract(difference.totals->uncertainty, previous.totals->uncertainty);
	for (unsigned int i = 0; i < PMUSKID_CLASSES; i++)
		irq_cost_subtract(&difference.totals->classes[i], &previous.totals->classes[i]);
	for_each_source(source, total) {
		struct pmuskid_origin change = *source;

		/* The index of a source in a kernel region depends on how the CPUs were merged. */
		for_each_source(old, previous) {
			if (old->number == change.number && old->type == change.type)
				irq_cost_subtract(&change.tally, &old->tally);
		}
		/* A threaded handler has a cost but no count if its IRQ is part of @previous. */
		if ((change.tally.count || change.tally.cost[PMUSKID_NS]) &&
		    count < difference.capacity)
			difference.sources[count++] = change;
	}
	difference.totals->nr_sources = count;
}

static inline __u64 breakdown_get_total(const struct pmuskid_ledger *breakdown, unsigned int unit)
{
	__u64 total = 0;

	for (unsigned int i = 0; i < PMUSKID_CLASSES; i++)
		total += breakdown->classes[i].cost[unit];
	return total;
}

#endif
