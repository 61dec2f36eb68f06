/* SPDX-License-Identifier: GPL-2.0-only */
/* Calibration of the interrupt overheads for ring 0. */
#ifndef PMUSKID_CALIBRATE_H
#define PMUSKID_CALIBRATE_H

#include <linux/types.h>

/* Sets kernel_overheads, and @empty_cost to the cost of an empty region. Hooks must be attached. */
int calibrate_kernel_overheads(u64 *empty_cost);

#endif
