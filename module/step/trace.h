/* SPDX-License-Identifier: GPL-2.0-only */
/* The session type for branch traces. */
#ifndef PMUSKID_STEP_TRACE_H
#define PMUSKID_STEP_TRACE_H

#include "core/session.h"

extern const struct pmuskid_session_type pmuskid_trace_type;

#endif
