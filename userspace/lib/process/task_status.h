/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The fields of /proc/TID/status that a tracer needs. */
#ifndef PMUSKID_PROCESS_TASK_STATUS_H
#define PMUSKID_PROCESS_TASK_STATUS_H

#include "base/common.h"

#define SIGNAL_BIT(signal) (1ULL << ((signal) - 1))

struct task_status {
	pid_t tgid;
	uint64_t thread_count;
	uint64_t deliverable_signals; /* pending and not blocked */
};

/* All fields are 0 if the thread no longer exists. */
struct task_status read_task_status(pid_t tid);

/* For a @signal below SIGRTMIN. False if the thread no longer exists. */
bool is_signal_ignored(pid_t tid, int signal);

#endif
