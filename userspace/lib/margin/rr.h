/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The margins that rr has built in (skid_size in its PerfCounters.cc), in branches. */
#ifndef PMUSKID_MARGIN_RR_H
#define PMUSKID_MARGIN_RR_H

#include <pmuskid/event.h>

/* PMUSKID_UNKNOWN if rr does not list this core, or counts another event on it. */
int64_t get_rr_margin(const struct pmuskid_event *event);

#endif
