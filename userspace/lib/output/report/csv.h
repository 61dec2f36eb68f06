/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reports as CSV. */
#ifndef PMUSKID_OUTPUT_REPORT_CSV_H
#define PMUSKID_OUTPUT_REPORT_CSV_H

#include "correction/profile.h"
#include "row_list.h"

/* For formats that have no field for the notes of @report. */
void log_notes(const struct pmuskid_report *report);

/* Prints the header of a table of instructions. The caller ends the list. */
struct row_list begin_instruction_csv(const struct pmuskid_report *report, FILE *out);

/* @entry is NULL for an instruction without samples. */
void put_instruction_csv(struct row *row, const struct profile *profile, struct location location,
			 const struct profile_entry *entry);

void print_report_csv(const struct pmuskid_report *report, size_t top, FILE *out);

#endif
