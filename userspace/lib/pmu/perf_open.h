/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* perf_event_open(), for everything that counts without the module. */
#ifndef PMUSKID_PERF_OPEN_H
#define PMUSKID_PERF_OPEN_H

#include <pmuskid/event.h>

/* Zeroes @attr, then fills in the event, its precision and its privilege levels; disabled. */
void perf_attr_init(struct perf_event_attr *attr, const struct pmuskid_event *event,
		    unsigned int encoding);

/* A close-on-exec descriptor, or an error that names the obstacle. @name is for that message. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group, const char *name);

#endif
