/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Cancellation of long calls by pmuskid_interrupt(). */
#ifndef PMUSKID_BASE_CANCEL_H
#define PMUSKID_BASE_CANCEL_H

#include "common.h"

static inline void end_cancel_scope(const bool *)
{
	pmuskid_operation_end();
}

/*
 * The first declaration of each public function that can be cancelled. A pmuskid_interrupt() has
 * effect from here until the outermost such scope on this thread ends.
 */
#define CANCEL_SCOPE                                                               \
	const bool cancel_scope [[maybe_unused, gnu::cleanup(end_cancel_scope)]] = \
		(pmuskid_operation_begin(), true)

/* Whether pmuskid_interrupt() was called since this thread's outermost scope began. */
bool is_cancelled(void);

#endif
