/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef PMUSKID_EVENT_CAUSE_H
#define PMUSKID_EVENT_CAUSE_H

#include "selection.h"

/* Any @type other than the kernel's generic ones is treated as the core PMU's. */
enum pmuskid_cause get_event_cause(enum uarch_id uarch, uint32_t type, uint64_t config);
enum pmuskid_cause get_ibs_cause(uint64_t config);

/* For an event in a recording. @cpuid and @pmu come from the file's header, and may be NULL. */
enum pmuskid_cause get_recorded_event_cause(const struct perf_event_attr *attr, const char *cpuid,
					    const char *pmu);

/* Whether the recorded IP of a precise event is that of the instruction after the event's. */
bool recorded_pebs_reports_next(const struct perf_event_attr *attr, const char *cpuid);

#endif
