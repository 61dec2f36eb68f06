/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef PMUSKID_EVENT_LIBPFM_H
#define PMUSKID_EVENT_LIBPFM_H

#include "selection.h"

int select_libpfm(const struct cpu *cpu, const struct core_type *core, const char *name,
		  struct selection *selection);

/* Appends a copy of each core event name, and returns whether libpfm4 knows this CPU model. */
bool append_libpfm_names(GPtrArray *names);

#endif
