/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The margin that "margin" recommends and "stop" uses, given the largest lag that was measured. */
#ifndef PMUSKID_RESULT_MARGIN_RULE_H
#define PMUSKID_RESULT_MARGIN_RULE_H

#include "base/common.h"

/*
 * Twice @max_lag, because a longer run has a later worst case, rounded up to two significant
 * digits. At least 1.
 */
static inline uint64_t get_safe_margin(uint64_t max_lag)
{
	uint64_t margin = CLAMP(2 * MIN(max_lag, INT64_MAX), 1, INT64_MAX / 2), unit = 1;

	while (margin / 100 >= unit)
		unit *= 10;
	return (margin + unit - 1) / unit * unit;
}

#endif
