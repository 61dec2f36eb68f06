/* SPDX-License-Identifier: GPL-2.0-only */
/* Sessions that keep an account for a thread or a command, or read the kernel's named regions. */
#ifndef PMUSKID_TIME_SESSION_H
#define PMUSKID_TIME_SESSION_H

#include "core/session.h"

extern const struct pmuskid_session_type pmuskid_region_type;

#endif
