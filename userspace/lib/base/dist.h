/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the library needs beyond <pmuskid/dist.h>. */
#ifndef PMUSKID_BASE_DIST_H
#define PMUSKID_BASE_DIST_H

#include <pmuskid/dist.h>

#include "common.h"

struct named_quantile {
	const char *name;
	double q;
};

/* The quantiles that summarise a distribution in every output format */
extern const struct named_quantile summary_quantiles[4];

typedef struct pmuskid_dist pmuskid_dist;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pmuskid_dist, pmuskid_dist_free)

#endif
