/* SPDX-License-Identifier: GPL-2.0-only */
/* Tick sessions: their ioctls, and starting and stopping the counter of each CPU. */
#ifndef PMUSKID_TICK_SESSION_H
#define PMUSKID_TICK_SESSION_H

#include "core/session.h"

extern const struct pmuskid_session_type pmuskid_tick_type;

#endif
