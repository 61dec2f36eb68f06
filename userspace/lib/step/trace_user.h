/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A trace without the module: the same records, from one ptrace step for each instruction. */
#ifndef PMUSKID_STEP_TRACE_USER_H
#define PMUSKID_STEP_TRACE_USER_H

#include "trace_backend.h"

extern const struct trace_backend trace_user_backend;

#endif
