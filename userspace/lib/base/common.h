/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The system headers and the error macros that every file of the library uses. */
#ifndef PMUSKID_BASE_COMMON_H
#define PMUSKID_BASE_COMMON_H

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <glib.h>

#include <pmuskid/base.h>

/* Sets pmuskid_error(), which may be among the arguments, and evaluates to @err. */
#define fail(err, ...) (pmuskid_set_error(__VA_ARGS__), (err))

/* As fail(), for errno. The conditional tells static analysis that the value is negative. */
#define fail_errno(...)                                                     \
	({                                                                  \
		int converted_errno = pmuskid_set_errno_error(__VA_ARGS__); \
		converted_errno < 0 ? converted_errno : -EIO;               \
	})

static inline double to_percent(uint64_t part, uint64_t total)
{
	return total ? 100 * (double)part / (double)total : 0;
}

#endif
