// SPDX-License-Identifier: GPL-2.0-only
#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "account.h"
#include "core/access.h"
#include "cpu_counters.h"
#include "hooks.h"
#include "irq_accounting.h"
#include "irq_injector.h"
#include "open_spans.h"
#include "time_session.h"

static_assert(sizeof(struct pmuskid_totals) <= SZ_4K);

struct time_session {
	struct pmuskid_session session;
	struct user_struct *memlock_user;
	struct account account;
	struct irq_injector injector;
};

#define to_time_session(base) container_of(base, struct time_session, session)

static int check_config(const struct pmuskid_meter_config *config)
{
	u32 count = config->nr_counters;

	if (config->follow > PMUSKID_FOLLOW_TRACEE || config->flags & ~PMUSKID_METER_COUNTERS)
		return -EINVAL;
	if (config->follow >= PMUSKID_FOLLOW_COMMAND ? config->pid < 0 : config->pid)
		return -EINVAL;
	if (config->flags ? config->follow == PMUSKID_FOLLOW_NOBODY : count)
		return -EINVAL;
	if (count ? pmuskid_counters_validate(config->counters, count) :
		    !!memchr_inv(config->counters, 0, sizeof(config->counters)))
		return -EINVAL;
	/* A tracee's resume is detected at the tracepoint of an x86 vector. */
	if (config->follow == PMUSKID_FOLLOW_TRACEE && !IS_ENABLED(CONFIG_X86_64))
		return -EOPNOTSUPP;
	return config->flags ? pmuskid_check_system_access() : 0;
}

static int alloc_totals(struct time_session *time, enum pmuskid_follow scope)
{
	struct account *account = &time->account;
	int err;

	if (scope == PMUSKID_FOLLOW_COMMAND) {
		account->command_totals =
			alloc_percpu_gfp(struct pmuskid_totals, GFP_KERNEL_ACCOUNT);
		return account->command_totals ? 0 : -ENOMEM;
	}
	err = pmuskid_charge_pages(1, &time->memlock_user);
	if (err)
		return err;
	account->thread_totals = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	return account->thread_totals ? 0 : -ENOMEM;
}

static int start_tracking(struct time_session *time, const struct pmuskid_meter_config *config,
			  struct task_struct *task)
{
	struct account *account = &time->account;
	int cpu, ret = alloc_totals(time, config->follow);

	if (!ret)
		ret = irq_accounting_get(config->flags, config->counters, config->nr_counters);
	if (ret < 0)
		return ret;
	account->units = ret;
	account->is_tracee = config->follow == PMUSKID_FOLLOW_TRACEE;
	account->overheads.user = kernel_overheads;
	account->overheads.kernel = kernel_overheads;
	account->privileged = !pmuskid_check_system_access();
	if (account->thread_totals) {
		account->thread_totals->known = account->units & READ_ONCE(valid_units);
		account->thread_totals->ns_scale = clock_ns_scale;
	} else {
		for_each_possible_cpu(cpu)
			per_cpu_ptr(account->command_totals, cpu)->known = account->units;
	}
	return account_track_task(account, task);
}

static int time_create(struct pmuskid_session *session, void __user *arg, size_t size)
{
	struct time_session *time = to_time_session(session);
	struct pmuskid_meter_config config;
	struct task_struct *task;
	int err = copy_struct_from_user(&config, sizeof(config), arg, size);

	if (!err)
		err = check_config(&config);
	if (err)
		return err;
	session->backend = PMUSKID_BACKEND_PERF;
	session->counter = config.counters[0];
	session->target = pmuskid_pid_get(config.pid);
	if (config.follow == PMUSKID_FOLLOW_NOBODY)
		return 0;

	task = pmuskid_task_get(session->target);
	if (IS_ERR(task))
		return PTR_ERR(task);
	err = start_tracking(time, &config, task);
	pmuskid_task_put(task);
	if (!err)
		pmuskid_session_set_state(session, PMUSKID_STATE_RUNNING);
	return err;
}

static void time_destroy(struct pmuskid_session *session)
{
	struct time_session *time = to_time_session(session);

	inject_interrupt(&time->injector, PATH_NONE, 0);
	if (time->account.units) {
		account_close(&time->account);
		irq_accounting_put(time->account.units);
	}
	/* Descriptors and mappings of the page have their own references. */
	if (time->account.thread_totals)
		put_page(virt_to_page(time->account.thread_totals));
	pmuskid_refund_pages(1, time->memlock_user);
	free_percpu(time->account.command_totals);
}

static int totals_page_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct page *page = file->private_data;

	/* The hooks use the page's source count as an array index. */
	if (vma->vm_flags & VM_WRITE)
		return -EACCES;
	vm_flags_clear(vma, VM_MAYWRITE);
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	return vm_map_pages(vma, &page, 1);
}

static int totals_page_release(struct inode *inode, struct file *file)
{
	put_page(file->private_data);
	return 0;
}

static const struct file_operations totals_page_operations = {
	.owner = THIS_MODULE,
	.mmap = totals_page_mmap,
	.release = totals_page_release,
};

static int open_totals_page(struct account *account)
{
	struct page *page = virt_to_page(account->thread_totals);
	int fd;

	get_page(page);
	fd = anon_inode_getfd("[pmuskid-totals]", &totals_page_operations, page,
			      O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		put_page(page);
	return fd;
}

static void update_running_task(void *account)
{
	begin_cost_update();
	account_update_current(account);
	end_cost_update();
}

static int get_totals(struct account *account, void __user *arg, size_t size)
{
	struct pmuskid_totals *totals = kzalloc(sizeof(*totals), GFP_KERNEL);
	int err;

	if (!totals)
		return -ENOMEM;
	/* A tracee is read while it is stopped, and an IPI would disturb its other threads. */
	if (!account->is_tracee)
		on_each_cpu(update_running_task, account, true);
	account_read(account, totals);
	err = pmuskid_copy_out(arg, size, totals, sizeof(*totals));
	kfree(totals);
	return err;
}

static int set_overheads(struct account *account, void __user *arg, size_t size)
{
	struct pmuskid_tolls *overheads = kmalloc(sizeof(*overheads), GFP_KERNEL);
	int err;

	if (!overheads)
		return -ENOMEM;
	/* The values affect only this session's totals, so they need no validation. */
	err = copy_struct_from_user(overheads, sizeof(*overheads), arg, size);
	if (!err)
		account->overheads = *overheads;
	kfree(overheads);
	return err;
}

static int inject_user_interrupt(struct irq_injector *injector, void __user *arg, size_t size)
{
	struct pmuskid_provocation request;
	int err = copy_struct_from_user(&request, sizeof(request), arg, size);

	if (err)
		return err;
	if (request.delay > PMUSKID_MAX_DELAY || request.path > PATH_NONE ||
	    request.path == PMUSKID_PATH_DEVICE ||
	    (request.path == PMUSKID_PATH_SWITCH && !IS_ENABLED(CONFIG_PREEMPT_RT)))
		return -EINVAL;
	if (request.path == PMUSKID_PATH_NMI)
		err = pmuskid_check_system_access();
	return err ?: inject_interrupt(injector, request.path, request.delay);
}

static int get_next_region(void __user *arg, size_t size)
{
	struct pmuskid_region_stats *stats;
	struct pmuskid_region_query query;
	int err = copy_struct_from_user(&query, sizeof(query), arg, size);

	if (!err)
		err = pmuskid_check_system_access();
	if (err)
		return err;
	if (query.reserved || query.stats_size > SZ_1M)
		return -EINVAL;
	stats = kvmalloc(sizeof(*stats), GFP_KERNEL);
	if (!stats)
		return -ENOMEM;
	err = region_read_next(&query, stats);
	if (!err)
		err = pmuskid_copy_out(u64_to_user_ptr(query.stats), query.stats_size, stats,
				       sizeof(*stats));
	kvfree(stats);
	return err ?: pmuskid_copy_out(arg, size, &query, sizeof(query));
}

static long time_ioctl(struct pmuskid_session *session, unsigned int cmd, unsigned long arg)
{
	struct time_session *time = to_time_session(session);
	struct account *account = &time->account;
	void __user *data = (void __user *)arg;
	size_t size = _IOC_SIZE(cmd);

	switch (PMUSKID_UNSIZED(cmd)) {
	case PMUSKID_UNSIZED(PMUSKID_IOC_METER_REGION):
		return get_next_region(data, size);
	case PMUSKID_IOC_METER_PAGE:
		if (arg)
			return -EINVAL;
		return account->thread_totals ? open_totals_page(account) : -EBADFD;
	case PMUSKID_UNSIZED(PMUSKID_IOC_METER_TOTALS):
		return account->units ? get_totals(account, data, size) : -EBADFD;
	case PMUSKID_UNSIZED(PMUSKID_IOC_METER_GET_TOLLS):
		if (!account->units)
			return -EBADFD;
		return pmuskid_copy_out(data, size, &account->overheads,
					sizeof(account->overheads));
	case PMUSKID_UNSIZED(PMUSKID_IOC_METER_SET_TOLLS):
		return account->units ? set_overheads(account, data, size) : -EBADFD;
	case PMUSKID_UNSIZED(PMUSKID_IOC_METER_PROVOKE):
		if (!account->thread_totals)
			return -EBADFD;
		return inject_user_interrupt(&time->injector, data, size);
	default:
		return -ENOTTY;
	}
}

const struct pmuskid_session_type pmuskid_region_type = {
	.name = "time",
	.nr = _IOC_NR(PMUSKID_IOC_METER),
	.size = sizeof(struct time_session),
	.init = spans_init,
	.exit = accounts_exit,
	.create = time_create,
	.ioctl = time_ioctl,
	.destroy = time_destroy,
};
