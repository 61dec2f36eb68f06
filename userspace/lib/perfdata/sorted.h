/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Samples in time order. */
#ifndef PMUSKID_PERFDATA_SORTED_H
#define PMUSKID_PERFDATA_SORTED_H

#include "samples.h"

/* As perfdata_walk(). A recording without timestamps is walked in file order. */
int perfdata_walk_sorted(struct perfdata *data, perfdata_sample_fn on_sample, void *context);

#endif
