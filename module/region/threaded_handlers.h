/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * On PREEMPT_RT, IRQ handlers and softirqs run in threads, which preempt the measured task. Each
 * CPU logs when they ran, so that this part of an off-CPU interval is attributed to its source.
 * All functions require interrupts to be disabled.
 */
#ifndef PMUSKID_THREADED_HANDLERS_H
#define PMUSKID_THREADED_HANDLERS_H

#include <linux/sched.h>

#include "cost_entry.h"

/* Whether @task is an IRQ or softirq thread that is bound to this CPU. */
bool is_local_handler_thread(const struct task_struct *task);

/* Each of these ends the log's open interval, if there is one. */
void threaded_log_end(void);
void threaded_log_begin(enum pmuskid_class type, u32 number);
/* Begins an interval only if @task is an IRQ thread. */
void threaded_log_begin_task(const struct task_struct *task);

/*
 * Calls @add_entry for each logged interval of this CPU that began at or after @since_ns. Returns
 * their total duration in nanoseconds.
 */
u64 threaded_log_replay(u64 since_ns, void (*add_entry)(const struct cost_entry *, void *),
			void *context);

#endif
