/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Escaping for CSV, and suggestions for mistyped names. */
#ifndef PMUSKID_BASE_TEXT_H
#define PMUSKID_BASE_TEXT_H

#include <pmuskid/text.h>

#include "common.h"

/* The entry of the NULL-terminated @names that is nearest to @word; NULL if none is close. */
const char *find_nearest_name(const char *word, const char *const *names);

/* Appends one CSV field, quoted as needed, with a ' before anything that looks like a formula. */
void text_append_csv(GString *line, const char *text);

#endif
