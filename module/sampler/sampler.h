/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The state of a sampling session. Both back ends count through kernel perf events, of perf's own
 * PMUs or of one that msr registers. Perf's core therefore follows tasks across context switches,
 * migration, fork and exec, and removes the events at a set-uid exec.
 */
#ifndef PMUSKID_SAMPLER_H
#define PMUSKID_SAMPLER_H

#include "core/counter.h"
#include "core/cpu_lifecycle.h"
#include "core/ring.h"

struct pmuskid_sampler;

/* The overflow handler's context for one counter encoding. Inherited events share it. */
struct pmuskid_source {
	struct pmuskid_sampler *sampler;
	const struct pmuskid_counter *counter;
	u64 id;
};

/**
 * struct pmuskid_sampler_backend - the operations of a back end
 * @claim: validates the configuration and acquires resources, before any event exists
 * @release: undoes @claim, after the last event has been released
 * @create: completes @attr and creates an event. Returns NULL if the encoding of @source
 *	is not for the core type of @cpu
 * @count_overdue_periods: optional; whole periods since an overflow that has had no interrupt yet
 * @create_companion: optional; an enabled event to release together with @event, or NULL
 * @init_inherited: optional; in a new task, moves the first sample of @event to @distance events
 *	from now, with the weight @period
 * @cancel: optional; ends all use of the events outside their handlers, before they are released
 * @get_margin: optional; for struct pmuskid_stats
 */
struct pmuskid_sampler_backend {
	int (*claim)(struct pmuskid_sampler *sampler);
	void (*release)(struct pmuskid_sampler *sampler);
	struct perf_event *(*create)(struct pmuskid_source *source, struct perf_event_attr *attr,
				     int cpu, struct task_struct *task);
	u64 (*count_overdue_periods)(struct perf_event *event);
	struct perf_event *(*create_companion)(struct perf_event *event, struct task_struct *task);
	void (*init_inherited)(struct perf_event *event, u64 period, u64 distance);
	void (*cancel)(struct pmuskid_sampler *sampler);
	u64 (*get_margin)(const struct pmuskid_sampler *sampler);
};

struct pmuskid_sampler {
	struct pmuskid_session session;
	struct pmuskid_config config;
	u64 min_period;
	/* The minimum period, and in the upper half the number of values. NMIs read it atomically. */
	u64 period_range;
	const struct pmuskid_sampler_backend *backend;
	struct pmuskid_source sources[PMUSKID_MAX_COUNTERS];
	struct pmuskid_ring **rings;	   /* indexed by CPU; NULL for a CPU outside @cpus */
	struct pmuskid_sideband *sideband; /* NULL without PMUSKID_CONFIG_SIDEBAND */
	struct pid_namespace *pid_ns;
	bool see_kernel; /* the creator may see kernel addresses */
	bool precise;
	bool claimed;
	unsigned int __percpu *high_overshoot_count; /* used by the perf back end */
	struct pmuskid_exact *exact;		     /* NULL without config.exact_event */

	struct list_head events; /* written under both session.lock and @events_lock */
	struct mutex events_lock;
	struct delayed_work reschedule_work;
	struct pmuskid_stats released_totals; /* of the events that have been released */
	atomic64_t dropped_without_ring;
	atomic64_t lost;
	atomic64_t late;
	atomic64_t throttled;

	cpumask_var_t cpus;
	cpumask_var_t restarted_cpus; /* their events must be created again */
	struct pmuskid_cpu_client cpu_client;
	struct work_struct restart_work;
};

/*
 * A counter that includes kernel mode counts its own interrupt, and on a slow machine even perf's
 * throttling leaves no time between interrupts. The overshoot measures the interrupt's entry path.
 * The session is disarmed after PMUSKID_MAX_HIGH_OVERSHOOTS consecutive overshoots of at least
 * period >> PMUSKID_HIGH_OVERSHOOT_SHIFT, because entry, handler and return then use most of the period.
 */
#define PMUSKID_HIGH_OVERSHOOT_SHIFT 2
#define PMUSKID_MAX_HIGH_OVERSHOOTS 1000

/* Returns a random period. An LCG suffices: it only has to avoid aliasing with the workload. */
static __always_inline u64 pmuskid_draw_period(const struct pmuskid_sampler *sampler, u64 *seed)
{
	u64 range = READ_ONCE(sampler->period_range);

	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return lower_32_bits(range) + ((*seed >> 32) * upper_32_bits(range) >> 32);
}

#endif
