/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef PMUSKID_EVENT_TERMS_H
#define PMUSKID_EVENT_TERMS_H

#include "selection.h"

int select_alias(const struct cpu *cpu, const struct core_type *core, const char *name,
		 struct selection *selection);

/* Applies terms such as "event=0xc4,umask=1,edge", and sysfs aliases among them, to @counter. */
int terms_apply(const struct cpu *cpu, const char *pmu, const char *list,
		struct pmuskid_counter *counter);

/* Appends a copy of the name of each sysfs alias of the core PMUs to @names. */
void append_alias_names(const struct cpu *cpu, GPtrArray *names);

#endif
