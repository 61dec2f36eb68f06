/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of a tick session: counters that overflow periodically, as a timer or a watchdog. */
#ifndef PMUSKID_TICK_STATE_H
#define PMUSKID_TICK_STATE_H

#include "core/counter.h"
#include "core/cpu_lifecycle.h"
#include "watchdog.h"

/* Rates are in events per nanosecond, in fixed point. */
#define RATE_SHIFT 24
#define RATE_MASK ((1 << RATE_SHIFT) - 1)

#define MIN_PERIOD_EVENTS 32 /* the shortest period that every driver loads */
#define MAX_RATE_RATIO 16    /* no core clock changes by more; halting only appears to */

/* While @event is enabled, only its overflow handler changes the period and the tick counts. */
struct cpu_tick {
	struct tick_session *tick;
	int cpu;
	struct perf_event *event;
	struct pmuskid_ring *ring;
	struct pmuskid_tick_status status;

	bool calibrated;
	u64 nominal_rate;
	s64 dead_time_ns; /* of each period, in which the driver has stopped the counter */
	struct pmuskid_ring *output_ring; /* @ring, except during calibration */
	u64 tick_limit;			  /* the counter stops after this many ticks */
	u64 last_interrupt_ns;

	/* Free-running: the period in events, and its fixed-point fraction */
	u64 period_events;
	u32 period_fraction;
	u32 accumulated_fraction;

	/* Disciplined */
	u64 estimated_rate;
	u64 loaded_events;
	u64 next_tick_ns;

	/*
	 * The CPU makes progress if @heartbeat runs or the user IP changes; a real-time thread can
	 * starve every worker. @stalled_ns sums the periods since then, so it excludes steal time.
	 */
	struct delayed_work heartbeat;
	u64 last_heartbeat_ns;
	unsigned long last_user_ip;
	u64 stalled_ns;

	u64 start_ns;
	u64 idle_at_start_ns;
	u64 count_offset; /* the count of released events, minus that of the calibration */
	struct watchdog watchdog;
};

struct tick_session {
	struct pmuskid_session session;
	struct pmuskid_tick_config config;
	u64 period_ns; /* between interrupts */
	struct pid_namespace *pid_ns;
	struct xarray cpu_ticks; /* of the requested CPUs */
	struct pmuskid_cpu_client cpu_client;

	struct hrtimer hrtimer;
	struct pmuskid_ring *hrtimer_ring;
	u64 hrtimer_tick_count;
};

static inline bool is_watchdog(const struct tick_session *tick)
{
	return tick->config.flags & PMUSKID_TICK_WATCHDOG;
}

static inline u64 ns_to_events(u64 ns, u64 rate)
{
	return mul_u64_u64_shr(ns, rate, RATE_SHIFT);
}

#endif
