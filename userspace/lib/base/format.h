/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Formatting the arguments of a printf-like function. */
#ifndef PMUSKID_BASE_FORMAT_H
#define PMUSKID_BASE_FORMAT_H

#include <stdarg.h>

#include "common.h"

/* The enclosing function's variable arguments, formatted with @format. To g_free(). */
#define FORMAT_ARGUMENTS(format)                                 \
	({                                                       \
		va_list arguments;                               \
		char *formatted;                                 \
		va_start(arguments);                             \
		formatted = g_strdup_vprintf(format, arguments); \
		va_end(arguments);                               \
		formatted;                                       \
	})

#endif
