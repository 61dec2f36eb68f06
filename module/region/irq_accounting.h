/* SPDX-License-Identifier: GPL-2.0-only */
/* The users of the hooks and counters, which exist only while a named region or a session does. */
#ifndef PMUSKID_IRQ_ACCOUNTING_H
#define PMUSKID_IRQ_ACCOUNTING_H

#include <linux/pmuskid_time.h>

/*
 * Starts accounting, or takes another reference. With @use_counters it also tries to count cycles
 * and instructions. It fails if @event, in @encoding_count encodings, cannot be counted. Returns the
 * mask of units to pass to irq_accounting_put(), or a negative error. Sleeps.
 */
int irq_accounting_get(bool use_counters, const struct pmuskid_counter *event,
		       unsigned int encoding_count);
void irq_accounting_put(u32 units);

/* Reads the first region whose id exceeds @query->id, and updates @query; or returns -ENOENT. */
int region_read_next(struct pmuskid_region_query *query, struct pmuskid_region_stats *stats);

#endif
