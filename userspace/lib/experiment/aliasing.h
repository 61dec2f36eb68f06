/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A workload whose cycle divides the sampling period. A fixed period then samples it at one random
 * phase, so one profile gives a function everything and the next nothing. Pooling would cancel
 * those errors, so an arm's values are the errors of many short profiles, in percentage points.
 */
#ifndef PMUSKID_EXPERIMENT_ALIASING_H
#define PMUSKID_EXPERIMENT_ALIASING_H

#include "context.h"

extern const struct experiment_type aliasing_experiment;

#endif
