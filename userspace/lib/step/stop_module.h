/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Exact stops by the module, which wakes the tracer only at the halt. */
#ifndef PMUSKID_STEP_STOP_MODULE_H
#define PMUSKID_STEP_STOP_MODULE_H

#include "stop_backend.h"

extern const struct stop_backend stop_module_backend;

#endif
