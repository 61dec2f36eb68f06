/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_EXACT_BACKEND_H
#define PMUSKID_EXACT_BACKEND_H

#include "sampler/sampler.h"

/* Defined only on x86-64. */
extern const struct pmuskid_sampler_backend pmuskid_exact_backend;

#endif
