/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parts of terminal output that the profile commands share. */
#ifndef PMUSKID_OUTPUT_REPORT_TEXT_H
#define PMUSKID_OUTPUT_REPORT_TEXT_H

#include "correction/profile.h"
#include "output/table.h"

/* Prints one line, with its control characters escaped. */
void print_escaped_line(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The file, the machine and the notes. */
void print_report_header(const struct pmuskid_report *report, FILE *out);

/* The event and its totals. */
void print_profile_header(const struct profile *profile, FILE *out);

void print_and_free_table(struct table *table, FILE *out);

/* Says how many of @count rows lie past @top, if any do. */
void print_omitted_count(size_t count, size_t top, FILE *out);

/* The characters that a function's name can have in the last column of a table. */
size_t get_name_width(FILE *out);

#endif
