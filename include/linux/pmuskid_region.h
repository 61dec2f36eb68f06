/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Time kernel code net of interrupts, without disabling them.
 *
 *	struct pmuskid_span span;
 *
 *	pmuskid_region_begin(region, &span);
 *	compute();
 *	pmuskid_region_end(&span);
 *	use(span.timing.net[PMUSKID_NS]);
 *
 * "pmuskid time --regions" shows every region's statistics while it runs.
 */
#ifndef _LINUX_PMUSKID_REGION_H
#define _LINUX_PMUSKID_REGION_H

#include <linux/pmuskid_time.h>
#include <linux/types.h>

struct pmuskid_region;
struct task_struct;

/**
 * struct pmuskid_span - one call of a region. It needs no initialisation
 * @timing: the result, once it has ended
 */
struct pmuskid_span {
	/* private: */
	struct pmuskid_region *region;
	struct pmuskid_span *outer;
	u32 hits;
	u64 start[PMUSKID_UNITS];
	struct hlist_node node;
	struct task_struct *task;
	u64 switch_ticks;
	enum pmuskid_class off_cpu_class;
	/* public: */
	struct pmuskid_timing timing;
};

/**
 * pmuskid_region_create() - create a named region
 * @name: shorter than PMUSKID_REGION_NAME
 * @event: what to count as PMUSKID_EVENT, by perf's type and config; or NULL
 *
 * Context: sleeps, for some milliseconds if it has to calibrate. Not from a CPU hotplug callback.
 * Return: the region, which counts cycles and instructions if the machine can; or an ERR_PTR():
 * -EOPNOTSUPP if no counter takes @event, -EBUSY if another event has been chosen or no counter is
 * free for it, -EINVAL, -ENOMEM.
 */
struct pmuskid_region *pmuskid_region_create(const char *name, const struct pmuskid_counter *event);

/* Sleeps. Every span of @region must have ended. Accepts NULL and ERR_PTR(). */
void pmuskid_region_destroy(struct pmuskid_region *region);

/*
 * Callable in any context but NMI, on any number of CPUs at once. The timed code may sleep and
 * migrate if its context allows. Spans nest. Each must end, innermost first, in the task or handler
 * that began it, because interrupts write to it until then.
 */
void pmuskid_region_begin(struct pmuskid_region *region, struct pmuskid_span *span);
void pmuskid_region_end(struct pmuskid_span *span);

/* Sums the statistics of all CPUs into @stats, which is too large for the stack. Sleeps. */
int pmuskid_region_read(struct pmuskid_region *region, struct pmuskid_region_stats *stats);

#endif
