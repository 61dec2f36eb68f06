/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Records for what existed before sampling began, made from /proc. */
#ifndef PMUSKID_RECORD_SYNTHESIZE_H
#define PMUSKID_RECORD_SYNTHESIZE_H

#include <pmuskid/session.h>

#include "perfdata/format.h"

/* Synthesized records have time 0, so they sort before those from the kernel. */
struct synthesis {
	const struct perf_event_attr *attr;
	GByteArray *records;
};

/* The kernel and its modules. Their build ids, and the vDSO's, go to that feature's @build_ids. */
void synthesize_kernel(const struct synthesis *synthesis, GByteArray *build_ids);

/* The names and mappings of a process that is already running, or with -1 of all. */
void synthesize_processes(const struct synthesis *synthesis, pid_t pid);

void synthesize_comm(const struct synthesis *synthesis, pid_t pid, pid_t tid, const char *name);

/* LOST and LOST_SAMPLES records for the totals of the module, which writes none itself */
void synthesize_losses(const struct synthesis *synthesis, uint64_t id,
		       const struct pmuskid_stats *stats);

#endif
