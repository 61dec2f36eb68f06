/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef PMUSKID_EVENT_PORTABLE_H
#define PMUSKID_EVENT_PORTABLE_H

#include "selection.h"

struct portable_event {
	const char *name;
	const char *alias; /* perf's alternative name */
	enum pmuskid_cause cause;
	uint32_t type;
	int id;		    /* the kernel's generic event of that type, or -1 */
	const char *arm[2]; /* arm64's names for it in sysfs, best first */
	const char *summary;
};

/* Ends with a NULL name. */
extern const struct portable_event portable_events[];

const struct portable_event *portable_find(const char *name);

/* Returns 0 if @uarch has no such event, or if its code is unknown. */
uint64_t portable_get_code(const struct portable_event *event, enum uarch_id uarch);

/* Selects one of the kernel's generic hardware or cache events. */
void select_generic(const struct core_type *core, uint32_t type, uint64_t id,
		    struct selection *selection);
int select_portable(const struct cpu *cpu, const struct core_type *core, const char *name,
		    struct selection *selection);

#endif
