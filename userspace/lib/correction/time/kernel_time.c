// SPDX-License-Identifier: LGPL-2.1-or-later
/* Page faults and system calls show in call chains, and as gaps between a thread's samples. */
#include "kernel_time.h"
#include "model.h"

/* After a gap of more periods than this, the thread was more likely descheduled. */
#define MAX_GAP_PERIODS 32

/* If kernel samples keep returning to the instruction after a system call, that call ran. */
static void count_kernel_entry(struct profile *profile, struct location location)
{
	struct function *function;
	struct node *node;

	if (++entry_edit_details(profile_get_entry(profile, location))->kernel_entry_count !=
	    SIGNIFICANT_SAMPLES)
		return;
	function = graph_get_function(profile->graph, location);
	node = function_find_node(function, location.address);
	if (node && node != function->nodes && node[-1].insn.flow == FLOW_SYSCALL)
		graph_mark_observed(profile->graph,
				    (struct location){ location.dso, node[-1].insn.address });
}

[[gnu::noinline]] static void scan_call_chain(struct profile *profile, struct perfdata *data,
					      const struct perfdata_sample *sample)
{
	const uint64_t *chain = sample->sample.callchain;

	for (uint64_t i = 0; i + 1 < sample->sample.nr_callchain; i++) {
		if (chain[i] == PERF_CONTEXT_USER) {
			count_kernel_entry(profile, perfdata_locate(data, sample, chain[i + 1]));
			return;
		}
	}
}

/* A clock that excludes the kernel keeps running there, and drops the samples. */
static bool follows_dropped_sample(const struct profile *profile, const struct last_sample *last,
				   const struct pmuskid_sample *sample)
{
	uint64_t gap = sample->time - last->time;

	return profile->cause == PMUSKID_CAUSE_CLOCK && profile->event->attr.exclude_kernel &&
	       gap > sample->period * 3 / 2 && gap < sample->period * MAX_GAP_PERIODS;
}

bool track_kernel_time(struct kernel_time_tracker *tracker, struct profile *profile,
		       struct perfdata *data, const struct perfdata_sample *sample)
{
	const struct pmuskid_sample *fields = &sample->sample;
	struct last_sample *last = &tracker->threads[((uint32_t)fields->tid + 61 * sample->event) %
						     G_N_ELEMENTS(tracker->threads)];
	bool in_kernel = (fields->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	bool follows_kernel = !in_kernel && last->tid == fields->tid &&
			      last->event == sample->event &&
			      (last->in_kernel || follows_dropped_sample(profile, last, fields));

	*last = (struct last_sample){ fields->time, fields->tid, sample->event, in_kernel };
	if (fields->nr_callchain && in_kernel)
		scan_call_chain(profile, data, sample);
	return follows_kernel;
}
