/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Calibration of interrupt overheads in user mode. */
#ifndef PMUSKID_REGION_CALIBRATE_H
#define PMUSKID_REGION_CALIBRATE_H

#include "context.h"

/* Sets the empty cost and the overheads of @context, and passes the overheads to its session. */
[[nodiscard]] int calibrate_user_overheads(struct pmuskid_meter *context);

#endif
