/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Far branches around a system call. An arm's hits are its landings on a far branch's target, or
 * for an auxiliary arm the samples in which PEBS or the LBR names the branch.
 */
#ifndef PMUSKID_EXPERIMENT_FAR_BRANCH_H
#define PMUSKID_EXPERIMENT_FAR_BRANCH_H

#include "context.h"

extern const struct experiment_type far_branch_experiment;

#endif
