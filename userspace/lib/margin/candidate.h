/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Evaluates candidate margins against the measured stop lags. The bounds come from counting misses.
 * No curve is fitted to the tail, which on some CPUs is too heavy for any fit to be trusted.
 */
#ifndef PMUSKID_MARGIN_CANDIDATE_H
#define PMUSKID_MARGIN_CANDIDATE_H

#include <pmuskid/margin.h>

#include "base/common.h"

typedef struct pmuskid_margin pmuskid_margin;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pmuskid_margin, pmuskid_margin_free)

static const char *const condition_names[] = { "idle", "load", NULL };

/* Fills in the candidates and the recommended margin. */
void margin_evaluate(struct pmuskid_margin *margin, const struct pmuskid_margin_options *options);
const struct pmuskid_margin_candidate *margin_find_candidate(const struct pmuskid_margin *margin,
							     int64_t value);

#endif
