/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A slow instruction among NOPs. An arm's hits are its samples on the divide. */
#ifndef PMUSKID_EXPERIMENT_DIV_H
#define PMUSKID_EXPERIMENT_DIV_H

#include "context.h"

extern const struct experiment_type div_experiment;

/* Names the instruction @distance after the divide, as in "the next instruction". To g_free(). */
char *format_divide_distance(int64_t distance);

#endif
