// SPDX-License-Identifier: GPL-2.0-only
/*
 * The counters are read around each handler. A nested handler adds its cost to a per-CPU total that
 * every read subtracts, so it is excluded from all the handlers that it has interrupted.
 */
#include <linux/binfmts.h>
#include <linux/interrupt.h>
#include <linux/sched/task_stack.h>

#include <asm/irq_regs.h>
#ifdef CONFIG_X86_64
#include <asm/nmi.h>
#endif

#include "account.h"
#include "core/compat.h"
#include "core/tracepoint.h"
#include "cpu_counters.h"
#include "hooks.h"
#include "open_spans.h"
#include "threaded_handlers.h"

/* Last, because it does not include the headers that it needs. */
#include <trace/events/sched.h>

/* A softirq, a hard IRQ, and two levels of chained interrupt controllers */
#define MAX_HANDLER_DEPTH 4
#define MAX_DEFERRED_NMIS 4
/* Most PREEMPT_RT kernels allow only one task of a CPU to be in a softirq. */
#define MAX_SUSPENDED_FRAMES 4

/* In a frame, the entry of a handler that has not returned, @measured holds the start counts. */
struct hook_state {
	unsigned int depth;
	struct cost_entry frames[MAX_HANDLER_DEPTH];
	u64 nested_cost[PMUSKID_UNITS];

	bool measuring_nmi;
	unsigned long nmi_count;
	struct cost_entry nmi_frame;

	bool updating; /* between begin_cost_update() and end_cost_update() */
	unsigned int deferred_head;
	unsigned int deferred_tail;
	struct cost_entry deferred_nmis[MAX_DEFERRED_NMIS];

	/* The frames of tasks that were switched out in a softirq, which cannot migrate */
	struct task_struct *suspended_tasks[MAX_SUSPENDED_FRAMES];
	struct cost_entry suspended_frames[MAX_SUSPENDED_FRAMES];
};

static DEFINE_PER_CPU(struct hook_state, hook_state);

static void prepare_entry(const struct cost_entry *entry)
{
	spans_prepare_entry(entry);
	accounts_prepare_entry(entry);
}

static void add_entry(const struct cost_entry *entry)
{
	spans_add_entry(entry);
	accounts_add_entry(entry);
}

void begin_cost_update(void)
{
	this_cpu_write(hook_state.updating, true);
	barrier();
}

void end_cost_update(void)
{
	struct hook_state *state = this_cpu_ptr(&hook_state);
	const struct cost_entry *entry;

	for (;;) {
		barrier();
		WRITE_ONCE(state->updating, false);
		if (likely(READ_ONCE(state->deferred_head) == state->deferred_tail))
			return;
		begin_cost_update();
		entry = &state->deferred_nmis[state->deferred_tail++ % MAX_DEFERRED_NMIS];
		prepare_entry(entry);
		add_entry(entry);
	}
}

/* Whether the interrupted context is a measured handler, an open span or a tracked task. */
static bool is_context_measured(struct hook_state *state)
{
	return state->depth || __this_cpu_read(innermost_span) || accounts_may_track(current);
}

/* The result does not advance during nested handlers, NMIs included. */
static void read_exclusive_counts(struct hook_state *state, u64 *now)
{
	unsigned long nmi_count;

	do {
		nmi_count = READ_ONCE(state->nmi_count);
		order_counter_reads();
		read_counters(now);
		cost_subtract(now, state->nested_cost);
		barrier();
	} while (nmi_count != READ_ONCE(state->nmi_count));
}

static bool interrupted_user_mode(void)
{
	struct pt_regs *regs = get_irq_regs();

	if (regs)
		return user_mode(regs);
#ifdef CONFIG_X86_64
	/*
	 * IPIs and softirqs do not set irq_regs. Their handlers run on the task's stack only if they
	 * interrupted user mode, and a system call would have left its number in orig_ax.
	 */
	return !(current->flags & PF_KTHREAD) && (long)task_pt_regs(current)->orig_ax < 0 &&
	       object_is_on_stack((void *)current_stack_pointer);
#else
	return false;
#endif
}

/* Replaces the start counts in @frame with its cost, and excludes that from the outer frames. */
static void measure_frame(struct hook_state *state, struct cost_entry *frame)
{
	u64 now[PMUSKID_UNITS];

	read_exclusive_counts(state, now);
	for_each_unit(unit)
		frame->measured[unit] = subtract_saturating(now[unit], frame->measured[unit]);
	if (!frame->nested)
		return;
	/* this_cpu_add() is atomic with respect to NMIs. */
	for_each_unit(unit) {
		this_cpu_add(hook_state.nested_cost[unit], frame->measured[unit]);
		if (frame->path != PATH_NONE)
			this_cpu_add(hook_state.nested_cost[unit],
				     kernel_overheads.paths[frame->path].cost[unit]);
	}
}

static enum pmuskid_path get_entry_path(const struct cost_entry *frame)
{
	/* Hard IRQs do not nest, so inside one, @frame was called by a chained controller. */
	if (!frame->counted || (frame->nested && frame[-1].type == PMUSKID_CLASS_IRQ))
		return PATH_NONE;
	if (frame->type == PMUSKID_CLASS_SOFTIRQ)
		return PMUSKID_PATH_SOFTIRQ;
	if (frame->number < PMUSKID_VECTOR_LOCAL_TIMER)
		return PMUSKID_PATH_DEVICE;
	return frame->number == PMUSKID_VECTOR_LOCAL_TIMER ? PMUSKID_PATH_TIMER :
							     PMUSKID_PATH_VECTOR;
}

static bool is_threaded_softirq(enum pmuskid_class type, u32 number)
{
	return IS_ENABLED(CONFIG_PREEMPT_RT) && type == PMUSKID_CLASS_SOFTIRQ &&
	       number < NR_SOFTIRQS;
}

/* Softirq tracepoints fire with interrupts enabled. arm64's pseudo-NMIs fire the IRQ ones. */
static void enter_handler(enum pmuskid_class type, u32 number, bool counted)
{
	struct hook_state *state;
	unsigned long flags;

	local_irq_save(flags);
	state = this_cpu_ptr(&hook_state);
	if (is_context_measured(state) && state->depth < MAX_HANDLER_DEPTH && !in_nmi()) {
		struct cost_entry *frame = &state->frames[state->depth++];

		read_exclusive_counts(state, frame->measured);
		frame->type = type;
		frame->number = number;
		frame->counted = counted;
	}
	if (is_threaded_softirq(type, number))
		threaded_log_begin(type, number);
	local_irq_restore(flags);
}

static void exit_handler(enum pmuskid_class type, u32 number)
{
	struct hook_state *state;
	struct cost_entry *frame;
	unsigned long flags;

	local_irq_save(flags);
	state = this_cpu_ptr(&hook_state);
	frame = state->depth && !in_nmi() ? &state->frames[state->depth - 1] : NULL;
	if (is_threaded_softirq(type, number))
		threaded_log_begin_task(current);
	invalidate_evicted_units();
	if (frame && frame->type == type && frame->number == number) {
		frame->nested = state->depth > 1;
		frame->from_user_mode = !frame->nested && interrupted_user_mode();
		frame->path = get_entry_path(frame);
		begin_cost_update();
		prepare_entry(frame);
		measure_frame(state, frame);
		state->depth--;
		add_entry(frame);
		end_cost_update();
	}
	local_irq_restore(flags);
}

/* A shared IRQ runs a handler for each device, but counts as one interrupt. */
static void on_irq_entry(void *unused, int irq, struct irqaction *action)
{
	enter_handler(PMUSKID_CLASS_IRQ, irq, !action->next);
}

static void on_irq_exit(void *unused, int irq, struct irqaction *action, int ret)
{
	exit_handler(PMUSKID_CLASS_IRQ, irq);
}

static void on_softirq_entry(void *unused, unsigned int number)
{
	enter_handler(PMUSKID_CLASS_SOFTIRQ, number, true);
}

static void on_softirq_exit(void *unused, unsigned int number)
{
	exit_handler(PMUSKID_CLASS_SOFTIRQ, number);
}

/*
 * Handler threads are woken after the hard IRQ's exit tracepoint, at a cost that varies, so that is
 * measured as a handler. For a thread that is bound to this CPU, on_wakeup() always follows.
 */
static void __maybe_unused on_waking(void *unused, struct task_struct *task)
{
	struct hook_state *state = this_cpu_ptr(&hook_state);

	if (is_local_handler_thread(task) &&
	    (!state->depth || state->frames[state->depth - 1].type != PMUSKID_CLASS_IRQ))
		enter_handler(PMUSKID_CLASS_SOFTIRQ, PMUSKID_SOFTIRQ_THREAD_WAKEUP, true);
}

static void __maybe_unused on_wakeup(void *unused, struct task_struct *task)
{
	exit_handler(PMUSKID_CLASS_SOFTIRQ, PMUSKID_SOFTIRQ_THREAD_WAKEUP);
}

static void on_vector_entry(void *number, int vector)
{
	enter_handler(PMUSKID_CLASS_IRQ, (uintptr_t)number, true);
}

static void on_vector_exit(void *number, int vector)
{
	exit_handler(PMUSKID_CLASS_IRQ, (uintptr_t)number);
}

/*
 * A softirq is preemptible on PREEMPT_RT, and its frame must exclude the time of other tasks. So
 * the start counts of a suspended frame are relative to the switch.
 */
static void suspend_softirq_frame(struct task_struct *task, enum pmuskid_class off_cpu_class)
{
	struct hook_state *state = this_cpu_ptr(&hook_state);
	u64 now[PMUSKID_UNITS];

	for (unsigned int slot = 0; state->depth && slot < MAX_SUSPENDED_FRAMES; slot++) {
		if (state->suspended_tasks[slot])
			continue;
		read_exclusive_counts(state, now);
		if (off_cpu_class == PMUSKID_CLASS_PREEMPTED)
			cost_subtract(now, kernel_overheads.paths[PMUSKID_PATH_SWITCH].cost);
		cost_subtract(state->frames[0].measured, now);
		state->suspended_tasks[slot] = task;
		state->suspended_frames[slot] = state->frames[0];
		break;
	}
	state->depth = 0;
}

static void resume_softirq_frame(struct task_struct *task)
{
	struct hook_state *state = this_cpu_ptr(&hook_state);
	u64 now[PMUSKID_UNITS];

	for (unsigned int slot = 0; slot < MAX_SUSPENDED_FRAMES; slot++) {
		if (state->suspended_tasks[slot] != task)
			continue;
		state->suspended_tasks[slot] = NULL;
		state->frames[0] = state->suspended_frames[slot];
		state->depth = 1;
		read_exclusive_counts(state, now);
		cost_add(state->frames[0].measured, now);
	}
}

static void on_sched_switch(void *unused, bool preempt, struct task_struct *prev,
			    struct task_struct *next, unsigned int prev_state)
{
	enum pmuskid_class off_cpu_class = preempt || prev_state == TASK_RUNNING ?
						   PMUSKID_CLASS_PREEMPTED :
						   PMUSKID_CLASS_BLOCKED;

	begin_cost_update();
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		threaded_log_end();
		suspend_softirq_frame(prev, off_cpu_class);
	}
	spans_switch_task(prev, next, off_cpu_class);
	accounts_switch_task(prev, next, off_cpu_class);
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		resume_softirq_frame(next);
		threaded_log_begin_task(next);
	}
	end_cost_update();
}

static void update_accounts(void (*handle_event)(struct task_struct *), struct task_struct *task)
{
	unsigned long flags;

	local_irq_save(flags);
	begin_cost_update();
	handle_event(task);
	end_cost_update();
	local_irq_restore(flags);
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *binary)
{
	update_accounts(accounts_handle_exec, task);
}

static void on_exit(void *unused, struct task_struct *task)
{
	update_accounts(accounts_handle_exit, task);
}

/* A tracee signals its tracer before the wake-up and the scheduler, whose costs vary. */
static void on_signal_generate(void *unused, int signal, struct kernel_siginfo *info,
			       struct task_struct *target, int group, int result)
{
	if (in_task() && task_is_traced(current))
		update_accounts(accounts_handle_ptrace_stop, current);
}

static void __maybe_unused on_exit_with_group(void *unused, struct task_struct *task,
					      bool group_dead)
{
	on_exit(unused, task);
}

#ifdef CONFIG_X86_64
/* NMIs have no entry tracepoint, so one handler runs before all the others and one after them. */
static int on_nmi_entry(unsigned int type, struct pt_regs *regs)
{
	struct hook_state *state = this_cpu_ptr(&hook_state);

	state->measuring_nmi = is_context_measured(state);
	if (state->measuring_nmi)
		read_exclusive_counts(state, state->nmi_frame.measured);
	return NMI_DONE;
}

static int on_nmi_exit(unsigned int type, struct pt_regs *regs)
{
	struct hook_state *state = this_cpu_ptr(&hook_state);
	struct cost_entry *frame = &state->nmi_frame;

	if (!state->measuring_nmi)
		return NMI_DONE;
	state->measuring_nmi = false;
	frame->type = PMUSKID_CLASS_NMI;
	frame->path = PMUSKID_PATH_NMI;
	frame->counted = true;
	frame->nested = state->depth;
	frame->from_user_mode = user_mode(regs);
	if (!state->updating)
		prepare_entry(frame);
	measure_frame(state, frame);
	state->nmi_count++;
	if (state->updating)
		state->deferred_nmis[state->deferred_head++ % MAX_DEFERRED_NMIS] = *frame;
	else
		add_entry(frame);
	return NMI_DONE;
}

#endif

/*
 * Each exit probe is attached before its entry probe, so that every frame is closed. The vectors'
 * are optional, because only x86 has them and only in some configurations.
 */
static struct pmuskid_probe probes[] = {
	{ "sched_switch", on_sched_switch },
	{ "sched_process_exit", pmuskid_exit_probe(on_exit, on_exit_with_group) },
	{ "sched_process_exec", on_exec },
	{ "sched_process_fork", accounts_on_fork },
	{ "signal_generate", on_signal_generate },
#ifdef CONFIG_PREEMPT_RT
	{ "sched_wakeup", on_wakeup },
	{ "sched_waking", on_waking },
#endif
	{ "irq_handler_exit", on_irq_exit },
	{ "irq_handler_entry", on_irq_entry },
	{ "softirq_exit", on_softirq_exit },
	{ "softirq_entry", on_softirq_entry },
	{ "local_timer_exit", on_vector_exit, PMUSKID_VECTOR_LOCAL_TIMER, true },
	{ "local_timer_entry", on_vector_entry, PMUSKID_VECTOR_LOCAL_TIMER, true },
	{ "reschedule_exit", on_vector_exit, PMUSKID_VECTOR_RESCHEDULE, true },
	{ "reschedule_entry", on_vector_entry, PMUSKID_VECTOR_RESCHEDULE, true },
	{ "call_function_exit", on_vector_exit, PMUSKID_VECTOR_CALL_FUNCTION, true },
	{ "call_function_entry", on_vector_entry, PMUSKID_VECTOR_CALL_FUNCTION, true },
	{ "call_function_single_exit", on_vector_exit, PMUSKID_VECTOR_CALL_FUNCTION_SINGLE, true },
	{ "call_function_single_entry", on_vector_entry, PMUSKID_VECTOR_CALL_FUNCTION_SINGLE,
	  true },
	{ "irq_work_exit", on_vector_exit, PMUSKID_VECTOR_IRQ_WORK, true },
	{ "irq_work_entry", on_vector_entry, PMUSKID_VECTOR_IRQ_WORK, true },
	{ "x86_platform_ipi_exit", on_vector_exit, PMUSKID_VECTOR_PLATFORM, true },
	{ "x86_platform_ipi_entry", on_vector_entry, PMUSKID_VECTOR_PLATFORM, true },
	{ "thermal_apic_exit", on_vector_exit, PMUSKID_VECTOR_THERMAL, true },
	{ "thermal_apic_entry", on_vector_entry, PMUSKID_VECTOR_THERMAL, true },
	{ "threshold_apic_exit", on_vector_exit, PMUSKID_VECTOR_THRESHOLD, true },
	{ "threshold_apic_entry", on_vector_entry, PMUSKID_VECTOR_THRESHOLD, true },
	{ "deferred_error_apic_exit", on_vector_exit, PMUSKID_VECTOR_DEFERRED_ERROR, true },
	{ "deferred_error_apic_entry", on_vector_entry, PMUSKID_VECTOR_DEFERRED_ERROR, true },
	{ "error_apic_exit", on_vector_exit, PMUSKID_VECTOR_APIC_ERROR, true },
	{ "error_apic_entry", on_vector_entry, PMUSKID_VECTOR_APIC_ERROR, true },
	{ "spurious_apic_exit", on_vector_exit, PMUSKID_VECTOR_SPURIOUS, true },
	{ "spurious_apic_entry", on_vector_entry, PMUSKID_VECTOR_SPURIOUS, true },
};

int hooks_attach(void)
{
	int cpu, err;

	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(&hook_state, cpu), 0, sizeof(struct hook_state));
	err = pmuskid_probes_attach(probes, ARRAY_SIZE(probes));
#ifdef CONFIG_X86_64
	if (err)
		return err;
	err = register_nmi_handler(NMI_LOCAL, on_nmi_exit, 0, "pmuskid time exit");
	if (!err)
		err = register_nmi_handler(NMI_LOCAL, on_nmi_entry, NMI_FLAG_FIRST,
					   "pmuskid time entry");
	if (err)
		hooks_detach();
#endif
	return err;
}

void hooks_detach(void)
{
#ifdef CONFIG_X86_64
	unregister_nmi_handler(NMI_LOCAL, "pmuskid time entry");
	unregister_nmi_handler(NMI_LOCAL, "pmuskid time exit");
#endif
	pmuskid_probes_detach(probes, ARRAY_SIZE(probes));
}
