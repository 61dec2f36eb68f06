/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parts of a comparison's text that its HTML page has too. The caller frees each. */
#ifndef PMUSKID_OUTPUT_COMPARE_PRINT_H
#define PMUSKID_OUTPUT_COMPARE_PRINT_H

#include "compare/comparison.h"
#include "output/table.h"

struct table *create_machine_table(const struct pmuskid_comparison *comparison);
struct table *create_quantity_table(const struct pmuskid_comparison *comparison,
				    const struct quantity *quantity);
char *format_summary(const struct pmuskid_comparison *comparison);

#endif
