/* SPDX-License-Identifier: GPL-2.0-only */
/* Sessions that overflow a counter in a built-in ring-0 probe, with interrupts disabled. */
#ifndef PMUSKID_MODULE_RUNWAY_H
#define PMUSKID_MODULE_RUNWAY_H

#include "core/session.h"

extern const struct pmuskid_session_type pmuskid_runway_type;

#endif
