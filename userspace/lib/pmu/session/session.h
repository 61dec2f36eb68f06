/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the library's own users of a session need beyond <pmuskid/session.h>. */
#ifndef PMUSKID_LIB_SESSION_H
#define PMUSKID_LIB_SESSION_H

#include "oneshot.h"
#include "period.h"

typedef struct pmuskid_session pmuskid_session;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pmuskid_session, pmuskid_session_close)

/* Opens a session for oneshot.h, on one CPU and with one encoding. */
[[nodiscard]] int session_open_oneshot(const struct pmuskid_session_options *options,
				       struct pmuskid_session **session);

/*
 * Whether a command should inherit the events of a session with @options from the calling thread,
 * instead of being their target. Two properties of an inherited perf event make that better:
 *
 * - In frequency mode it starts with the current period of the original event, and a task that ends
 *   sooner is not sampled. An original that never runs keeps its short initial period.
 * - It has no control page, which perf otherwise updates in the NMI of each sample.
 */
bool session_needs_template(const struct pmuskid_session_options *options);

#endif
