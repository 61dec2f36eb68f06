/* SPDX-License-Identifier: GPL-2.0-only */
/* Measurement of a tick counter's rate and dead time. */
#ifndef PMUSKID_TICK_CALIBRATE_H
#define PMUSKID_TICK_CALIBRATE_H

#include "state.h"

/* Must run on the counter's CPU, with the counter disabled. Busy-waits for some milliseconds. */
int tick_calibrate(struct cpu_tick *state);

#endif
