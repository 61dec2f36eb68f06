/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef PMUSKID_EVENT_PERF_NAMES_H
#define PMUSKID_EVENT_PERF_NAMES_H

#include "selection.h"

int select_perf_name(const struct cpu *cpu, const struct core_type *core, const char *name,
		     struct selection *selection);

#endif
