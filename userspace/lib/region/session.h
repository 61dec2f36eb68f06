/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The module's interrupt accounting sessions. */
#ifndef PMUSKID_REGION_SESSION_H
#define PMUSKID_REGION_SESSION_H

#include <pmuskid/region.h>

/* Returns a session's descriptor. Without CAP_PERFMON or an event, it measures only nanoseconds. */
[[nodiscard]] int time_session_open(const struct pmuskid_meter_options *options,
				    enum pmuskid_follow scope, pid_t pid);

[[nodiscard]] int time_session_set_overheads(int fd, const struct pmuskid_tolls *overheads);
[[nodiscard]] int time_session_read_totals(int fd, struct pmuskid_totals *totals);

#endif
