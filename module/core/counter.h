/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Perf counters. Only this header and counter.c use event->hw and the PMU driver's methods, for
 * which perf exports no interface that works in NMI context or with interrupts disabled.
 */
#ifndef PMUSKID_COUNTER_H
#define PMUSKID_COUNTER_H

#include <linux/perf_event.h>
#include <linux/pmuskid.h>

/* Drivers lengthen shorter periods: to 128 for instructions on Haswell and Broadwell, else to 32. */
#define PMUSKID_MIN_RELOAD(counts_branches) ((counts_branches) ? 32 : 128)

/* Set by the msr back end while it has exclusive use of the PMU. */
extern bool pmuskid_pmu_held_by_msr;

/* Checks the length, unused entries and precise levels of a uAPI array of counter encodings. */
int pmuskid_counters_validate(const struct pmuskid_counter *counters, unsigned int count);

/*
 * Creates an event for a CPU clock, IBS or a core PMU, completing @attr from @counter. The other
 * parameters are those of perf_event_create_kernel_counter(). Sleeps. Returns an ERR_PTR() on
 * failure, which may carry a reason.
 */
struct perf_event *pmuskid_counter_create(const struct pmuskid_counter *counter,
					  struct perf_event_attr *attr, int cpu,
					  struct task_struct *task, perf_overflow_handler_t handler,
					  void *context);

/*
 * Like pmuskid_counter_create(), but only for a non-precise event of a core PMU. It uses the first
 * of @count encodings that perf accepts: a hybrid CPU accepts only that of its own core type.
 */
struct perf_event *pmuskid_counter_create_core(const struct pmuskid_counter *counters,
					       unsigned int count, struct perf_event_attr *attr,
					       int cpu, struct task_struct *task,
					       perf_overflow_handler_t handler, void *context);

static inline bool pmuskid_counter_is_active(const struct perf_event *event)
{
	return READ_ONCE(event->state) == PERF_EVENT_STATE_ACTIVE;
}

/* Perf could not schedule this pinned event, and will not try until it is enabled again. */
static inline bool pmuskid_counter_is_evicted(const struct perf_event *event)
{
	return READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR;
}

static __always_inline bool pmuskid_counter_is_stopped(const struct perf_event *event)
{
	return READ_ONCE(event->hw.state) & PERF_HES_STOPPED;
}

static inline bool pmuskid_counter_is_throttled(const struct perf_event *event)
{
	return event->hw.interrupts == U64_MAX; /* perf's private MAX_INTERRUPTS */
}

/* Resets the interrupt count that perf throttles by. The caller must limit the rate itself. */
static inline void pmuskid_counter_reset_throttle(struct perf_event *event)
{
	event->hw.interrupts = 0;
}

static inline struct task_struct *pmuskid_counter_get_task(const struct perf_event *event)
{
	return event->hw.target;
}

/* The perf_event_attr.type that selects raw events of the PMU of @event. */
static inline u32 pmuskid_counter_get_pmu_type(const struct perf_event *event)
{
	return event->pmu->type;
}

/* Updates the count and the remaining period. @event must be active on this CPU. */
static inline void pmuskid_counter_update(struct perf_event *event)
{
	event->pmu->read(event);
}

/* The count at the last update. */
static __always_inline u64 pmuskid_counter_get_count(struct perf_event *event)
{
	return local64_read(&event->count);
}

/* Events from the last update to the next overflow; not positive while a reload is pending. */
static inline s64 pmuskid_counter_get_period_left(struct perf_event *event)
{
	return local64_read(&event->hw.period_left);
}

/* The period that the driver will load at its next reload. */
static inline u64 pmuskid_counter_get_next_period(const struct perf_event *event)
{
	return event->hw.sample_period;
}

/* In the overflow handler of a CPU clock: nanoseconds since its hrtimer expired. */
static inline s64 pmuskid_counter_get_timer_delay(struct perf_event *event)
{
	return -hrtimer_expires_remaining(&event->hw.hrtimer);
}

/*
 * Two u64 lvalues for the event's creator. Perf swaps inherited events between related tasks, so
 * per-event state must be stored in the event. Perf uses these fields only in frequency mode, and
 * zeroes them in an inherited copy.
 */
#define pmuskid_counter_overflow_count(event) ((event)->hw.freq_count_stamp)
#define pmuskid_counter_current_period(event) ((event)->hw.freq_time_stamp)

/* In the overflow handler: sets the period for the driver's next reload and all later ones. */
static inline void pmuskid_counter_set_next_period(struct perf_event *event, u64 period)
{
	event->hw.sample_period = period;
}

/*
 * In the overflow handler: replaces the period that the driver has just loaded. The event is only
 * marked as stopped, because before PerfMonV2 AMD's driver would stop it, but not start it again
 * within its handler. A throttled event is left for perf to stop.
 */
static inline void pmuskid_counter_reload_in_handler(struct perf_event *event, u64 period)
{
	if (pmuskid_counter_is_throttled(event))
		return;
	event->pmu->read(event);
	event->hw.state |= PERF_HES_STOPPED | PERF_HES_UPTODATE;
	local64_set(&event->hw.period_left, period);
	event->pmu->start(event, PERF_EF_RELOAD);
}

/* In the overflow handler: stops the counter until it is disabled and enabled again. */
static inline void pmuskid_counter_stop_in_handler(struct perf_event *event)
{
	event->pmu->stop(event, PERF_EF_UPDATE);
}

/*
 * With interrupts disabled and @event active on this CPU: overflows after @period more events, and
 * ends any throttling. Later periods are unchanged. perf_event_period() would sleep.
 */
static inline void pmuskid_counter_reload_local(struct perf_event *event, u64 period)
{
	struct pmu *pmu = event->pmu;

	/* Intel's driver writes the fixed counters' control register only as it enables the PMU. */
	pmu->pmu_disable(pmu);
	pmu->stop(event, PERF_EF_UPDATE);
	event->hw.interrupts = 0;
	local64_set(&event->hw.period_left, period);
	pmu->start(event, PERF_EF_RELOAD);
	pmu->pmu_enable(pmu);
}

/* In process context, with @event disabled: sets the periods that apply once it is enabled. */
static inline void pmuskid_counter_load_disabled(struct perf_event *event, u64 first_period,
						 u64 later_period)
{
	event->hw.sample_period = later_period;
	event->hw.last_period = first_period;
	local64_set(&event->hw.period_left, first_period);
}

/* With @event not scheduled: moves its next overflow, and keeps the period that it reports. */
static inline void pmuskid_counter_set_period_left(struct perf_event *event, u64 period_left)
{
	local64_set(&event->hw.period_left, period_left);
}

/*
 * With the context of the inherited @event locked: keeps perf from swapping that context with a
 * related task's, which it does only if both were cloned from the same generation of one parent.
 */
static inline void pmuskid_counter_prevent_swap(struct perf_event *event)
{
	event->ctx->parent_gen = ~event->id;
}

/* An event that is always stopped at count 0, which spares fast paths a NULL check. */
extern struct perf_event pmuskid_null_counter;

#ifdef CONFIG_X86_64
/*
 * Returns the current count of a core event that is active on this CPU, without updating the event.
 * Preemption must be disabled. *@width_mask has a bit set for each bit of the hardware counter;
 * passing it by address keeps it a memory operand, which saves instructions.
 * An interrupt that updates the event meanwhile makes the result wrong by up to that mask, so the
 * caller must detect interrupts, NMIs included, and retry.
 */
static __always_inline u64 pmuskid_counter_read_local(struct perf_event *event,
						      const u64 *width_mask)
{
	u64 low, high;

	if (unlikely(event->hw.state & PERF_HES_STOPPED))
		return local64_read(&event->count);
	asm volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(event->hw.event_base_rdpmc));
	/* In this order the arithmetic stays in RAX, which saves a move for each read. */
	low -= event->hw.prev_count.a.a.counter;
	OPTIMIZER_HIDE_VAR(low);
	return ((low + (high << 32)) & *width_mask) + event->count.a.a.counter;
}
#else
static __always_inline u64 pmuskid_counter_read_local(struct perf_event *event,
						      const u64 *width_mask)
{
	if (!pmuskid_counter_is_stopped(event))
		pmuskid_counter_update(event);
	return local64_read(&event->count);
}
#endif

/*
 * Like pmuskid_counter_read_local(), for a caller that has interrupts disabled but cannot detect
 * NMIs. AMD's NMI handler updates every active event, whichever one overflowed.
 */
static __always_inline u64 pmuskid_counter_read_nmi_safe(struct perf_event *event,
							 const u64 *width_mask)
{
	u64 base, count;

	do {
		base = local64_read(&event->hw.prev_count);
		barrier();
		count = pmuskid_counter_read_local(event, width_mask);
		barrier();
		/* Elsewhere the read goes through the driver, which is NMI-safe and moves the base. */
	} while (IS_ENABLED(CONFIG_X86_64) && base != local64_read(&event->hw.prev_count));
	return count;
}

#endif
