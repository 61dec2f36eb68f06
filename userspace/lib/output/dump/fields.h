/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The fields that only some samples have. Each call prints the same keys for every sample. */
#ifndef PMUSKID_OUTPUT_DUMP_FIELDS_H
#define PMUSKID_OUTPUT_DUMP_FIELDS_H

#include <pmuskid/sample.h>

#include "output/row.h"

/* The memory fields among @requested_types. Each is unknown unless the sample's @type has it. */
void put_memory(struct row *row, uint64_t requested_types, uint64_t type,
		const struct pmuskid_sample *sample);

void put_ibs(struct row *row, const void *raw, size_t size);
void put_raw(struct row *row, const uint8_t *raw, size_t size);

/* @arch is as uname() gives it, or NULL. */
void put_registers(struct row *row, const char *key, const char *arch,
		   const struct pmuskid_regs *regs);

/* The details of a branch, after its two addresses. */
void put_branch_details(struct row *row, const struct perf_branch_entry *branch);

#endif
