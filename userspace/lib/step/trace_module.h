/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A trace by the module. The thread stops only for a full ring, a signal or a system call. */
#ifndef PMUSKID_STEP_TRACE_MODULE_H
#define PMUSKID_STEP_TRACE_MODULE_H

#include "trace_backend.h"

extern const struct trace_backend trace_module_backend;

#endif
