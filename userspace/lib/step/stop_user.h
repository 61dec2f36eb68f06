/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Exact stops without the module: a signal from a perf event, then steps through ptrace. */
#ifndef PMUSKID_STEP_STOP_USER_H
#define PMUSKID_STEP_STOP_USER_H

#include "stop_backend.h"

extern const struct stop_backend stop_user_backend;

#endif
