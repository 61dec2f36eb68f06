/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every difference between the kernels that we build for. The sources use the newest interfaces,
 * and this header fills them in. It tests for a feature where the preprocessor can see one,
 * because stable and distribution kernels backport.
 */
#ifndef PMUSKID_COMPAT_H
#define PMUSKID_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/sched/clock.h>
#include <linux/sched/coredump.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "pmuskid needs Linux 6.1 or later"
#endif
#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "pmuskid needs x86-64 or arm64"
#endif
#if !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_TRACEPOINTS)
#error "pmuskid needs CONFIG_PERF_EVENTS and CONFIG_TRACEPOINTS"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define vm_flags_set(vma, set) ((vma)->vm_flags |= (set))
#define vm_flags_clear(vma, clear) ((vma)->vm_flags &= ~(clear))
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
static inline void compat_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *),
					clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

#define hrtimer_setup compat_hrtimer_setup
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
#define file_user_path(file) (&(file)->f_path)
#endif

/* Older kernels add an inactive event's times to its parent's at exit without updating them. */
static inline void compat_update_time_before_exit(struct perf_event *event)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0)
	u64 now = local_clock() + event->ctx->timeoffset;

	event->total_time_enabled += now - event->tstamp;
	event->tstamp = now;
#endif
}

/* Only KVM selects the notifier. PREEMPT_RT forbids signals and allocation with interrupts off. */
#define PMUSKID_CAN_STEP                                                         \
	(IS_ENABLED(CONFIG_X86_64) && IS_ENABLED(CONFIG_USER_RETURN_NOTIFIER) && \
	 !IS_ENABLED(CONFIG_PREEMPT_RT))

#ifndef PERF_PMU_CAP_MEDIATED_VPMU
#define PERF_PMU_CAP_MEDIATED_VPMU 0
#endif

/* Whether the task's owner may trace it: false after a set-uid exec or PR_SET_DUMPABLE. */
#if __has_include("linux/sched/exec_state.h")
#include <linux/sched/exec_state.h>

static inline bool task_is_dumpable(struct task_struct *task)
{
	guard(rcu)();
	return READ_ONCE(rcu_dereference(task->exec_state)->dumpable) == TASK_DUMPABLE_OWNER;
}
#else
static inline bool task_is_dumpable(struct task_struct *task)
{
	bool dumpable;

	/* Tracepoints call this, and task_lock() sleeps on PREEMPT_RT. current->mm is stable. */
	if (task == current)
		return task->mm && get_dumpable(task->mm) == SUID_DUMP_USER;
	task_lock(task);
	dumpable = task->mm && get_dumpable(task->mm) == SUID_DUMP_USER;
	task_unlock(task);
	return dumpable;
}
#endif

#ifdef CONFIG_X86_64
#include <asm/msr.h>
#include <asm/processor.h>
#if __has_include("asm/cpuid/api.h")
#include <asm/cpuid/api.h>
#endif

#ifndef native_wrmsrq
#define native_wrmsrq native_wrmsrl
#define native_rdmsrq __rdmsr
#define rdmsrq_safe rdmsrl_safe
#define wrmsrq_safe wrmsrl_safe
#endif
#endif

#endif
