/* SPDX-License-Identifier: GPL-2.0-only */
/* Access to the events in a task's perf context, including inherited copies. */
#ifndef PMUSKID_TASK_EVENTS_H
#define PMUSKID_TASK_EVENTS_H

#include "sampler.h"

/* attr.sig_data of a sampling session's events. Perf uses that field only with attr.sigtrap. */
#define PMUSKID_SAMPLER_EVENT_TAG 0x706d75736b6964ULL

/* Register and unregister the fork and exit probes. */
int pmuskid_task_events_init(void);
void pmuskid_task_events_exit(void);

/* Whether the current task has an enabled event of @sampler. Takes no lock. */
bool pmuskid_is_current_sampled(const struct pmuskid_sampler *sampler);

/*
 * With interrupts disabled or in an NMI: the current task's event with that overflow handler context,
 * or NULL. It stays valid until the task execs or exits, or its session releases it.
 */
struct perf_event *pmuskid_find_current_event(const void *handler_context);

/*
 * Makes @event and its inherited copies schedulable again if perf evicted them for lack of a
 * counter, and returns whether it had. The time since then counts as enabled but not running.
 */
bool pmuskid_clear_evictions(struct perf_event *event);

#endif
