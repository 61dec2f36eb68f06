// SPDX-License-Identifier: GPL-2.0-only
/*
 * Permission checks. Kernel counters bypass those of perf_event_open(), and perf_event_paranoid is
 * not exported, so these are the rules of its strictest upstream level.
 */
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/security.h>
#include <linux/xarray.h>

#include "access.h"

int pmuskid_check_system_access(void)
{
	return perfmon_capable() ? 0 : pmuskid_reason_to_error(CAP_PERFMON);
}

int pmuskid_check_kernel_access(void)
{
	if (!perfmon_capable())
		return pmuskid_reason_to_error(CAP_PERFMON);
	if (!capable(CAP_SYSLOG))
		return pmuskid_reason_to_error(CAP_SYSLOG);
	return security_locked_down(LOCKDOWN_PERF) ? pmuskid_reason_to_error(LOCKDOWN) : 0;
}

int pmuskid_check_msr_access(void)
{
	if (!capable(CAP_SYS_RAWIO))
		return pmuskid_reason_to_error(CAP_RAWIO);
	if (security_locked_down(LOCKDOWN_MSR))
		return pmuskid_reason_to_error(LOCKDOWN);
	return pmuskid_check_kernel_access();
}

bool pmuskid_task_is_own(struct task_struct *task)
{
	const struct cred *caller_cred = current_cred(), *task_cred;
	bool has_same_cred;

	if (same_thread_group(task, current))
		return true;
	rcu_read_lock();
	task_cred = __task_cred(task);
	has_same_cred = uid_eq(caller_cred->uid, task_cred->uid) &&
			uid_eq(caller_cred->uid, task_cred->euid) &&
			uid_eq(caller_cred->uid, task_cred->suid) &&
			gid_eq(caller_cred->gid, task_cred->gid) &&
			gid_eq(caller_cred->gid, task_cred->egid) &&
			gid_eq(caller_cred->gid, task_cred->sgid) &&
			caller_cred->user_ns == task_cred->user_ns &&
			cap_issubset(task_cred->cap_permitted, caller_cred->cap_permitted);
	rcu_read_unlock();
	/* Pairs with commit_creds(), which clears the dumpable flag before it changes the ids. */
	smp_rmb();
	return has_same_cred && task_is_dumpable(task);
}

struct pid *pmuskid_pid_get(pid_t pid)
{
	return pid ? find_get_pid(pid) : get_task_pid(current, PIDTYPE_PID);
}

struct task_struct *pmuskid_task_get(struct pid *pid)
{
	struct task_struct *task = get_pid_task(pid, PIDTYPE_PID);
	int err;

	if (!task)
		return ERR_PTR(-ESRCH);
	if (down_read_killable(&task->signal->exec_update_lock)) {
		put_task_struct(task);
		return ERR_PTR(-EINTR);
	}
	err = pmuskid_task_is_own(task) ? 0 : pmuskid_check_system_access();
	if (err) {
		pmuskid_task_put(task);
		return ERR_PTR(err);
	}
	return task;
}

void pmuskid_task_put(struct task_struct *task)
{
	up_read(&task->signal->exec_update_lock);
	put_task_struct(task);
}

int pmuskid_get_cpus(struct cpumask *cpus, u64 bitmap, u32 size)
{
	if (!bitmap) {
		cpumask_copy(cpus, cpu_present_mask);
		return size ? -EINVAL : 0;
	}
	cpumask_clear(cpus);
	if (copy_from_user(cpus, u64_to_user_ptr(bitmap), min(size, cpumask_size())))
		return -EFAULT;
	return cpumask_and(cpus, cpus, cpu_present_mask) ? 0 : -EINVAL;
}

/*
 * Locked pages by uid. They are kept out of user->locked_vm, which io_uring and others compare with
 * RLIMIT_MEMLOCK alone, so that using the per-CPU allowance does not make those fail.
 */
static DEFINE_XARRAY(locked_pages);
static DEFINE_MUTEX(locked_pages_lock);

/* Adds @delta to the locked pages of @user, unless the sum would exceed @limit. */
static int add_locked_pages(struct user_struct *user, long delta, unsigned long limit)
{
	unsigned long uid = __kuid_val(user->uid), total;
	int err = pmuskid_reason_to_error(MEMLOCK);

	mutex_lock(&locked_pages_lock);
	total = xa_to_value(xa_load(&locked_pages, uid)) + delta;
	if (total <= limit)
		err = xa_err(xa_store(&locked_pages, uid, total ? xa_mk_value(total) : NULL,
				      GFP_KERNEL));
	mutex_unlock(&locked_pages_lock);
	return err;
}

int pmuskid_charge_pages(unsigned long pages, struct user_struct **user)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
	int err;

	*user = NULL;
	if (capable(CAP_IPC_LOCK))
		return 0;
	/* As for mlock(), a limit of 0 forbids locking any memory. */
	if (limit)
		limit += num_present_cpus() * PFN_UP(PMUSKID_MEMLOCK_PER_CPU);
	err = add_locked_pages(current_user(), pages, limit);
	if (!err)
		*user = get_current_user();
	return err;
}

void pmuskid_refund_pages(unsigned long pages, struct user_struct *user)
{
	if (!user)
		return;
	add_locked_pages(user, -pages, ULONG_MAX);
	free_uid(user);
}
