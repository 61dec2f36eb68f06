/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The choice of back end and the counters of a thread that need no module. */
#ifndef PMUSKID_STEP_COUNTERS_H
#define PMUSKID_STEP_COUNTERS_H

#include <pmuskid/event.h>

#include "base/common.h"

#define NO_COUNTER_MESSAGE "other pinned perf events have taken every counter"
#define COUNTER_EVICTED_MESSAGE \
	"a counter was taken away, by other pinned perf events or by the exec of a privileged program"

/* One event on one thread: a pinned perf event for each core type. */
struct counter_group {
	int fds[PMUSKID_MAX_COUNTERS];
	unsigned int fd_count;
};

/* As backend_choose(), but also avoids a module that cannot step on this kernel. */
[[nodiscard]] int choose_step_backend(enum pmuskid_backend *backend);

/* Makes @event count user mode only. Fails if it asks for kernel mode or for precise samples. */
[[nodiscard]] int restrict_to_user_mode(struct pmuskid_event *event);

/* Unless @period is 0, an overflow sends @tid a SIGSTOP. Close @group whether or not this fails. */
[[nodiscard]] int counter_group_open(struct counter_group *group, const struct pmuskid_event *event,
				     pid_t tid, uint64_t period);
void counter_group_close(struct counter_group *group);

/* Makes each core type's counter overflow after @period more events. */
[[nodiscard]] int counter_group_arm(const struct counter_group *group, uint64_t period,
				    bool resets_count);

/* Sums the core types. Returns false if perf could not schedule one of the events. */
bool counter_group_read(const struct counter_group *group, uint64_t *total);

#endif
