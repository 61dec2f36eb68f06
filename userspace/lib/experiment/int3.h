/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whether a slow instruction absorbs the interrupt's latency. An arm's values are skids. */
#ifndef PMUSKID_EXPERIMENT_INT3_H
#define PMUSKID_EXPERIMENT_INT3_H

#include "context.h"

enum int3_arm {
	ARM_NOP,
	ARM_INT3, /* the other treatments follow */
};

extern const struct experiment_type int3_experiment;

#endif
