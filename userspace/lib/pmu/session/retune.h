/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The timer that keeps a random period near the requested frequency. */
#ifndef PMUSKID_SESSION_RETUNE_H
#define PMUSKID_SESSION_RETUNE_H

#include "context.h"

[[nodiscard]] int retune_start_timer(struct pmuskid_session *session);

/* A failure leaves the period unchanged. Each sample records its own period. */
void retune_handle_timer(struct pmuskid_session *session);

#endif
