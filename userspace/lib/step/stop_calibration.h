/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Trial stops in a reference loop, whose true count is known at every instruction. Trials without a
 * margin show how late the thread halts. A count that differs from the loop's shows that the
 * counter also counts interrupts or debug traps.
 */
#ifndef PMUSKID_STEP_STOP_CALIBRATION_H
#define PMUSKID_STEP_STOP_CALIBRATION_H

#include "stop_backend.h"

struct stop_calibration {
	uint64_t max_lag;
	char nondeterminism_reason[128]; /* empty if every count was right */
};

/* Runs @trial_count trials without a margin, and one stepped trial, on each core type. */
[[nodiscard]] int calibrate_stop(struct stop_setup setup, unsigned int trial_count,
				 struct stop_calibration *calibration);

#endif
