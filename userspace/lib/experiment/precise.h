/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each kind of sampling. An arm's values are instructions from the overflow to the sample's IP. */
#ifndef PMUSKID_EXPERIMENT_PRECISE_H
#define PMUSKID_EXPERIMENT_PRECISE_H

#include "context.h"

extern const struct experiment_type precise_experiment;

#endif
