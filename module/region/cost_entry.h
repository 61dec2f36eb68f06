/* SPDX-License-Identifier: GPL-2.0-only */
/* The cost of one interrupt or one off-CPU interval, and its addition to a breakdown. */
#ifndef PMUSKID_COST_ENTRY_H
#define PMUSKID_COST_ENTRY_H

#include "shared/irq_overhead.h"

struct cost_entry {
	enum pmuskid_class type;
	u32 number;		/* of the IRQ, vector or softirq */
	enum pmuskid_path path; /* selects the overhead; PATH_NONE adds none */
	bool counted;		/* false for all but the last handler of a shared IRQ */
	bool nested;		/* it interrupted another handler */
	bool from_user_mode;
	u64 measured[PMUSKID_UNITS]; /* by unit, between the tracepoints */
};

/* Calibration rewrites these without a lock, so a hook may read a mix of old and new values. */
extern struct pmuskid_calibration kernel_overheads;

/*
 * Adds @entry and its overhead to @breakdown, in the units of the mask @units. @source is the
 * entry's element of the breakdown's sources, or NULL.
 */
void breakdown_add_entry(struct pmuskid_ledger *breakdown, struct pmuskid_tally *source,
			 const struct pmuskid_calibration *overheads,
			 const struct cost_entry *entry, u32 units);

/* The caller sets only its nanoseconds: counters exclude the other tasks' events. */
static inline struct cost_entry make_off_cpu_entry(enum pmuskid_class type)
{
	/* The scheduler's work before a sleep is part of the call that slept. */
	enum pmuskid_path path = type == PMUSKID_CLASS_PREEMPTED ? PMUSKID_PATH_SWITCH : PATH_NONE;

	return (struct cost_entry){ .type = type, .path = path, .counted = true };
}

#endif
