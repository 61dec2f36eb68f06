// SPDX-License-Identifier: GPL-2.0-only
/*
 * From perfmon v6, perf drives the counters through MSRs that cannot be reserved. Instead each CPU
 * gets a pinned, exclusive perf event, beside which perf schedules no other event of the core PMU.
 * That event counts in no privilege level, so it never overflows.
 *
 * It does activate perf's NMI handler, which runs after this back end's and finds no overflow.
 */
#include "core/counter.h"
#include "counter.h"
#include "exclusive_event.h"

#define FIXED_CYCLES_INDEX (PMUSKID_INDEX_FIXED + 1)

int exclusive_event_create(struct msr_cpu *cpu, const struct x86_pmu_caps *pmu)
{
	u32 session_index = cpu->source->counter->index;
	/* Perf puts either event on its fixed counter, which must not be the session's. */
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = session_index == FIXED_CYCLES_INDEX ? PERF_COUNT_HW_INSTRUCTIONS :
								PERF_COUNT_HW_CPU_CYCLES,
		.pinned = 1,
		.exclusive = 1,
		.exclude_user = 1,
		.exclude_kernel = 1,
		.exclude_guest = 1,
	};
	struct perf_event *event;
	/* The new event would displace any running event that is not pinned to the CPU. */
	int err = counter_check_idle(pmu, pmuskid_reason_to_error(HELD_BY_PERF));

	if (err)
		return err;
	event = perf_event_create_kernel_counter(&attr, cpu->cpu, NULL, NULL, NULL);
	if (IS_ERR(event))
		return PTR_ERR(event) == -ENOMEM ? -ENOMEM : pmuskid_reason_to_error(NO_PMU);
	cpu->exclusive_event = event;
	if (!pmuskid_counter_is_active(event) || event->hw.idx == session_index)
		return pmuskid_reason_to_error(HELD_BY_PERF);
	return 0;
}

void exclusive_event_release(struct msr_cpu *cpu)
{
	if (cpu->exclusive_event)
		perf_event_release_kernel(cpu->exclusive_event);
	cpu->exclusive_event = NULL;
}
