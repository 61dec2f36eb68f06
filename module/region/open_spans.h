/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel spans that are open on each CPU. Interrupts add their cost directly to the innermost,
 * so an uninterrupted call has no totals to copy or compare.
 */
#ifndef PMUSKID_OPEN_SPANS_H
#define PMUSKID_OPEN_SPANS_H

#include <linux/percpu.h>
#include <linux/pmuskid_region.h>

#include "cost_entry.h"

/* In span->hits: the span has read its end counts, and accepts no more cost. */
#define SPAN_ENDED UINT_MAX

/* The other open spans of the CPU are linked through ->outer. */
DECLARE_PER_CPU(struct pmuskid_span *, innermost_span);

int spans_init(void);

/* The remaining functions must be called inside begin_cost_update() and end_cost_update(). */

/*
 * Returns the first span from @span outwards that has not ended, or NULL. It changes that span's
 * @hits, and zeroes its breakdown the first time.
 */
struct pmuskid_span *span_mark_interrupted(struct pmuskid_span *span);

/*
 * A calibrated overhead is valid only if the work after the last counter read is constant. So the
 * first function does the variable work before that read, and the second adds the cost after it.
 */
void spans_prepare_entry(const struct cost_entry *entry);
void spans_add_entry(const struct cost_entry *entry);

/* Suspends the spans of @prev, and resumes those of @next. */
void spans_switch_task(struct task_struct *prev, struct task_struct *next,
		       enum pmuskid_class off_cpu_class);

#endif
