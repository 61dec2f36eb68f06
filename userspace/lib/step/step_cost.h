/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What one step adds to a trace record's ticks and to each of its event counts. */
#ifndef PMUSKID_STEP_STEP_COST_H
#define PMUSKID_STEP_STEP_COST_H

#include "trace_backend.h"

struct step_cost {
	double ticks;
	int64_t ticks_spread; /* from the median up to the 99th percentile */
	double counts[PMUSKID_TRACE_MAX_EVENTS];
	enum pmuskid_btf btf;
};

/* Measures @cost in a child process. Also sets @setup->cond_branches, if that event counts exactly. */
[[nodiscard]] int calibrate_trace(struct trace_setup *setup, struct step_cost *cost);

#endif
