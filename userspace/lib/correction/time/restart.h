/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The latencies that show while execution restarts from an empty pipeline. */
#ifndef PMUSKID_CORRECTION_TIME_RESTART_H
#define PMUSKID_CORRECTION_TIME_RESTART_H

#include "model.h"

/* Transfers them to the mispredicted branch or system call. Needs each branch's misses. */
void transfer_restarts(struct time_model *model);

#endif
