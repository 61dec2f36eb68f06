/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reports as JSON. */
#ifndef PMUSKID_OUTPUT_REPORT_JSON_H
#define PMUSKID_OUTPUT_REPORT_JSON_H

#include "correction/profile.h"

/* The keys that report and annotate share: totals, events and notes. */
json_t *report_to_json(struct pmuskid_report *report, const char *command);

/* @entry is NULL for an instruction without samples. */
json_t *instruction_to_json(const struct profile *profile, struct location location,
			    const struct profile_entry *entry);

void json_add_counts(json_t *object, const struct sample_counts *counts);
void print_report_json(struct pmuskid_report *report, size_t top, FILE *out);

#endif
