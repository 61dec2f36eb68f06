/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The per-thread state of regions, and the statistics that other processes can read. */
#ifndef PMUSKID_REGION_CONTEXT_H
#define PMUSKID_REGION_CONTEXT_H

#include "thread_counter.h"

#define REGION_TABLE_NAME "pmuskid-regions"
#define REGION_TABLE_VERSION 2 /* in version 1, each element of @stats ends before @worst_ids */
#define EVENT_NAME_SIZE sizeof(((struct pmuskid_event *)nullptr)->name)

struct region_table_header {
	uint32_t version;
	uint32_t region_count; /* incremented once the new element is initialised */
	char event_name[EVENT_NAME_SIZE];
};

/* The contents of a memfd, which other processes open through /proc/PID/fd. */
struct region_table {
	struct region_table_header header;
	struct pmuskid_region_stats stats[PMUSKID_MAX_REGIONS];
};

struct pmuskid_region {
	struct pmuskid_meter *context;
	struct pmuskid_region_stats *stats;
};

/* A forked child inherits neither the counters nor their pages, so this is zeroed in it. */
struct pmuskid_meter {
	void *thread; /* its thread pointer, which unlike pthread_self() takes no call */
	const struct pmuskid_totals *totals;
	uint32_t valid_units;
	uint64_t empty_cost[PMUSKID_UNITS]; /* of begin and end themselves */
	struct thread_counter counters[PMUSKID_UNITS];

	pid_t tid;
	clockid_t wall_clock;
	int session_fd;
	struct pmuskid_tolls overheads;
	int table_fd;
	struct region_table *table;
	struct pmuskid_region regions[PMUSKID_MAX_REGIONS];
};

#endif
