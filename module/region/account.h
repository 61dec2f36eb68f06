/* SPDX-License-Identifier: GPL-2.0-only */
/* Accounts: running totals of the cost and the interrupts of a thread or of a process tree. */
#ifndef PMUSKID_ACCOUNT_H
#define PMUSKID_ACCOUNT_H

#include <linux/irq_work.h>
#include <linux/sched.h>

#include "cost_entry.h"

struct account {
	/* A thread has a page that it can map. A command's threads run in parallel. */
	struct pmuskid_totals *thread_totals;
	struct pmuskid_totals __percpu *command_totals;

	struct pmuskid_tolls overheads;
	u32 units;	 /* other units may be counted too, but the owner may not read them */
	bool is_tracee;	 /* the thread is not current, and its ptrace stops are excluded */
	bool privileged; /* tracking continues across a set-uid exec */
	bool closed;	 /* protected by tracked_tasks_lock */
	atomic_t missed_count;
	/*
	 * The cost of switching to a tracee depends on the previous task, and no tracepoint marks the
	 * end of the switch. This self-IPI does: it arrives when the scheduler enables interrupts.
	 */
	struct irq_work resume_ipi;
};

/*
 * A command is tracked from its next exec, and a tracee from its next resume. For any other thread,
 * @task must be current and is tracked from now.
 */
int account_track_task(struct account *account, struct task_struct *task);

/* When this returns, no hook refers to @account. */
void account_close(struct account *account);

/* Sums @account into zeroed @totals. Running tasks are included up to their last update. */
void account_read(struct account *account, struct pmuskid_totals *totals);

/* Called at module unload. */
void accounts_exit(void);

/* The probe of sched_process_fork. */
void accounts_on_fork(void *unused, struct task_struct *parent, struct task_struct *child);

/* A quick test that may return a false positive. */
bool accounts_may_track(struct task_struct *task);

/* The remaining functions must be called inside begin_cost_update() and end_cost_update(). */

/* Adds the current task's gross cost since its last update to @account. */
void account_update_current(struct account *account);

/* These do for the current task's accounts what their counterparts in open_spans.h do for spans. */
void accounts_prepare_entry(const struct cost_entry *entry);
void accounts_add_entry(const struct cost_entry *entry);
void accounts_switch_task(struct task_struct *prev, struct task_struct *next,
			  enum pmuskid_class off_cpu_class);

void accounts_handle_exec(struct task_struct *task);
void accounts_handle_exit(struct task_struct *task);
void accounts_handle_ptrace_stop(struct task_struct *task);

#endif
