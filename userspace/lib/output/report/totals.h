/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Totals by function, source line, DSO or task. */
#ifndef PMUSKID_OUTPUT_REPORT_TOTALS_H
#define PMUSKID_OUTPUT_REPORT_TOTALS_H

#include "correction/totals.h"

/* The function of @key, shortened to @width characters; to g_free(). */
char *format_row_function(const struct profile *profile, const struct row_key *key, size_t width);

void print_totals_table(const struct profile *profile, struct stack_table *stacks,
			const struct totals_request *request, size_t top, FILE *out);

#endif
