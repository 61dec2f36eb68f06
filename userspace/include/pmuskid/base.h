/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Conventions of libpmuskid.
 *
 * A call that can fail returns a negative errno and leaves a sentence with the cause and the
 * remedy in pmuskid_error(). -EINVAL means that the request itself is wrong; -EOPNOTSUPP, -ENODEV,
 * -EBUSY and -EPERM that this machine cannot or will not do it; anything else that it failed.
 * Calls that close or free accept NULL.
 */
#ifndef PMUSKID_BASE_H
#define PMUSKID_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include <linux/pmuskid.h>

#ifdef __cplusplus
#define PMUSKID_API extern "C" __attribute__((__visibility__("default")))
#else
#define PMUSKID_API __attribute__((__visibility__("default")))
#endif

/* A quantity that is not known. It is never reported as 0. */
#define PMUSKID_UNKNOWN INT64_MIN

enum pmuskid_format {
	PMUSKID_FORMAT_TEXT,
	PMUSKID_FORMAT_JSON,
	PMUSKID_FORMAT_CSV,
};

PMUSKID_API const char *pmuskid_version(void);

/* Why this thread's last failed call failed. */
PMUSKID_API const char *pmuskid_error(void);

/* Sets pmuskid_error(), for a callback or a front end that fails. */
PMUSKID_API void pmuskid_set_error(const char *format, ...)
	__attribute__((__format__(__printf__, 1, 2)));

/*
 * The same with strerror(errno) appended. Returns -errno, or -EIO in place of the five codes above,
 * so that a failed system call is not mistaken for a bad request or an unsuitable machine.
 */
PMUSKID_API int pmuskid_set_errno_error(const char *format, ...)
	__attribute__((__format__(__printf__, 1, 2)));

/* @notice receives informational messages, such as why a back end was chosen. The default is none. */
PMUSKID_API void pmuskid_set_notice(void (*notice)(const char *text));

/* Long runs tell @progress how far they are, a few times a second; @total 0 ends the display. */
PMUSKID_API void pmuskid_set_progress(void (*progress)(const char *what, uint64_t done,
						       uint64_t total));

/*
 * Makes the long calls that are running, on any thread, return early with partial results. Later
 * calls are not affected. It is async-signal-safe.
 */
PMUSKID_API void pmuskid_interrupt(void);

/*
 * Between these two, the calling thread's calls count as one running call for pmuskid_interrupt(),
 * so a request that arrives between two of them is not lost. Pairs may nest.
 */
PMUSKID_API void pmuskid_operation_begin(void);
PMUSKID_API void pmuskid_operation_end(void);

#endif
