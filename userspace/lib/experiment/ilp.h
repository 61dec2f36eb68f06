/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A dependency chain against independent instructions. If the interrupt waits for a number of
 * instructions, both have the same skid. If it takes a fixed time, skid is proportional to IPC.
 */
#ifndef PMUSKID_EXPERIMENT_ILP_H
#define PMUSKID_EXPERIMENT_ILP_H

#include "context.h"

extern const struct experiment_type ilp_experiment;

#endif
