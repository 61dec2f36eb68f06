/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Stepping a thread inside the kernel, without waking a tracer.
 *
 * A step begins just before the thread returns to user mode, and ends in the first hook that runs
 * after it has entered the kernel again, for whatever reason. The module sets the trap flag only for
 * that interval. So a thread that sleeps, stops or takes a signal does not have the flag, and the
 * next step starts from whatever registers the kernel or the tracer has left.
 */
#ifndef PMUSKID_STEPPER_H
#define PMUSKID_STEPPER_H

#include "core/session.h"
#include "plan.h"

struct pmuskid_stepper;

/* All are called by the stepped thread, with interrupts disabled. */
struct pmuskid_stepper_ops {
	/*
	 * The thread is about to return to user mode. Returns the maximum number of events for the
	 * next step, or 0 to run freely until the thread is next scheduled in or is notified.
	 */
	u64 (*get_budget)(struct pmuskid_stepper *stepper, struct pt_regs *regs);
	/* Optional. The last code of the module that runs before the step. */
	void (*on_step_begin)(struct pmuskid_stepper *stepper);
	/* Optional. The step has ended, by a debug trap if @trapped, else by another kernel entry. */
	void (*on_step_end)(struct pmuskid_stepper *stepper, struct pt_regs *regs, bool trapped);
};

struct pmuskid_stepper {
	const struct pmuskid_stepper_ops *ops; /* set before pmuskid_stepper_attach() */
	struct pmuskid_step_plan plan;
	struct task_struct *task;
	struct task_struct *tracer; /* NULL for a transient stepper */
	const void *owner;	    /* of a transient stepper; else NULL */
	struct hlist_node node;
	struct list_head cancel_node;
	struct rcu_head rcu;
	u64 step_count;
	bool is_in_step;
	bool owns_trap_flag; /* false if the flag was set already, or the step needs none */
};

/*
 * Attaches @session to thread @pid, which must be the caller's stopped tracee. The operations are
 * called only after the tracer has resumed it. @flags are PMUSKID_STEP_*.
 */
int pmuskid_stepper_attach(struct pmuskid_stepper *stepper, struct pmuskid_session *session,
			   pid_t pid, u32 flags);

/* Ends any step, on whichever CPU the thread runs. Safe after a failed or missing attach. */
void pmuskid_stepper_detach(struct pmuskid_stepper *stepper);

/* Returns 0 if the caller is the tracer and the thread is in a ptrace stop, and so cannot resume. */
int pmuskid_stepper_check_stopped(struct pmuskid_stepper *stepper);

/* The hooks are registered while they have a user. Attaching a stepper makes it one. Both sleep. */
int pmuskid_stepper_get_hooks(void);
void pmuskid_stepper_put_hooks(void);

/*
 * A transient stepper needs no tracer. It is the first member of a kmalloc() object, which is freed
 * when it is finished or cancelled, or its thread exits. Its owner must be a user of the hooks.
 *
 * With interrupts disabled: starts @stepper on the current thread. Fails if that has one or is exiting.
 */
bool pmuskid_stepper_start_transient(struct pmuskid_stepper *stepper, const void *owner);

/* From get_budget(), which must then return 0. */
void pmuskid_stepper_finish_transient(struct pmuskid_stepper *stepper);

/* Sleeps. On return, no operation runs for a stepper that @owner had started before the call. */
void pmuskid_stepper_cancel_transients(const void *owner);

/* For the @task that runs next on this CPU: its stepper, whose get_budget() will be called; or NULL. */
struct pmuskid_stepper *pmuskid_stepper_activate(struct task_struct *task);

/*
 * With interrupts disabled or in an NMI: has @work run before the thread's next instruction. Returns
 * false if its IPI was not seen to be pending, and so may come later.
 */
bool pmuskid_stepper_queue_work(struct irq_work *work);

/* Has get_budget() called before the current thread's next instruction. Safe in NMI context. */
void pmuskid_stepper_notify_current(void);

/* The same for the thread of @stepper, from process context. */
void pmuskid_stepper_notify(struct pmuskid_stepper *stepper);

/*
 * From get_budget(), which must then return 0: stops the thread before its next instruction. Returns
 * false if it may stop later.
 */
bool pmuskid_stepper_halt(void);

/* Whether the step that has just ended made a system call. */
bool pmuskid_stepper_made_syscall(const struct pmuskid_stepper *stepper,
				  const struct pt_regs *regs);

/* Whether the trap that has just ended a step shows that the CPU or a hypervisor ignores BTF. */
bool pmuskid_stepper_is_btf_ignored(const struct pmuskid_stepper *stepper,
				    const struct pt_regs *regs);

int pmuskid_stepper_init(void);
void pmuskid_stepper_exit(void);

#endif
