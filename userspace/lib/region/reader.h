/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading the named regions of a running process or of the kernel. */
#ifndef PMUSKID_REGION_READER_H
#define PMUSKID_REGION_READER_H

#include "context.h"

struct named_region {
	uint64_t id; /* of one thread's part or of a kernel region; constant while that exists */
	char event_name[EVENT_NAME_SIZE]; /* for the kernel, the encoding; empty if there is none */
	struct pmuskid_region_stats stats;
};

/* Sets *@parts, even on failure, to a new array of each thread's part of each region. */
[[nodiscard]] int read_region_parts(pid_t pid, GArray **parts);

/* Returns a new array that has the sum of @parts for each name and event. */
GArray *merge_region_parts(const GArray *parts);

/* Sets *@regions to a new array of struct named_region, merged from all its parts. */
[[nodiscard]] int read_named_regions(pid_t pid, GArray **regions);

#endif
