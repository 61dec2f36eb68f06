/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Matching a string against a list of prefixes. */
#ifndef PMUSKID_BASE_PREFIX_H
#define PMUSKID_BASE_PREFIX_H

#include "common.h"

#define HAS_ANY_PREFIX(text, ...) has_any_prefix(text, (const char *const[]){ __VA_ARGS__, NULL })

static inline bool has_any_prefix(const char *text, const char *const *prefixes)
{
	while (*prefixes && !g_str_has_prefix(text, *prefixes))
		prefixes++;
	return *prefixes;
}

#endif
