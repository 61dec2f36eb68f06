// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpu.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "core/access.h"
#include "events.h"
#include "task_events.h"

#define RESCHEDULE_INTERVAL (HZ / 10)

struct sampler_event {
	struct list_head node;
	struct perf_event *event;
	struct perf_event *companion; /* or NULL */
};

static int add_event(struct pmuskid_source *source, int cpu, struct task_struct *task)
{
	struct pmuskid_sampler *sampler = source->sampler;
	u32 flags = sampler->config.flags;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_period = sampler->config.period,
		.disabled = 1,
		.pinned = 1,
		.inherit = !!(flags & PMUSKID_CONFIG_INHERIT),
		.enable_on_exec = !!(flags & PMUSKID_CONFIG_ON_EXEC),
		.exclude_user = !(flags & PMUSKID_CONFIG_USER),
		.exclude_kernel = !(flags & PMUSKID_CONFIG_KERNEL),
		.sig_data = PMUSKID_SAMPLER_EVENT_TAG,
	};
	struct sampler_event *entry = kmalloc(sizeof(*entry), GFP_KERNEL_ACCOUNT);
	struct perf_event *event;

	if (!entry)
		return -ENOMEM;
	event = sampler->backend->create(source, &attr, cpu, task);
	if (IS_ERR_OR_NULL(event)) {
		kfree(entry);
		return PTR_ERR_OR_ZERO(event);
	}
	/* task_events.c finds the session through this, also if the back end has no use for it. */
	event->overflow_handler_context = source;
	entry->event = event;
	entry->companion = sampler->backend->create_companion ?
				   sampler->backend->create_companion(event, task) :
				   NULL;
	if (IS_ERR(entry->companion)) {
		int err = PTR_ERR(entry->companion);

		perf_event_release_kernel(event);
		kfree(entry);
		return err;
	}
	mutex_lock(&sampler->events_lock);
	list_add_tail(&entry->node, &sampler->events);
	mutex_unlock(&sampler->events_lock);
	return 0;
}

static int add_events(struct pmuskid_sampler *sampler, int cpu, struct task_struct *task)
{
	int err = 0;

	for (unsigned int i = 0; i < sampler->config.nr_counters && !err; i++)
		err = add_event(&sampler->sources[i], cpu, task);
	return err;
}

static void add_event_totals(struct pmuskid_sampler *sampler, struct sampler_event *entry,
			     struct pmuskid_stats *stats)
{
	struct perf_event *event = entry->event;
	u64 enabled, running;

	stats->count += perf_event_read_value(event, &enabled, &running);
	/* A task has an event for each core type, and all have the same enabled time. */
	if (event->cpu >= 0 || event->overflow_handler_context == sampler->sources)
		stats->time_enabled += enabled;
	stats->time_running += running;
	if (sampler->backend->count_overdue_periods)
		stats->lost += sampler->backend->count_overdue_periods(event);
	if (pmuskid_counter_is_evicted(event))
		stats->reason = PMUSKID_REASON_UNSCHEDULED;
}

void pmuskid_sampler_read(struct pmuskid_sampler *sampler, struct pmuskid_stats *stats)
{
	struct sampler_event *entry;

	*stats = sampler->released_totals;
	list_for_each_entry(entry, &sampler->events, node)
		add_event_totals(sampler, entry, stats);
}

static void release_event(struct pmuskid_sampler *sampler, struct sampler_event *entry)
{
	add_event_totals(sampler, entry, &sampler->released_totals);
	mutex_lock(&sampler->events_lock);
	list_del(&entry->node);
	mutex_unlock(&sampler->events_lock);
	if (entry->companion)
		perf_event_release_kernel(entry->companion);
	perf_event_release_kernel(entry->event);
	kfree(entry);
}

void pmuskid_events_release(struct pmuskid_sampler *sampler)
{
	struct sampler_event *entry, *next;

	if (!list_empty(&sampler->events) && sampler->backend->cancel)
		sampler->backend->cancel(sampler);
	list_for_each_entry_safe(entry, next, &sampler->events, node)
		release_event(sampler, entry);
}

void pmuskid_events_enable(struct pmuskid_sampler *sampler)
{
	struct sampler_event *entry;

	list_for_each_entry(entry, &sampler->events, node)
		perf_event_enable(entry->event);
}

void pmuskid_events_disable(struct pmuskid_sampler *sampler)
{
	struct sampler_event *entry;

	list_for_each_entry(entry, &sampler->events, node) {
		/* Adds the time since an eviction to the enabled time. */
		if (pmuskid_clear_evictions(entry->event))
			sampler->released_totals.reason = PMUSKID_REASON_UNSCHEDULED;
		perf_event_disable(entry->event);
	}
}

void pmuskid_events_load_oneshot(struct pmuskid_sampler *sampler, u64 period)
{
	struct sampler_event *entry;

	list_for_each_entry(entry, &sampler->events, node) {
		perf_event_pause(entry->event, true);
		pmuskid_counter_load_disabled(entry->event, period, PMUSKID_MAX_PERIOD);
		pmuskid_counter_overflow_count(entry->event) = period;
		pmuskid_counter_current_period(entry->event) = period;
	}
}

void pmuskid_events_start_rescheduling(struct pmuskid_sampler *sampler)
{
	/* The msr back end has the PMU to itself, and a clock needs no counter. */
	if (sampler->config.backend == PMUSKID_BACKEND_PERF &&
	    sampler->config.counters[0].type != PERF_TYPE_SOFTWARE)
		queue_delayed_work(system_power_efficient_wq, &sampler->reschedule_work,
				   RESCHEDULE_INTERVAL);
}

static void reschedule_evicted_events(struct work_struct *work)
{
	struct pmuskid_sampler *sampler =
		container_of(work, struct pmuskid_sampler, reschedule_work.work);
	struct sampler_event *entry;

	mutex_lock(&sampler->session.lock);
	if (sampler->session.state != PMUSKID_STATE_RUNNING)
		goto unlock;
	list_for_each_entry(entry, &sampler->events, node) {
		/* Context switches schedule a task's events, but not those of a CPU. */
		if (pmuskid_clear_evictions(entry->event) && entry->event->cpu >= 0) {
			perf_event_disable(entry->event);
			perf_event_enable(entry->event);
		}
	}
	pmuskid_events_start_rescheduling(sampler);
unlock:
	mutex_unlock(&sampler->session.lock);
}

/* Creating an event sleeps, so the threads are first collected under RCU. */
static int attach_threads(struct pmuskid_sampler *sampler, struct task_struct *task)
{
	unsigned int capacity = 2 * get_nr_threads(task) + 16, count = 0;
	struct task_struct **threads, *thread;
	int err = 0;

	threads = kvmalloc_array(capacity, sizeof(*threads), GFP_KERNEL_ACCOUNT);
	if (!threads)
		return -ENOMEM;
	rcu_read_lock();
	for_each_thread(task, thread) {
		if (count == capacity) {
			err = -EAGAIN;
			break;
		}
		threads[count++] = get_task_struct(thread);
	}
	rcu_read_unlock();

	for (unsigned int i = 0; i < count; i++) {
		if (!err && !pmuskid_task_is_own(threads[i]))
			err = pmuskid_check_system_access();
		if (!err)
			err = add_events(sampler, -1, threads[i]);
		if (err == -ESRCH)
			err = 0;
		put_task_struct(threads[i]);
	}
	kvfree(threads);
	if (!err && list_empty(&sampler->events))
		return -ESRCH;
	return err;
}

int pmuskid_events_attach_task(struct pmuskid_sampler *sampler)
{
	struct task_struct *task = pmuskid_task_get(sampler->session.target);
	int err;

	if (IS_ERR(task))
		return PTR_ERR(task);
	if (sampler->config.flags & PMUSKID_CONFIG_THREADS)
		err = attach_threads(sampler, task);
	else
		err = add_events(sampler, -1, task);
	pmuskid_task_put(task);
	if (err)
		pmuskid_events_release(sampler);
	return err;
}

int pmuskid_events_attach_cpus(struct pmuskid_sampler *sampler)
{
	int cpu, err = pmuskid_cpu_client_register(&sampler->cpu_client);

	if (err)
		return err;
	for_each_cpu_and(cpu, sampler->cpus, cpu_online_mask) {
		err = add_events(sampler, cpu, NULL);
		if (err && cpu_online(cpu))
			return err;
	}
	return list_empty(&sampler->events) ? pmuskid_reason_to_error(EVENT) : 0;
}

static void recreate_cpu_events(struct pmuskid_sampler *sampler, int cpu)
{
	struct sampler_event *entry, *next;

	list_for_each_entry_safe(entry, next, &sampler->events, node) {
		if (entry->event->cpu == cpu)
			release_event(sampler, entry);
	}
	if (add_events(sampler, cpu, NULL) && cpu_online(cpu))
		pmuskid_session_abort(&sampler->session, PMUSKID_REASON_UNSCHEDULED);
	list_for_each_entry(entry, &sampler->events, node) {
		if (entry->event->cpu == cpu && sampler->session.state == PMUSKID_STATE_RUNNING)
			perf_event_enable(entry->event);
	}
}

static void restart_cpus(struct work_struct *work)
{
	struct pmuskid_sampler *sampler = container_of(work, struct pmuskid_sampler, restart_work);
	int cpu;

	/* Waits for the end of the hotplug operation that queued @work. */
	cpus_read_lock();
	cpus_read_unlock();

	mutex_lock(&sampler->session.lock);
	for_each_cpu(cpu, sampler->cpus) {
		if (cpumask_test_and_clear_cpu(cpu, sampler->restarted_cpus) &&
		    sampler->session.state != PMUSKID_STATE_DISARMED)
			recreate_cpu_events(sampler, cpu);
	}
	mutex_unlock(&sampler->session.lock);
}

/* Defers to a work item: creating an event may take the hotplug lock, which is held here. */
static int start_cpu(struct pmuskid_cpu_client *client, unsigned int cpu)
{
	struct pmuskid_sampler *sampler = container_of(client, struct pmuskid_sampler, cpu_client);

	if (READ_ONCE(client->registered)) {
		cpumask_set_cpu(cpu, sampler->restarted_cpus);
		schedule_work(&sampler->restart_work);
	}
	return 0;
}

static void stop_cpu(struct pmuskid_cpu_client *client, unsigned int cpu)
{
	struct pmuskid_sampler *sampler = container_of(client, struct pmuskid_sampler, cpu_client);
	struct sampler_event *entry;

	mutex_lock(&sampler->events_lock);
	list_for_each_entry(entry, &sampler->events, node) {
		if (entry->event->cpu == cpu)
			perf_event_disable(entry->event);
	}
	mutex_unlock(&sampler->events_lock);
}

void pmuskid_events_init(struct pmuskid_sampler *sampler)
{
	INIT_LIST_HEAD(&sampler->events);
	mutex_init(&sampler->events_lock);
	INIT_WORK(&sampler->restart_work, restart_cpus);
	INIT_DELAYED_WORK(&sampler->reschedule_work, reschedule_evicted_events);
	sampler->cpu_client.start = start_cpu;
	sampler->cpu_client.stop = stop_cpu;
}

void pmuskid_events_destroy(struct pmuskid_sampler *sampler)
{
	pmuskid_cpu_client_unregister(&sampler->cpu_client);
	cancel_work_sync(&sampler->restart_work);
	cancel_delayed_work_sync(&sampler->reschedule_work);
	mutex_lock(&sampler->session.lock);
	pmuskid_events_release(sampler);
	mutex_unlock(&sampler->session.lock);
}
