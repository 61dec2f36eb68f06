// SPDX-License-Identifier: GPL-2.0-only
/*
 * The trap flag of a stepped thread, and the hooks that set and clear it.
 *
 * A user-return notifier sets the flag: it runs with interrupts disabled, after signal delivery and
 * ptrace stops. The overflow NMI never touches the thread's registers, which may be half saved or
 * half restored at that time. It queues irq_work, whose interrupt stays pending until the kernel
 * enables interrupts or returns to user mode, and so precedes the thread's next instruction.
 */
#include <linux/hashtable.h>
#include <linux/kdebug.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/user-return-notifier.h>

#include <asm/apic.h>
#include <asm/debugreg.h>
#include <asm/irq_vectors.h>

#include <trace/events/sched.h>

#include "core/access.h"
#include "stepper.h"
#include "core/tracepoint.h"

#define MAX_SELF_IPI_POLLS 1000

/* For each thread. The main loop of an interpreter goes through thousands of runs. */
#define RUN_CACHE_SIZE SZ_512K

static void on_user_return(struct user_return_notifier *notifier);

static DEFINE_RAW_SPINLOCK(steppers_lock);
static DEFINE_HASHTABLE(steppers, 6); /* by task; RCU */

static DEFINE_MUTEX(hooks_lock);
static unsigned int hook_user_count;
static bool are_hooks_registered;

/* The stepper of the current thread, exactly while this CPU's notifier is registered. */
static DEFINE_PER_CPU(struct pmuskid_stepper *, active_stepper);
static DEFINE_PER_CPU(struct user_return_notifier, return_notifier);
static DEFINE_PER_CPU(struct irq_work, notify_work);

static struct pmuskid_stepper *find_stepper(struct task_struct *task)
{
	struct pmuskid_stepper *stepper;

	hash_for_each_possible_rcu(steppers, stepper, node, (unsigned long)task, irqs_disabled()) {
		if (stepper->task == task)
			return stepper;
	}
	return NULL;
}

/* Returns false if the thread has a stepper already. */
static bool add_stepper(struct pmuskid_stepper *stepper)
{
	unsigned long flags;
	bool is_first;

	raw_spin_lock_irqsave(&steppers_lock, flags);
	is_first = !find_stepper(stepper->task);
	if (is_first)
		hash_add_rcu(steppers, &stepper->node, (unsigned long)stepper->task);
	raw_spin_unlock_irqrestore(&steppers_lock, flags);
	return is_first;
}

/* Returns false if @stepper was not in the table. */
static bool remove_stepper(struct pmuskid_stepper *stepper)
{
	unsigned long flags;
	bool was_hashed;

	raw_spin_lock_irqsave(&steppers_lock, flags);
	was_hashed = hash_hashed(&stepper->node);
	hash_del_rcu(&stepper->node);
	raw_spin_unlock_irqrestore(&steppers_lock, flags);
	return was_hashed;
}

static void set_notifier(struct pmuskid_stepper *stepper)
{
	struct user_return_notifier *notifier __maybe_unused = this_cpu_ptr(&return_notifier);

#ifdef CONFIG_USER_RETURN_NOTIFIER
	notifier->on_user_return = on_user_return;
	if (stepper)
		user_return_notifier_register(notifier);
	else
		user_return_notifier_unregister(notifier);
#endif
	/* Once pmuskid_stepper_detach() has seen the old stepper gone, it may free it. */
	smp_store_release(this_cpu_ptr(&active_stepper), stepper);
}

/* Interrupts must be disabled, which makes this an RCU read-side critical section. */
struct pmuskid_stepper *pmuskid_stepper_activate(struct task_struct *task)
{
	struct pmuskid_stepper *stepper = find_stepper(task);

	if (stepper && !__this_cpu_read(active_stepper))
		set_notifier(stepper);
	return stepper;
}

static void set_btf(bool enable)
{
	unsigned long debugctl = get_debugctlmsr();

	update_debugctlmsr(enable ? debugctl | DEBUGCTLMSR_BTF : debugctl & ~DEBUGCTLMSR_BTF);
}

static void begin_step(struct pmuskid_stepper *stepper, struct pt_regs *regs, u64 budget)
{
	/* The program or its tracer is single-stepping, and must get every trap. */
	bool has_foreign_flag = regs->flags & X86_EFLAGS_TF;

	pmuskid_plan_step(&stepper->plan, regs, has_foreign_flag ? 0 : budget);
	/* INT3 enters the kernel without the flag, and a uprobe would forward our trap as SIGTRAP. */
	stepper->owns_trap_flag = !has_foreign_flag && stepper->plan.run->last.kind != X86_TRAP;
	stepper->is_in_step = true;
	if (stepper->owns_trap_flag) {
		regs->flags |= X86_EFLAGS_TF;
		/* So that fork clears the child's copy. */
		set_thread_flag(TIF_FORCED_TF);
#ifdef CONFIG_X86_FRED
		/* After a system call, ERETU would trap before any instruction has run. */
		regs->fred_ss.swevent = 0;
#endif
	}
	if (stepper->plan.uses_btf)
		set_btf(true);
	if (stepper->ops->on_step_begin)
		stepper->ops->on_step_begin(stepper);
}

/* Every other entry to the kernel sets orig_ax to -1; so does sigreturn, but that moves the IP. */
bool pmuskid_stepper_made_syscall(const struct pmuskid_stepper *stepper, const struct pt_regs *regs)
{
	return stepper->plan.run->last.kind == X86_SYSCALL &&
	       ((long)regs->orig_ax != -1 ||
		regs->ip - stepper->plan.start >= stepper->plan.run->size);
}

/* Until BTF has been seen to work, is_btf_test() admits only runs where this is conclusive. */
bool pmuskid_stepper_is_btf_ignored(const struct pmuskid_stepper *stepper,
				    const struct pt_regs *regs)
{
	return stepper->plan.uses_btf && stepper->plan.btf == PMUSKID_BTF_UNTESTED &&
	       regs->ip == stepper->plan.start + stepper->plan.run->first.length;
}

/* The flags that PUSHF has just stored are in a page that is present and writable. */
static void clear_pushed_trap_flag(struct pt_regs *regs)
{
	u8 __user *address = (u8 __user *)regs->sp + 1;
	u8 byte;

	if (copy_from_user_nofault(&byte, address, 1))
		return;
	byte &= ~(X86_EFLAGS_TF >> 8);
	copy_to_user_nofault(address, &byte, 1);
}

/* Clears the trap flag in the copies that the step made. Returns true if the step reloaded RFLAGS. */
static bool clear_trap_flag_copies(struct pmuskid_stepper *stepper, struct pt_regs *regs,
				   bool trapped)
{
	bool at_end = regs->ip == stepper->plan.start + stepper->plan.run->size;

	switch (stepper->plan.run->last.kind) {
	case X86_PUSHF:
		if (trapped && at_end)
			clear_pushed_trap_flag(regs);
		return false;
	case X86_POPF:
		return trapped && at_end;
	case X86_IRET:
		return trapped;
	case X86_SYSCALL:
		if (trapped || !pmuskid_stepper_made_syscall(stepper, regs))
			return false;
		if ((long)regs->orig_ax == -1 && !at_end)
			return true;
		/* SYSCALL saves the flags in R11; INT 0x80 leaves that alone. */
		if (regs->r11 == regs->flags)
			regs->r11 &= ~X86_EFLAGS_TF;
		return false;
	default:
		return false;
	}
}

static void end_step(struct pmuskid_stepper *stepper, bool trapped)
{
	struct pt_regs *regs = current_pt_regs();

	if (!stepper->is_in_step)
		return;
	stepper->is_in_step = false;
	stepper->step_count += trapped;
	if (stepper->ops->on_step_end)
		stepper->ops->on_step_end(stepper, regs, trapped);

	/* The CPU clears BTF itself as it traps. */
	if (stepper->plan.uses_btf && !trapped)
		set_btf(false);
	if (trapped && pmuskid_stepper_is_btf_ignored(stepper, regs))
		stepper->plan.btf = PMUSKID_BTF_IGNORED;
	else if (trapped && stepper->plan.uses_btf)
		stepper->plan.btf = PMUSKID_BTF_WORKS;
	if (stepper->owns_trap_flag) {
		if (!clear_trap_flag_copies(stepper, regs, trapped))
			regs->flags &= ~X86_EFLAGS_TF;
		clear_thread_flag(TIF_FORCED_TF);
	}
}

static bool is_still_traced(const struct pmuskid_stepper *stepper)
{
	return READ_ONCE(stepper->task->ptrace) &&
	       rcu_access_pointer(stepper->task->parent) == stepper->tracer;
}

static void __maybe_unused on_user_return(struct user_return_notifier *notifier)
{
	struct pmuskid_stepper *stepper = __this_cpu_read(active_stepper);
	struct pt_regs *regs = current_pt_regs();
	u64 budget;

	end_step(stepper, false);
	budget = stepper->owner || is_still_traced(stepper) ?
			 stepper->ops->get_budget(stepper, regs) :
			 0;
	if (budget)
		begin_step(stepper, regs, budget);
	else
		set_notifier(NULL);
}

static int on_exception(struct notifier_block *block, unsigned long event, void *data)
{
	struct die_args *args = data;
	struct pmuskid_stepper *stepper;
	unsigned long *dr6;

	if (event != DIE_DEBUG || !user_mode(args->regs))
		return NOTIFY_DONE;
	stepper = __this_cpu_read(active_stepper);
	dr6 = (unsigned long *)args->err;
	if (!stepper || !stepper->is_in_step || !(*dr6 & DR_STEP))
		return NOTIFY_DONE;

	end_step(stepper, true);
	if (!stepper->owns_trap_flag)
		return NOTIFY_DONE;
	*dr6 &= ~DR_STEP;
	current->thread.virtual_dr6 &= ~DR_STEP;
	/* A watchpoint or a bus lock can share the trap. A stale breakpoint bit alone is nothing. */
	return (*dr6 & ~DR_TRAP_BITS) || current->thread.virtual_dr6 ? NOTIFY_DONE : NOTIFY_STOP;
}

/* At this priority it follows the hardware breakpoints' notifier, and a step skips the others. */
static struct notifier_block exception_notifier = { .notifier_call = on_exception,
						    .priority = INT_MAX };

/* Ends the current thread's step, unless @only_stepper is not NULL and is not its stepper. */
static void deactivate_stepper(void *only_stepper)
{
	struct pmuskid_stepper *stepper = __this_cpu_read(active_stepper);

	if (stepper && (!only_stepper || stepper == only_stepper)) {
		end_step(stepper, false);
		set_notifier(NULL);
	}
}

/* Registering sets TIF_USER_RETURN_NOTIFY on @prev, and the context switch moves it to @next. */
static void on_switch(void *context, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	deactivate_stepper(NULL);
	pmuskid_stepper_activate(next);
}

/* Runs before the signal frame is built, from which sigreturn would restore the trap flag. */
static void on_signal(void *context, int signal, struct kernel_siginfo *info,
		      struct k_sigaction *action)
{
	unsigned long flags;

	local_irq_save(flags);
	if (__this_cpu_read(active_stepper))
		end_step(__this_cpu_read(active_stepper), false);
	local_irq_restore(flags);
}

/* waitpid() can report an exit before the last context switch, so write the last record here. */
static void on_task_exit(void *context, struct task_struct *task)
{
	struct pmuskid_stepper *stepper;
	unsigned long flags;

	local_irq_save(flags);
	deactivate_stepper(NULL);
	stepper = find_stepper(task);
	if (stepper && stepper->owner)
		pmuskid_stepper_finish_transient(stepper);
	local_irq_restore(flags);
}

static void __maybe_unused on_group_exit(void *context, struct task_struct *task, bool group_dead)
{
	on_task_exit(context, task);
}

/* The child of a stepped system call has a copy of the trap flag in R11. */
static void on_fork(void *context, struct task_struct *parent, struct task_struct *child)
{
	struct pt_regs *regs = task_pt_regs(child);

	if (this_cpu_read(active_stepper) && regs->r11 == (regs->flags | X86_EFLAGS_TF))
		regs->r11 = regs->flags;
}

static void activate_current(void *unused)
{
	pmuskid_stepper_activate(current);
}

static void on_notify_work(struct irq_work *work)
{
	pmuskid_stepper_activate(current);
}

static bool is_irq_work_vector_pending(void)
{
	/* Each register of the IRR holds 32 vectors, and they are 16 bytes apart. */
	return apic->read(APIC_IRR + IRQ_WORK_VECTOR / 32 * 16) & BIT(IRQ_WORK_VECTOR % 32);
}

/*
 * Only x2APIC on Intel promises that a self-IPI is pending once it is
 * sent; elsewhere the thread could run on before it arrives. The wait is bounded because no IPI is
 * sent if an NMI has interrupted the irq_work handler before that took its list.
 */
bool pmuskid_stepper_queue_work(struct irq_work *work)
{
	irq_work_queue(work);
	for (int i = 0; i < MAX_SELF_IPI_POLLS; i++) {
		if (is_irq_work_vector_pending())
			return true;
		cpu_relax();
	}
	return false;
}

void pmuskid_stepper_notify_current(void)
{
	pmuskid_stepper_queue_work(this_cpu_ptr(&notify_work));
}

void pmuskid_stepper_notify(struct pmuskid_stepper *stepper)
{
	/* If the thread has left that CPU by then, on_switch() activates its stepper instead. */
	smp_call_function_single(task_cpu(stepper->task), activate_current, NULL, true);
}

/*
 * SIGSTOP cannot be blocked or caught, so the program's own signals stay as they are. The kernel has
 * already checked for signals on this return to user mode; the irq_work makes it check again.
 */
bool pmuskid_stepper_halt(void)
{
	send_sig(SIGSTOP, current, 1);
	return pmuskid_stepper_queue_work(this_cpu_ptr(&notify_work));
}

static struct pmuskid_probe probes[] = {
	{ "sched_switch", on_switch },
	{ "signal_deliver", on_signal },
	{ "sched_process_fork", on_fork },
	{ "sched_process_exit", pmuskid_exit_probe(on_task_exit, on_group_exit) },
};

static void unregister_hooks_if_idle(struct work_struct *work)
{
	mutex_lock(&hooks_lock);
	if (are_hooks_registered && !hook_user_count) {
		pmuskid_probes_detach(probes, ARRAY_SIZE(probes));
		unregister_die_notifier(&exception_notifier);
		are_hooks_registered = false;
	}
	mutex_unlock(&hooks_lock);
}

/* Registering patches kernel text and unregistering waits for RCU, so it is delayed by a second. */
static DECLARE_DELAYED_WORK(unregister_work, unregister_hooks_if_idle);

int pmuskid_stepper_get_hooks(void)
{
	int err = 0;

	mutex_lock(&hooks_lock);
	if (!are_hooks_registered) {
		err = pmuskid_probes_attach(probes, ARRAY_SIZE(probes));
		if (!err)
			register_die_notifier(&exception_notifier);
		are_hooks_registered = !err;
	}
	if (!err)
		hook_user_count++;
	mutex_unlock(&hooks_lock);
	return err;
}

void pmuskid_stepper_put_hooks(void)
{
	mutex_lock(&hooks_lock);
	hook_user_count--;
	mutex_unlock(&hooks_lock);
	mod_delayed_work(system_freezable_wq, &unregister_work, HZ);
}

int pmuskid_stepper_check_stopped(struct pmuskid_stepper *stepper)
{
	if (stepper->tracer != current || !is_still_traced(stepper))
		return -EPERM;
	/* With PTRACE_LISTEN, a signal can resume it without the tracer. */
	if (!task_is_traced(stepper->task) || READ_ONCE(stepper->task->jobctl) & JOBCTL_LISTENING)
		return -ESRCH;
	return 0;
}

/*
 * Ptrace resumes a thread only after it has left its CPU, so on_switch() sees it scheduled in. Its
 * tracer could do all that the module does with PTRACE_SINGLESTEP, so no further permission is needed.
 */
int pmuskid_stepper_attach(struct pmuskid_stepper *stepper, struct pmuskid_session *session,
			   pid_t pid, u32 flags)
{
	int err;

	if (!PMUSKID_CAN_STEP)
		return -EOPNOTSUPP;
	session->backend = PMUSKID_BACKEND_PERF;
	session->target = pmuskid_pid_get(pid);
	stepper->task = get_pid_task(session->target, PIDTYPE_PID);
	if (!stepper->task)
		return -ESRCH;
	stepper->tracer = get_task_struct(current);
	stepper->plan.btf = flags & PMUSKID_STEP_SINGLY ? PMUSKID_BTF_UNUSED : PMUSKID_BTF_UNTESTED;
	err = pmuskid_stepper_check_stopped(stepper);
	if (err)
		return err;
	pmuskid_plan_init(&stepper->plan);
	stepper->plan.cache = pmuskid_run_cache_create(RUN_CACHE_SIZE, NUMA_NO_NODE);
	if (!stepper->plan.cache)
		return -ENOMEM;
	err = pmuskid_stepper_get_hooks();
	if (err)
		return err;
	if (add_stepper(stepper))
		return 0;
	pmuskid_stepper_put_hooks();
	return -EBUSY;
}

static bool is_active_on_cpu(int cpu, void *stepper)
{
	/* Pairs with the release in set_notifier(). */
	return smp_load_acquire(per_cpu_ptr(&active_stepper, cpu)) == stepper;
}

/*
 * After the grace period no CPU can activate @stepper. If it is still active on one, the IPI
 * ends the step there. It cannot come between a trap and on_exception(): the CPU delivers the trap
 * first, and the kernel keeps interrupts off until the notifiers have run.
 */
void pmuskid_stepper_detach(struct pmuskid_stepper *stepper)
{
	if (remove_stepper(stepper)) {
		synchronize_rcu();
		on_each_cpu_cond(is_active_on_cpu, deactivate_stepper, stepper, true);
		pmuskid_stepper_put_hooks();
	}
	kvfree(stepper->plan.cache);
	if (stepper->task) {
		put_task_struct(stepper->tracer);
		put_task_struct(stepper->task);
	}
}

/* on_task_exit() removes the stepper, so it needs no reference to a thread that is not exiting yet. */
bool pmuskid_stepper_start_transient(struct pmuskid_stepper *stepper, const void *owner)
{
	stepper->task = current;
	stepper->owner = owner;
	pmuskid_plan_init(&stepper->plan);
	if (current->flags & PF_EXITING || !add_stepper(stepper))
		return false;
	pmuskid_stepper_activate(current);
	return true;
}

/* Whoever removes a transient stepper from the table frees it. */
void pmuskid_stepper_finish_transient(struct pmuskid_stepper *stepper)
{
	if (remove_stepper(stepper))
		kfree_rcu(stepper, rcu);
}

/* As pmuskid_stepper_detach(). The grace period also waits for steppers that are finishing. */
void pmuskid_stepper_cancel_transients(const void *owner)
{
	struct pmuskid_stepper *stepper, *next_stepper;
	struct hlist_node *next_node;
	LIST_HEAD(cancelled);

	raw_spin_lock_irq(&steppers_lock);
	for (size_t bucket = 0; bucket < HASH_SIZE(steppers); bucket++) {
		hlist_for_each_entry_safe(stepper, next_node, &steppers[bucket], node) {
			if (stepper->owner != owner)
				continue;
			hash_del_rcu(&stepper->node);
			list_add(&stepper->cancel_node, &cancelled);
		}
	}
	raw_spin_unlock_irq(&steppers_lock);
	synchronize_rcu();
	list_for_each_entry_safe(stepper, next_stepper, &cancelled, cancel_node) {
		on_each_cpu_cond(is_active_on_cpu, deactivate_stepper, stepper, true);
		kfree(stepper);
	}
}

/* The module loader does not relocate per-CPU data, so an initialiser would leave no function. */
int pmuskid_stepper_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(notify_work, cpu) = IRQ_WORK_INIT_HARD(on_notify_work);
	return 0;
}

void pmuskid_stepper_exit(void)
{
	int cpu;

	cancel_delayed_work_sync(&unregister_work);
	unregister_hooks_if_idle(NULL);
	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&notify_work, cpu));
}
