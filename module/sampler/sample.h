/* SPDX-License-Identifier: GPL-2.0-only */
/* Encoding of PERF_RECORD_SAMPLE. Every function is safe in NMI context. */
#ifndef PMUSKID_SAMPLE_H
#define PMUSKID_SAMPLE_H

#include <linux/pid_namespace.h>

#include "arch/unwind.h"
#include "sampler.h"

#define PMUSKID_MAX_FRAMES PERF_MAX_STACK_DEPTH
#define PMUSKID_MAX_BRANCHES 32
#define PMUSKID_MAX_RAW 124

/* The fields that every sample has, in their order in the record. */
struct pmuskid_sample_common {
	u64 ip;
	u32 pid;
	u32 tid;
	u64 time;
};

struct pmuskid_sample_data {
	struct pt_regs *landing; /* NULL for a PEBS record that was collected later */
	u64 ip;			 /* the record's if there is one, else the landing's */
	u16 misc;		 /* PERF_RECORD_MISC_* of @ip */
	u32 extra;		 /* PMUSKID_EXTRA_* */
	u64 time;
	u64 period;
	u64 data_address;
	u64 latency;
	/* The record's, in the order of PMUSKID_REGS_*; if NULL, the landing's are taken. */
	const u64 *regs;
	const void *raw;
	u32 raw_size;
	u32 nr_branches;
	const struct perf_branch_entry *branches;
};

static __always_inline bool pmuskid_is_kernel_address(u64 address)
{
	return (s64)address < 0;
}

static __always_inline u16 pmuskid_get_cpumode(bool kernel)
{
	return kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

static __always_inline u32 pmuskid_encode_overshoot(u64 overshoot)
{
	return overshoot < PMUSKID_EXTRA_OVERSHOOT ? overshoot + 1 : 0;
}

/* The sample types that pmuskid_sample_write_fast() can write. */
static inline bool pmuskid_sampler_has_fast_path(const struct pmuskid_sampler *sampler)
{
	return (sampler->config.sample_type & ~PERF_SAMPLE_PERIOD) == PMUSKID_SAMPLE_ALWAYS &&
	       sampler->see_kernel && sampler->pid_ns == &init_pid_ns;
}

struct pmuskid_fast_sample {
	struct perf_event_header header;
	struct pmuskid_sample_common common;
	u32 cpu;
	u32 extra;
	u64 period;
};

/*
 * Writes a sample without optional fields, inline because each instruction of a handler adds to the
 * cost of a sample. The ring must have space. Assumes a little-endian CPU. As a macro this evaluates
 * each argument just before its store, so that a handler needs no callee-saved register.
 */
#define pmuskid_sample_write_fast(ring, misc_, ip_, time_, cpu_, extra_, with_period, period_) \
	do {                                                                                   \
		struct pmuskid_fast_sample *sample_ = pmuskid_ring_next(ring);                 \
		u64 size_ = sizeof(*sample_) - ((with_period) ? 0 : sizeof(sample_->period));  \
		sample_->common.time = (time_);                                                \
		/* Single stores, which the compiler would spend instructions on merging. */   \
		WRITE_ONCE(sample_->common.pid, current->tgid);                                \
		WRITE_ONCE(sample_->common.tid, current->pid);                                 \
		WRITE_ONCE(*(u64 *)&sample_->header,                                           \
			   size_ << 48 | (u64)(misc_) << 32 | PERF_RECORD_SAMPLE);             \
		sample_->common.ip = (ip_);                                                    \
		WRITE_ONCE(sample_->cpu, cpu_);                                                \
		WRITE_ONCE(sample_->extra, extra_);                                            \
		if (with_period)                                                               \
			sample_->period = (period_);                                           \
		pmuskid_ring_commit(ring, size_);                                              \
	} while (0)

void pmuskid_sample_write(const struct pmuskid_source *source,
			  const struct pmuskid_sample_data *hit);
u32 pmuskid_sample_get_max_size(const struct pmuskid_config *config);

#endif
