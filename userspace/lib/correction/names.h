/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shortening and matching the names of functions. */
#ifndef PMUSKID_CORRECTION_NAMES_H
#define PMUSKID_CORRECTION_NAMES_H

#include "base/common.h"

/*
 * @name in at most @width characters, to g_free(). Template arguments become "<...>", innermost
 * first. If that is not enough, ".." replaces the leading scopes, or else the middle.
 */
char *shorten_function_name(const char *name, size_t width);

/* @name without its scopes and template arguments; to g_free(). */
char *get_unqualified_name(const char *name);

/* @name without the suffix of a compiler-made clone, such as ".part.0" or ".cold"; to g_free(). */
char *strip_clone_suffix(const char *name);

/* How closely a name that the user typed matches a function, in ascending order. */
enum name_match {
	MATCH_NONE,
	MATCH_SUBSTRING,   /* enough to suggest the function, and not to select it */
	MATCH_UNQUALIFIED, /* without its template arguments or leading scopes */
	MATCH_SHORTENED,   /* as shorten_function_name() gives it */
	MATCH_EXACT,	   /* with or without a clone suffix */
};

enum name_match match_function_name(const char *name, const char *query);

#endif
