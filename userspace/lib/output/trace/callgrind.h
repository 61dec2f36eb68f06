/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Callgrind's file format, version 1. Ir is exact for each instruction. Ticks and events are known
 * only for a whole block, and are attributed to its last instruction.
 */
#ifndef PMUSKID_OUTPUT_TRACE_CALLGRIND_H
#define PMUSKID_OUTPUT_TRACE_CALLGRIND_H

#include "step/trace_command.h"

void write_callgrind(const struct trace_result *result, const struct pmuskid_trace_options *options,
		     FILE *out);

#endif
