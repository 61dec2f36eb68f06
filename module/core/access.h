/* SPDX-License-Identifier: GPL-2.0-only */
/* Each check applies to the calling process, and returns 0 or an error with a reason. */
#ifndef PMUSKID_ACCESS_H
#define PMUSKID_ACCESS_H

#include "session.h"

/* Whole CPUs, and other users' tasks. */
int pmuskid_check_system_access(void);

/* Counting in ring 0, and seeing kernel addresses and registers. */
int pmuskid_check_kernel_access(void);

/* Raw MSRs. */
int pmuskid_check_msr_access(void);

/* References @pid in the caller's namespace (0: the calling thread), or returns NULL. */
struct pid *pmuskid_pid_get(pid_t pid);

/*
 * The thread @pid, if the caller may observe it. Until pmuskid_task_put() it cannot
 * exec, so that counters attached meanwhile are there for a set-uid exec to remove.
 */
struct task_struct *pmuskid_task_get(struct pid *pid);
void pmuskid_task_put(struct task_struct *task);

/* Whether the caller has every user and group id of @task, and @task is dumpable. */
bool pmuskid_task_is_own(struct task_struct *task);

/* A config's CPU bitmap, cut down to the CPUs that are present; all of them if @bitmap is 0. */
int pmuskid_get_cpus(struct cpumask *cpus, u64 bitmap, u32 size);

/* Charges locked pages to the caller's uid. *@user is for the refund, and NULL if exempt. */
int pmuskid_charge_pages(unsigned long pages, struct user_struct **user);
void pmuskid_refund_pages(unsigned long pages, struct user_struct *user);

#endif
