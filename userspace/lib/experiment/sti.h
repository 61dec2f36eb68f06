/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An overflow in the module's ring-0 probe. An arm's values are instructions from the STI. */
#ifndef PMUSKID_EXPERIMENT_STI_H
#define PMUSKID_EXPERIMENT_STI_H

#include "context.h"

enum sti_arm {
	STI_OFF_MASKABLE,
	STI_OFF_NMI,
	STI_ON_MASKABLE,
	STI_ON_NMI,
	NR_STI_ARMS
};

extern const struct experiment_type sti_experiment;

#endif
