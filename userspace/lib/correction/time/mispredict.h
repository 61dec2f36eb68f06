/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The stalls that mispredicted branches cause in the instructions after them. */
#ifndef PMUSKID_CORRECTION_TIME_MISPREDICT_H
#define PMUSKID_CORRECTION_TIME_MISPREDICT_H

#include "model.h"

/* Transfers the pipeline refills to their branches, and adds to each branch's misses. */
void transfer_refills(struct time_model *model);

#endif
