// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sort.h>

#include "calibrate.h"
#include "period_control.h"

#define RATE_WINDOW_NS NSEC_PER_MSEC
#define MAX_RATE_WINDOWS 8
#define TRIAL_TICKS 32
/* A skid lengthens one interval and shortens the next, so it mostly cancels in a span of several. */
#define SPAN_INTERVALS 4
#define TRIAL_SPANS (TRIAL_TICKS - SPAN_INTERVALS)
#define TRIAL_MIN_PERIOD_NS (10 * NSEC_PER_USEC)
#define TRIAL_MAX_PERIOD_NS (50 * NSEC_PER_USEC)
#define TRIAL_MIN_EVENTS 2048 /* an overflow within the previous one's handler may be lost */
#define TRIAL_TIMEOUT_NS (10 * NSEC_PER_SEC)

/* Returns the count at *@time_ns, from the fastest of several reads. */
static u64 read_count_and_time(struct perf_event *event, u64 *time_ns)
{
	u64 count = 0, min_duration = U64_MAX;

	for (int i = 0; i < 8; i++) {
		u64 start, duration;

		local_irq_disable();
		start = ktime_get_mono_fast_ns();
		pmuskid_counter_update(event);
		duration = ktime_get_mono_fast_ns() - start;
		local_irq_enable();
		if (duration < min_duration) {
			min_duration = duration;
			count = pmuskid_counter_get_count(event);
			*time_ns = start + duration / 2;
		}
	}
	return count;
}

static u64 measure_window_rate(struct perf_event *event)
{
	u64 start_ns = 0, end_ns = 0, count = read_count_and_time(event, &start_ns);

	while (ktime_get_mono_fast_ns() - start_ns < RATE_WINDOW_NS)
		barrier();
	count = read_count_and_time(event, &end_ns) - count;
	return div64_u64(count << RATE_SHIFT, end_ns - start_ns);
}

/* Steal time or a rising frequency lowers a window's rate, so use the highest until two agree. */
static int measure_rate(struct cpu_tick *state)
{
	int err = tick_enable_counter(state, PMUSKID_MAX_PERIOD);

	if (err)
		return err;
	state->nominal_rate = 0;
	for (int i = 0; i < MAX_RATE_WINDOWS; i++) {
		u64 rate = measure_window_rate(state->event), max_rate = state->nominal_rate;

		if (abs((s64)(rate - max_rate)) < max_rate / 256) {
			state->nominal_rate = (rate + max_rate) / 2;
			break;
		}
		state->nominal_rate = max(rate, max_rate);
	}
	perf_event_disable(state->event);
	/* A lower rate means that the counter is dead, or that its event is not a clock. */
	return state->nominal_rate >= MAX_RATE_RATIO ? 0 : pmuskid_reason_to_error(EVENT);
}

/* The trial ticks go to a private ring, but take the same path as real ones and cost as much. */
static int measure_tick_spans(struct cpu_tick *state, u64 *spans)
{
	struct tick_session *tick = state->tick;
	/* At the requested period, an error in the rate cancels against the dead time. */
	u64 period_ns = clamp_t(u64, tick->period_ns, TRIAL_MIN_PERIOD_NS, TRIAL_MAX_PERIOD_NS);
	u32 wakeup = min(tick->config.wakeup, PMUSKID_MIN_RING / 2);
	const struct pmuskid_tick_record *records;
	struct pmuskid_ring *ring;
	u64 start_ns;
	int err;

	ring = pmuskid_ring_create(&tick->session, numa_node_id(), PMUSKID_MIN_RING, wakeup,
				   sizeof(*records));
	if (IS_ERR(ring))
		return PTR_ERR(ring);
	start_ns = ktime_get_mono_fast_ns();
	state->stalled_ns = 0;
	state->output_ring = ring;
	state->tick_limit = TRIAL_TICKS;
	state->period_events =
		max_t(u64, ns_to_events(period_ns, state->nominal_rate), TRIAL_MIN_EVENTS);
	err = tick_enable_counter(state, state->period_events);
	while (!err && READ_ONCE(state->status.ticks) < state->tick_limit) {
		if (ktime_get_mono_fast_ns() - start_ns > TRIAL_TIMEOUT_NS)
			err = -ETIME;
		WRITE_ONCE(state->stalled_ns, 0);
		tick_recover_lost_interrupt(state);
		cond_resched();
	}
	perf_event_disable(state->event);

	records = ring->data;
	for (int i = 0; i < TRIAL_SPANS; i++)
		spans[i] = records[i + SPAN_INTERVALS].time - records[i].time;
	pmuskid_ring_put(ring);
	state->status = (struct pmuskid_tick_status){};
	return err;
}

static int compare_u64(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

/* The dead time is the interval between ticks, minus the time that their events take. */
static int measure_dead_time(struct cpu_tick *state)
{
	u64 spans[TRIAL_SPANS];
	int err = measure_tick_spans(state, spans);
	s64 dead_time_ns;

	if (err)
		return err;
	sort(spans, TRIAL_SPANS, sizeof(*spans), compare_u64, NULL);
	dead_time_ns =
		DIV_ROUND_CLOSEST_ULL(spans[TRIAL_SPANS / 2], SPAN_INTERVALS) -
		DIV64_U64_ROUND_CLOSEST(state->loaded_events << RATE_SHIFT, state->nominal_rate);
	/* A value outside this range is due to a frequency change or to steal time. */
	state->dead_time_ns = clamp_t(s64, dead_time_ns, 0, TRIAL_MAX_PERIOD_NS);
	return 0;
}

int tick_calibrate(struct cpu_tick *state)
{
	u64 period_ns = state->tick->period_ns;
	int err = measure_rate(state);

	if (!err && !is_watchdog(state->tick))
		err = measure_dead_time(state);
	if (err)
		return err;
	/* The handler would take most of the CPU, or the counter is too slow for the period. */
	if (state->dead_time_ns > period_ns * 3 / 4 ||
	    ns_to_events(period_ns - state->dead_time_ns, state->nominal_rate) < MIN_PERIOD_EVENTS)
		return pmuskid_reason_to_error(PERIOD);
	state->calibrated = true;
	state->status.rate = ns_to_events(NSEC_PER_SEC, state->nominal_rate);
	state->status.blind = state->dead_time_ns;
	return 0;
}
