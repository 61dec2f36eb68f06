/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Validation of a stop's options, and the choice of its back end and margin. */
#ifndef PMUSKID_STEP_STOP_SETUP_H
#define PMUSKID_STEP_STOP_SETUP_H

#include "stop_backend.h"

/* Runs the calibration loop in a child process, unless @options make that unnecessary. */
[[nodiscard]] int prepare_stop(const struct pmuskid_stop_options *options,
			       struct stop_setup *setup);

/* The margin for an interrupt that has been seen to arrive @max_lag events late. */
uint64_t get_stop_margin(uint64_t max_lag);

#endif
