/* SPDX-License-Identifier: GPL-2.0-only */
/* One event of a stepped thread, counted in user mode by a perf event for each core type. */
#ifndef PMUSKID_STEP_COUNTER_GROUP_H
#define PMUSKID_STEP_COUNTER_GROUP_H

#include "core/counter.h"
#include "core/session.h"

#define PMUSKID_INFINITE_PERIOD BIT_ULL(62)

struct pmuskid_counter_group {
	struct perf_event *events[PMUSKID_MAX_COUNTERS];
	unsigned int event_count;
};

/* @handler is called at the overflow that pmuskid_counter_group_arm() sets up, and may be NULL. */
int pmuskid_counter_group_open(struct pmuskid_counter_group *group,
			       const struct pmuskid_counter *counters, unsigned int count,
			       struct pmuskid_session *session, perf_overflow_handler_t handler);
void pmuskid_counter_group_close(struct pmuskid_counter_group *group);

/* From any thread; may sleep. Returns false if perf has evicted one of the events. */
bool pmuskid_counter_group_read(struct pmuskid_counter_group *group, u64 *count);

/* From the counted thread, with interrupts disabled. Returns false if no event is active. */
bool pmuskid_counter_group_read_local(struct pmuskid_counter_group *group, u64 *count);

/* In the same context: makes the active event overflow after @period more events. */
void pmuskid_counter_group_arm(struct pmuskid_counter_group *group, u64 period);

#endif
