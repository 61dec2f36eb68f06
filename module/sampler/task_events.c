// SPDX-License-Identifier: GPL-2.0-only
/*
 * Perf exports no call that reaches an inherited event, and two of its rules would lose samples.
 * A new copy starts a full period from its first overflow, so a task that ends within one period
 * is never sampled. A pinned event that once finds no counter stays in the error state for ever,
 * with its enabled time stopped, and its copies in new tasks are disabled.
 */
#include <linux/hash.h>
#include <linux/mm.h>

#include <trace/events/sched.h>

#include "core/tracepoint.h"
#include "task_events.h"

/* Iterates over pointers to @task's contexts: an array before Linux 6.2, and now a single one. */
#define for_each_context_pointer(pointer, task)                                      \
	for (struct perf_event_context **pointer = (void *)&(task)->perf_event_ctxp; \
	     (void *)pointer < (void *)(&(task)->perf_event_ctxp + 1); pointer++)

static DEFINE_PER_CPU(struct work_struct, context_switch_work);

struct perf_event *pmuskid_find_current_event(const void *handler_context)
{
	struct perf_event *event;

	for_each_context_pointer(pointer, current) {
		struct perf_event_context *context = READ_ONCE(*pointer);

		if (!context)
			continue;
		list_for_each_entry_rcu(event, &context->event_list, event_entry, irqs_disabled()) {
			if (event->overflow_handler_context == handler_context)
				return event;
		}
	}
	return NULL;
}

bool pmuskid_is_current_sampled(const struct pmuskid_sampler *sampler)
{
	bool is_sampled = false;
	unsigned long flags;

	/* A context switch can swap the context with that of a related task. */
	local_irq_save(flags);
	for (unsigned int i = 0; i < sampler->config.nr_counters; i++) {
		struct perf_event *event = pmuskid_find_current_event(&sampler->sources[i]);

		is_sampled |= event && READ_ONCE(event->state) != PERF_EVENT_STATE_OFF;
	}
	local_irq_restore(flags);
	return is_sampled;
}

/*
 * Calls @visit on the events of all sampling sessions in @task, which is current or has never run.
 * Releasing an event takes the context's lock, so the event's session exists during the call.
 */
static void visit_task_events(struct task_struct *task, void (*visit)(struct perf_event *event))
{
	struct perf_event *event;
	unsigned long flags;

	local_irq_save(flags);
	for_each_context_pointer(pointer, task) {
		struct perf_event_context *context = READ_ONCE(*pointer);

		if (!context)
			continue;
		raw_spin_lock(&context->lock);
		list_for_each_entry(event, &context->event_list, event_entry) {
			/* perf_event_open() can set the tag, but not a handler context. */
			if (event->attr.sig_data == PMUSKID_SAMPLER_EVENT_TAG &&
			    event->overflow_handler_context)
				visit(event);
		}
		raw_spin_unlock(&context->lock);
	}
	local_irq_restore(flags);
}

/*
 * The first overflow is uniformly distributed over one period, and its sample has the weight of a
 * full period. The expected sum of a task's weights then equals its count, however short it is.
 */
static void init_inherited_event(struct perf_event *event)
{
	const struct pmuskid_source *source = event->overflow_handler_context;
	const struct pmuskid_sampler *sampler = source->sampler;
	u64 seed = event->id, period = pmuskid_draw_period(sampler, &seed), first_period;

	/* Another session may have attached to the new task already. */
	if (!event->parent)
		return;
	if (source->counter->index == PMUSKID_INDEX_IBS)
		period = round_up(period, 16);
	/* Multiplicative hashing spreads consecutive ids more evenly than random numbers would. */
	first_period = max(period * hash_64(event->id, 32) >> 32, sampler->min_period);
	pmuskid_counter_load_disabled(event, period, period);
	pmuskid_counter_set_period_left(event, first_period);
	pmuskid_counter_overflow_count(event) = first_period;
	pmuskid_counter_current_period(event) = period;
	if (sampler->backend->init_inherited)
		sampler->backend->init_inherited(event, period, first_period);

	/* The copy of an evicted event is disabled. */
	if (event->state == PERF_EVENT_STATE_OFF && pmuskid_is_current_sampled(sampler))
		WRITE_ONCE(event->state, PERF_EVENT_STATE_INACTIVE);
}

static void handle_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	visit_task_events(child, init_inherited_event);
}

static void account_eviction_at_exit(struct perf_event *event)
{
	if (!pmuskid_counter_is_evicted(event))
		return;
	WRITE_ONCE(event->state, PERF_EVENT_STATE_INACTIVE);
	compat_update_time_before_exit(event);
}

static void handle_exit(void *data, struct task_struct *task)
{
	visit_task_events(task, account_eviction_at_exit);
}

static void __maybe_unused handle_group_exit(void *data, struct task_struct *task, bool group_dead)
{
	handle_exit(data, task);
}

/* Running at all preempts the CPU's task, whose events perf schedules when it resumes. */
static void force_context_switch(struct work_struct *work)
{
}

/* The event's timestamp stays at the eviction, so perf's next update adds the enabled time. */
static bool clear_eviction(struct perf_event *event)
{
	struct perf_event_context *context = event->ctx;
	bool is_evicted;
	int cpu = -1;

	if (!pmuskid_counter_is_evicted(event))
		return false;
	raw_spin_lock_irq(&context->lock);
	is_evicted = pmuskid_counter_is_evicted(event);
	if (is_evicted)
		WRITE_ONCE(event->state, PERF_EVENT_STATE_INACTIVE);
	/* The task of an exited context is (void *)-1. */
	if (context->is_active && !IS_ERR_OR_NULL(context->task))
		cpu = task_cpu(context->task);
	raw_spin_unlock_irq(&context->lock);
	if (cpu >= 0)
		queue_work_on(cpu, system_highpri_wq, per_cpu_ptr(&context_switch_work, cpu));
	return is_evicted;
}

bool pmuskid_clear_evictions(struct perf_event *event)
{
	bool was_evicted = clear_eviction(event);
	struct perf_event *child;

	mutex_lock(&event->child_mutex);
	list_for_each_entry(child, &event->child_list, child_list)
		was_evicted |= clear_eviction(child);
	mutex_unlock(&event->child_mutex);
	return was_evicted;
}

static struct pmuskid_probe probes[] = {
	{ "sched_process_fork", handle_fork },
	{ "sched_process_exit", pmuskid_exit_probe(handle_exit, handle_group_exit) },
};

int pmuskid_task_events_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_WORK(per_cpu_ptr(&context_switch_work, cpu), force_context_switch);
	return pmuskid_probes_attach(probes, ARRAY_SIZE(probes));
}

void pmuskid_task_events_exit(void)
{
	int cpu;

	pmuskid_probes_detach(probes, ARRAY_SIZE(probes));
	for_each_possible_cpu(cpu)
		cancel_work_sync(per_cpu_ptr(&context_switch_work, cpu));
}
