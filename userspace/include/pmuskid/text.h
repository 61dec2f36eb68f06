/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Parsing and printing text as the pmuskid command does, for front ends to the library. */
#ifndef PMUSKID_TEXT_H
#define PMUSKID_TEXT_H

#include <pmuskid/base.h>

/* Parses a decimal or 0x number, with an optional suffix k, M or G. Errors begin with @name. */
PMUSKID_API int pmuskid_parse_number(const char *name, const char *text, uint64_t min,
				     uint64_t *value);

/*
 * Sets pmuskid_error() to say that @word is not a known @kind, with the nearest of the
 * NULL-terminated @names or else all of them. Returns -EINVAL.
 */
PMUSKID_API int pmuskid_fail_unknown(const char *kind, const char *word, const char *const *names);

/* A copy of @text, to free(), with control characters and invalid UTF-8 written as \xNN. */
PMUSKID_API char *pmuskid_text_escape(const char *text);

/* The column count of the terminal behind @out, or 100 if it is not a terminal. */
PMUSKID_API int pmuskid_text_get_width(FILE *out);

/* Prints @text from @column on, broken at spaces to fit @width. Later lines start at @indent. */
PMUSKID_API void pmuskid_text_wrap(FILE *out, const char *text, int column, int indent, int width);

/*
 * Returns a stream that writes to the terminal behind @out and wraps lines that are too long for it,
 * or NULL if @out is not a terminal. fclose() leaves @out open. A thread can have one such stream.
 */
PMUSKID_API FILE *pmuskid_text_open_wrapper(FILE *out);

#endif
