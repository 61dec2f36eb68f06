// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples with optional fields, in the order that <linux/perf_event.h> gives them.
 *
 * Skid carries interrupts of user-mode events into the kernel. For a caller who may not see the
 * kernel, such a sample still counts, but has no address or register of the kernel's in it.
 */
#include <linux/sched/task_stack.h>

#include "sample.h"

u32 pmuskid_sample_get_max_size(const struct pmuskid_config *config)
{
	u64 type = config->sample_type;
	u32 size = sizeof(struct perf_event_header) + hweight64(type) * sizeof(u64);

	if (type & PERF_SAMPLE_CALLCHAIN)
		size += (PMUSKID_MAX_FRAMES + 2) * sizeof(u64);
	if (type & PERF_SAMPLE_RAW)
		size += PMUSKID_MAX_RAW;
	if (type & PERF_SAMPLE_BRANCH_STACK)
		size += PMUSKID_MAX_BRANCHES * sizeof(struct perf_branch_entry);
	if (type & PERF_SAMPLE_REGS_INTR)
		size += PMUSKID_NR_REGS * sizeof(u64);
	return size;
}

static u64 *put_callchain(u64 *cursor, const struct pmuskid_sampler *sampler, struct pt_regs *regs)
{
	unsigned int capacity =
			     sampler->config.flags & PMUSKID_CONFIG_PAIR ? 1 : PMUSKID_MAX_FRAMES,
		     count;
	u64 *length = cursor++;

	if (regs && !user_mode(regs)) {
		*cursor++ = PERF_CONTEXT_KERNEL;
		if (sampler->see_kernel && capacity > 1) {
			count = pmuskid_unwind_kernel(regs, cursor, capacity);
		} else {
			*cursor = sampler->see_kernel ? instruction_pointer(regs) : 0;
			count = 1;
		}
		cursor += count;
		capacity -= count;
		regs = current->mm && !(current->flags & (PF_KTHREAD | PF_IO_WORKER)) ?
			       task_pt_regs(current) :
			       NULL;
		/*
		 * In the entry code the frame is still being built, and holds whatever the kernel
		 * last left there.
		 */
		if (regs &&
		    (!user_mode(regs) || pmuskid_is_kernel_address(instruction_pointer(regs))))
			regs = NULL;
	}
	if (regs && capacity) {
		*cursor++ = PERF_CONTEXT_USER;
		cursor += pmuskid_unwind_user(regs, cursor, capacity);
	}
	*length = cursor - length - 1;
	return cursor;
}

static u64 *put_raw(u64 *cursor, const struct pmuskid_sample_data *sample)
{
	u32 size = min_t(u32, sample->raw_size, PMUSKID_MAX_RAW);
	u32 words = DIV_ROUND_UP(sizeof(u32) + size, sizeof(u64));

	cursor[words - 1] = 0;
	*(u32 *)cursor = words * sizeof(u64) - sizeof(u32);
	if (size)
		memcpy((u32 *)cursor + 1, sample->raw, size);
	return cursor + words;
}

static u64 *put_branches(u64 *cursor, const struct pmuskid_sample_data *sample, bool see_kernel)
{
	unsigned int count = min_t(u32, sample->nr_branches, PMUSKID_MAX_BRANCHES), i;
	struct perf_branch_entry *out = (void *)(cursor + 1);

	*cursor = count;
	for (i = 0; i < count; i++) {
		struct perf_branch_entry branch = sample->branches[i];

		/* A system call or its return passes the user-only filter, with one end inside. */
		if (!see_kernel && pmuskid_is_kernel_address(branch.from))
			branch.from = 0;
		if (!see_kernel && pmuskid_is_kernel_address(branch.to))
			branch.to = 0;
		*out++ = branch;
	}
	return (u64 *)out;
}

static u64 *put_regs(u64 *cursor, const struct pmuskid_sample_data *sample, bool hidden)
{
	if (hidden || (!sample->regs && !sample->landing)) {
		*cursor++ = PERF_SAMPLE_REGS_ABI_NONE;
		return cursor;
	}
	*cursor++ = PERF_SAMPLE_REGS_ABI_64;
	if (sample->regs)
		memcpy(cursor, sample->regs, PMUSKID_NR_REGS * sizeof(u64));
	else
		pmuskid_regs_copy(cursor, sample->landing);
	return cursor + PMUSKID_NR_REGS;
}

static u64 *put_common_fields(u64 *cursor, const struct pmuskid_sampler *sampler, u64 ip, u64 time)
{
	struct pmuskid_sample_common *common = (void *)cursor;

	*common = (struct pmuskid_sample_common){ ip, current->tgid, current->pid, time };
	if (unlikely(sampler->pid_ns != &init_pid_ns)) {
		common->pid = task_tgid_nr_ns(current, sampler->pid_ns);
		common->tid = task_pid_nr_ns(current, sampler->pid_ns);
	}
	return (u64 *)(common + 1);
}

void pmuskid_sample_write(const struct pmuskid_source *source,
			  const struct pmuskid_sample_data *sample)
{
	struct pmuskid_sampler *sampler = source->sampler;
	u32 cpu = smp_processor_id(), extra = sample->extra;
	struct pmuskid_ring *ring = sampler->rings[cpu];
	u64 type = sampler->config.sample_type;
	u64 ip = sample->ip, address = sample->data_address, *cursor;
	struct perf_event_header *header;
	bool hidden = false;
	size_t size;

	if (!ring) {
		atomic64_inc(&sampler->dropped_without_ring);
		return;
	}
	if (!pmuskid_ring_reserve(ring))
		return;

	if (!sampler->see_kernel) {
		/* Registers that PEBS did not record are the landing's, so either can leak. */
		hidden = pmuskid_is_kernel_address(ip) ||
			 (sample->landing && !user_mode(sample->landing));
		extra |= hidden ? PMUSKID_EXTRA_HIDDEN : 0;
		ip = pmuskid_is_kernel_address(ip) ? 0 : ip;
		address = !ip || pmuskid_is_kernel_address(address) ? 0 : address;
	}

	header = pmuskid_ring_next(ring);
	cursor = (u64 *)(header + 1);
	if (type & PERF_SAMPLE_IDENTIFIER)
		*cursor++ = source->id;
	cursor = put_common_fields(cursor, sampler, ip, sample->time);
	if (type & PERF_SAMPLE_ADDR)
		*cursor++ = address;
	((u32 *)cursor)[0] = cpu;
	((u32 *)cursor++)[1] = extra;
	if (type & PERF_SAMPLE_PERIOD)
		*cursor++ = sample->period;
	if (type & PERF_SAMPLE_CALLCHAIN)
		cursor = put_callchain(cursor, sampler, sample->landing);
	if (type & PERF_SAMPLE_RAW)
		cursor = put_raw(cursor, sample);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		cursor = put_branches(cursor, sample, sampler->see_kernel);
	if (type & PERF_SAMPLE_WEIGHT)
		*cursor++ = sample->latency;
	if (type & PERF_SAMPLE_REGS_INTR)
		cursor = put_regs(cursor, sample, hidden);

	size = (void *)cursor - (void *)header;
	*header = (struct perf_event_header){ PERF_RECORD_SAMPLE, sample->misc, size };
	pmuskid_ring_commit(ring, size);
}
