/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A machine's processor: its core types, their counters, and the kernel's PMUs for them. */
#ifndef PMUSKID_EVENT_CPU_H
#define PMUSKID_EVENT_CPU_H

#include <shared/x86_pmu.h>

#include "uarch.h"

struct core_type {
	char name[32];	/* empty unless there are several types */
	char cpus[256]; /* empty unless there are several types */
	char pmu[64];	/* the kernel's PMU; empty if it drives none for these cores */
	uint32_t type;	/* its perf_event_attr.type */
	enum uarch_id uarch;
	struct x86_pmu_caps counters;
	unsigned int max_precise; /* the highest precise_ip */
};

struct cpu {
	const char *sysfs;
	char brand[64];
	char id[48];	     /* as in perf.data's header */
	char hypervisor[16]; /* empty if none is seen */
	bool emulated;
	int64_t ibs_type; /* of the ibs_op PMU, or PMUSKID_UNKNOWN */
	unsigned int nr_types;
	struct core_type types[PMUSKID_MAX_COUNTERS];
};

/* The inputs of cpu_describe(): this machine's, or a dump of another's. */
struct cpu_source {
	const char *sysfs;
	x86_cpuid_fn cpuid;			    /* NULL for arm64 */
	bool (*select_cpu)(void *context, int cpu); /* directs @cpuid at that CPU */
	void *context;
};

void cpu_describe(struct cpu *cpu, const struct cpu_source *source);

/* Returns the description of this machine, which is computed at the first call. */
const struct cpu *cpu_get_native(void);

bool cpu_has_pmu(const struct cpu *cpu);

/* Fails with -ENODEV, and says why this machine has no counters. */
int fail_no_pmu(const struct cpu *cpu);

/* For messages: "this CPU (Skylake)", or "cpu_atom (Gracemont)". To g_free(). */
char *format_core_name(const struct core_type *core);

/* A file of one of the kernel's PMUs, stripped and to g_free(); NULL if it is not there. */
char *pmu_read(const struct cpu *cpu, const char *pmu, const char *directory, const char *name);

/* The sorted names in a PMU's directory, or with @pmu "" the PMUs themselves. To g_strfreev(). */
char **pmu_list(const struct cpu *cpu, const char *pmu, const char *directory);

#endif
