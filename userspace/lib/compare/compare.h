/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Tests each result against its baseline. With many samples even the drift of one machine between
 * two runs is significant, so a difference must also be large enough to matter.
 */
#ifndef PMUSKID_COMPARE_COMPARE_H
#define PMUSKID_COMPARE_COMPARE_H

#include "comparison.h"

/* Sets every verdict. @tolerance is as in struct pmuskid_compare_options. */
[[nodiscard]] int comparison_evaluate(struct pmuskid_comparison *comparison, double tolerance);

#endif
