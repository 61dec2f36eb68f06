/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Measures this CPU's landing model with probes on cpu-clock, and caches it. */
#ifndef PMUSKID_LANDING_HOST_H
#define PMUSKID_LANDING_HOST_H

#include "model.h"

/* Runs the probes on the calling thread, for about 0.3 s and at most 1.5 s of its CPU time. */
[[nodiscard]] int landing_measure_model(struct landing_model *model);

/*
 * Adds this CPU's model to the @note of a recording, if its event is a clock or cycles and the CPU
 * is not emulated. Call it before sampling starts: without a cached model it runs the probes. If
 * they fail, @note is unchanged and a report uses a built-in model.
 */
void landing_add_host_model(json_t *note);

#endif
