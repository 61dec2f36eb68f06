/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The result of "trace" as text, JSON or CSV. */
#ifndef PMUSKID_OUTPUT_TRACE_PRINT_H
#define PMUSKID_OUTPUT_TRACE_PRINT_H

#include "step/trace_command.h"

void print_trace(const struct trace_result *result, const struct pmuskid_trace_options *options,
		 const struct pmuskid_trace_report *report, FILE *out);

#endif
