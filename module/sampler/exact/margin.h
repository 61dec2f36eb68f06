/* SPDX-License-Identifier: GPL-2.0-only */
/* How many events before its target a counter overflows. */
#ifndef PMUSKID_EXACT_MARGIN_H
#define PMUSKID_EXACT_MARGIN_H

#include "state.h"

void pmuskid_margin_init(const struct pmuskid_source *source);
u64 pmuskid_margin_get(const struct pmuskid_source *source);

/* Called for each interrupt. */
void pmuskid_margin_raise(const struct pmuskid_source *source, u64 overshoot);

/* Called for each sample. */
void pmuskid_margin_decay(const struct pmuskid_source *source);

#endif
