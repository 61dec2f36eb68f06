/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A perf counter of the calling thread, which is read without a system call. */
#ifndef PMUSKID_REGION_THREAD_COUNTER_H
#define PMUSKID_REGION_THREAD_COUNTER_H

#include <pmuskid/region.h>

#include "step/counters.h"

struct thread_counter {
	struct counter_group group; /* empty if the counter is closed */
	struct perf_event_mmap_page *pages[PMUSKID_MAX_COUNTERS];
};

/* @counter must be zeroed. Logs a notice if the kernel forbids direct reads and @warn is set. */
[[nodiscard]] int thread_counter_open(struct thread_counter *counter,
				      const struct pmuskid_event *event, bool warn);
void thread_counter_close(struct thread_counter *counter);

#ifdef __x86_64__
#define order_counter_reads() ({ __asm__ __volatile__("lfence" ::: "memory"); })
#define read_clock_ticks() __builtin_ia32_rdtsc()
#define read_pmc(index) __builtin_ia32_rdpmc((int)(index))
#else
#include <arm_acle.h>

#define order_counter_reads() ({ __asm__ __volatile__("isb" ::: "memory"); })
#define read_clock_ticks() __arm_rsr64("cntvct_el0")

#define CYCLE_COUNTER 31
#define INSTRUCTION_COUNTER 32

static __always_inline uint64_t read_pmc(uint64_t index)
{
	if (index == CYCLE_COUNTER)
		return __arm_rsr64("pmccntr_el0");
	if (index == INSTRUCTION_COUNTER)
		return __arm_rsr64("s3_3_c9_c4_0");
	__asm__ __volatile__("msr pmselr_el0, %0; isb" : : "r"(index));
	return __arm_rsr64("pmxevcntr_el0");
}
#endif

/* Sets *@count to the event's count. Returns false unless it has a counter that can be read here. */
static __always_inline bool read_event_page(const volatile struct perf_event_mmap_page *page,
					    uint64_t *count)
{
	uint32_t index = page->index; /* 0 for another core type's event */
	unsigned int unused_bits = 64 - page->pmc_width;
	int64_t value =
		G_LIKELY(index) ? (int64_t)(read_pmc(index - 1) << unused_bits) >> unused_bits : 0;

	*count = page->offset + value;
	return index;
}

/* The slow path of thread_counter_read(): for several core types, or by system call. */
bool thread_counter_read_all(const struct thread_counter *counter, uint64_t *count);

/*
 * Returns false if @counter is closed or evicted. Perf changes its pages only while this thread is
 * interrupted or switched out, after which the caller must retry.
 */
static __always_inline bool thread_counter_read(const struct thread_counter *counter,
						uint64_t *count)
{
	if (G_LIKELY(counter->group.fd_count == 1 && read_event_page(counter->pages[0], count)))
		return true;
	*count = 0;
	return counter->group.fd_count && thread_counter_read_all(counter, count);
}

#endif
