/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef PMUSKID_EVENT_ENCODE_H
#define PMUSKID_EVENT_ENCODE_H

#include "selection.h"

/* @precise is 0 to 3, or PRECISE_MAX. */
int encode_selection(const struct cpu *cpu, const struct core_type *core,
		     const struct selection *selection, unsigned int precise,
		     struct pmuskid_encoding *encoding);
int encode_ibs(const struct cpu *cpu, uint64_t config, struct pmuskid_encoding *encoding);

#endif
