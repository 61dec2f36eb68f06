/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the output of measure and margin says about the user's program. */
#ifndef PMUSKID_OUTPUT_MEASURE_PROGRAM_H
#define PMUSKID_OUTPUT_MEASURE_PROGRAM_H

#include <pmuskid/measure.h>

#include "result/json.h"

/* Adds "program", "exit_status" and "sites" to @json, unless @program is NULL. Returns @json. */
json_t *add_program_members(json_t *json, const struct pmuskid_program *program);

/* The table of the worst sites, and the exit status unless it is 0. Nothing if @program is NULL. */
void print_program(const struct pmuskid_program *program, FILE *out);

#endif
