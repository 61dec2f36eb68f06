/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Messages and progress for the caller's callbacks. */
#ifndef PMUSKID_BASE_LOG_H
#define PMUSKID_BASE_LOG_H

#include "common.h"

/* Passes a message to the callback of pmuskid_set_notice(). */
void log_info(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Rate-limited, so an inner loop may call it. A @total of 0 ends the display. */
void report_progress(const char *label, uint64_t done, uint64_t total);

#endif
