// SPDX-License-Identifier: GPL-2.0-only
#include "core/access.h"
#include "counter_group.h"

int pmuskid_counter_group_open(struct pmuskid_counter_group *group,
			       const struct pmuskid_counter *counters, unsigned int count,
			       struct pmuskid_session *session, perf_overflow_handler_t handler)
{
	struct task_struct *task;
	int err = pmuskid_counters_validate(counters, count);

	if (err)
		return err;
	task = pmuskid_task_get(session->target);
	if (IS_ERR(task))
		return PTR_ERR(task);
	for (unsigned int i = 0; i < count && !err; i++) {
		struct perf_event_attr attr = {
			.sample_period = handler ? PMUSKID_INFINITE_PERIOD : 0,
			.pinned = 1,
			.exclude_kernel = 1,
		};
		struct perf_event *event = pmuskid_counter_create_core(&counters[i], 1, &attr, -1,
								       task, handler, NULL);

		err = PTR_ERR_OR_ZERO(event);
		if (!err)
			group->events[group->event_count++] = event;
	}
	pmuskid_task_put(task);
	return err;
}

void pmuskid_counter_group_close(struct pmuskid_counter_group *group)
{
	while (group->event_count)
		perf_event_release_kernel(group->events[--group->event_count]);
}

bool pmuskid_counter_group_read(struct pmuskid_counter_group *group, u64 *count)
{
	u64 enabled, running;
	bool is_complete = true;

	*count = 0;
	for (unsigned int i = 0; i < group->event_count; i++) {
		*count += perf_event_read_value(group->events[i], &enabled, &running);
		is_complete &= !pmuskid_counter_is_evicted(group->events[i]);
	}
	return is_complete;
}

/*
 * Perf changes the state of a running thread's event only on that thread's CPU, so with interrupts
 * off an active event stays active, and the count of any other stands still.
 */
bool pmuskid_counter_group_read_local(struct pmuskid_counter_group *group, u64 *count)
{
	bool is_counting = false;

	*count = 0;
	for (unsigned int i = 0; i < group->event_count; i++) {
		struct perf_event *event = group->events[i];

		if (pmuskid_counter_is_active(event)) {
			pmuskid_counter_update(event);
			is_counting = true;
		}
		*count += pmuskid_counter_get_count(event);
	}
	return is_counting;
}

/* This also ends throttling, which is safe: there is one interrupt for each stop. */
void pmuskid_counter_group_arm(struct pmuskid_counter_group *group, u64 period)
{
	for (unsigned int i = 0; i < group->event_count; i++) {
		if (pmuskid_counter_is_active(group->events[i]))
			pmuskid_counter_reload_local(group->events[i],
						     min(period, PMUSKID_INFINITE_PERIOD));
	}
}
