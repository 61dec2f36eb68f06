/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What this machine can do. The perf and user back ends are tried; msr would take the PMU. */
#ifndef PMUSKID_INFO_INFO_H
#define PMUSKID_INFO_INFO_H

#include "pmu/session/context.h"
#include "selftest.h"

enum precise_source {
	PRECISE_PEBS,
	PRECISE_ARCH_PEBS,
	PRECISE_PDIR,
	PRECISE_PDIST,
	PRECISE_IBS,
	NR_PRECISE_SOURCES
};

/* Numbers may be PMUSKID_UNKNOWN. */
struct core_info {
	const struct core_type *type;
	char interface[16]; /* "perfmon v4"; empty if the counters are not described */
	int64_t general_counters;
	int64_t fixed_counters;
	int64_t counter_bits;
	bool has_precise[NR_PRECISE_SOURCES];
	int64_t pebs_format;
	int64_t lbr_entries;
};

struct backend_info {
	const char *obstacle; /* NULL if it is available */
	char *reason;	      /* likewise */
	bool has_counters;
	bool has_precise;
};

/* A reason why something is unavailable */
struct obstacle {
	const char *name;
	const char *limits; /* what is unavailable */
	char *text;	    /* the cause and the remedy */
};

struct system_info {
	const struct cpu *cpu;
	struct core_info cores[PMUSKID_MAX_COUNTERS];
	struct backend_info backends[PMUSKID_BACKEND_USER + 1]; /* by enum pmuskid_backend */
	GArray *selftests;					/* struct selftest */
	GArray *obstacles;					/* struct obstacle */
};

void system_info_collect(struct system_info *info);
void system_info_destroy(struct system_info *info);

#endif
