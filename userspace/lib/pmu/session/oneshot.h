/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arming a counter for a single sample. */
#ifndef PMUSKID_SESSION_ONESHOT_H
#define PMUSKID_SESSION_ONESHOT_H

#include "context.h"

/*
 * An ioctl that makes the counter overflow once. A probe issues it itself, so that it knows every
 * instruction from there on. *@head changes when the sample is in the ring.
 */
struct oneshot_request {
	long fd;
	unsigned long command;
	unsigned long argument;
	const __u64 *head;
};

/* Fills in @request for an overflow after @period events. */
[[nodiscard]] int session_prepare_oneshot(struct pmuskid_session *session, uint64_t period,
					  struct oneshot_request *request);

/* Sets the error message for @err, the negative errno of that ioctl. */
int session_fail_oneshot(struct pmuskid_session *session, long err);

#endif
