/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_SAMPLER_PERF_H
#define PMUSKID_SAMPLER_PERF_H

#include "sampler.h"

extern const struct pmuskid_sampler_backend pmuskid_perf_backend;

#endif
