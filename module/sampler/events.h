/* SPDX-License-Identifier: GPL-2.0-only */
/* The perf events of a sampling session. Callers hold session.lock, except where noted. */
#ifndef PMUSKID_SAMPLER_EVENTS_H
#define PMUSKID_SAMPLER_EVENTS_H

#include "sampler.h"

void pmuskid_events_init(struct pmuskid_sampler *sampler);

/* Releases the events and cancels the work items. The caller must not hold session.lock. */
void pmuskid_events_destroy(struct pmuskid_sampler *sampler);

/* Each creates disabled events: for session.target, or for @cpus whenever they are online. */
int pmuskid_events_attach_task(struct pmuskid_sampler *sampler);
int pmuskid_events_attach_cpus(struct pmuskid_sampler *sampler);

void pmuskid_events_enable(struct pmuskid_sampler *sampler);
void pmuskid_events_disable(struct pmuskid_sampler *sampler);

/* Sums the counts and times of all events into @stats. The caller holds session.lock. */
void pmuskid_sampler_read(struct pmuskid_sampler *sampler, struct pmuskid_stats *stats);

/* On return, no event or inherited copy is scheduled on any CPU. */
void pmuskid_events_release(struct pmuskid_sampler *sampler);

/* Disables and zeroes each event, so that once enabled it overflows after @period events. */
void pmuskid_events_load_oneshot(struct pmuskid_sampler *sampler, u64 period);

/* Until the session stops, periodically reschedules the events for which perf had no counter. */
void pmuskid_events_start_rescheduling(struct pmuskid_sampler *sampler);

#endif
