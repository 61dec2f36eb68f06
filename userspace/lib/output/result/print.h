/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The parts that the output of every command has in common. */
#ifndef PMUSKID_OUTPUT_RESULT_PRINT_H
#define PMUSKID_OUTPUT_RESULT_PRINT_H

#include "result/machine.h"

/* Prints @result as one line of JSON, and drops the caller's reference to it. */
void result_print(json_t *result, FILE *out);

/* Prints a command's result for one core type as text, or else appends it to @objects. */
typedef void (*render_fn)(const void *result, enum pmuskid_format format, json_t *objects,
			  FILE *out);

/*
 * Prints the results of all core types, which are linked through their first member. JSON has the
 * first object, with all of them in "results" if there are more. CSV has a row for each object.
 */
void print_result_list(const void *list, render_fn render, enum pmuskid_format format, FILE *out);

/* Prints an array of flat objects that have the same keys, for a table that is in the JSON too. */
void print_objects_as_csv(const json_t *objects, FILE *out);

/* The "Machine:" and "Event:" lines, with a warning if the CPU is emulated. To g_strfreev(). */
GStrv format_machine_lines(const json_t *machine);

/* Prints those lines. The second drops the caller's reference to @machine. */
void print_machine(const json_t *machine, FILE *out);
void print_machine_new(json_t *machine, FILE *out);

#endif
