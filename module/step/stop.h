/* SPDX-License-Identifier: GPL-2.0-only */
/* The session type for exact stops. */
#ifndef PMUSKID_STEP_STOP_H
#define PMUSKID_STEP_STOP_H

#include "core/session.h"

extern const struct pmuskid_session_type pmuskid_stop_type;

#endif
