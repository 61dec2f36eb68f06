/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Terminal properties, and line wrapping. */
#ifndef PMUSKID_OUTPUT_LINE_WRAP_H
#define PMUSKID_OUTPUT_LINE_WRAP_H

#include <pmuskid/text.h>

#include "base/common.h"

/* The column count of the terminal behind @out, or 0 if it is not a terminal. */
int get_terminal_width(FILE *out);

/* Whether @out is a terminal and NO_COLOR is not set. */
bool is_colour_enabled(FILE *out);

#endif
