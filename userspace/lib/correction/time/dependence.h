/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stalls that an earlier instruction caused, through a register or through memory ordering. */
#ifndef PMUSKID_CORRECTION_TIME_DEPENDENCE_H
#define PMUSKID_CORRECTION_TIME_DEPENDENCE_H

#include "model.h"

/* Sets the producer of each instruction whose stall includes the wait for a late operand. */
void find_producers(struct time_model *model);

/* Transfers what no misprediction explains of such stalls, and of those behind another access. */
void transfer_dependent_stalls(struct time_model *model);

#endif
