/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the kinds of output of "info" have in common. */
#ifndef PMUSKID_OUTPUT_INFO_PRINT_H
#define PMUSKID_OUTPUT_INFO_PRINT_H

#include "output/result/print.h"

/* Prints @text after @label, wrapped to the terminal, with later lines indented to its start. */
void print_labelled_paragraph(const char *label, const char *text, FILE *out);

/* Prints the result {"schema", "command", "machine"}, with more members as in json_set_members(). */
#define print_info_json(out, ...) \
	result_print(json_set_members(result_new("info", machine_to_json()), __VA_ARGS__), out)

#endif
