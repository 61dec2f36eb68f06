/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How often each block runs. */
#ifndef PMUSKID_CORRECTION_TIME_FREQUENCY_H
#define PMUSKID_CORRECTION_TIME_FREQUENCY_H

#include "model.h"

/* Sets each block's frequency from the stalls and producers that are known so far. */
void estimate_frequencies(struct time_model *model);

/* The samples that show that @block runs. For a call, those after its return count too. */
double get_supporting_samples(const struct time_model *model, struct block *block);

#endif
