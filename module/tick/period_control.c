// SPDX-License-Identifier: GPL-2.0-only
/*
 * The driver subtracts each overshoot from the next period. Two errors remain: the dead time, which
 * is calibrated, and changes of the core's frequency, which discipline corrects.
 */
#include "period_control.h"

#define MAX_CATCH_UP_PERIODS 8

/* Interrupts at a longer period cannot occupy a whole CPU, so they are not the cause of a stall. */
#define STORM_MAX_PERIOD_NS NSEC_PER_MSEC
#define STORM_TIMEOUT_NS NSEC_PER_SEC

void tick_write_record(struct pmuskid_ring *ring, u64 now, u64 number)
{
	struct pmuskid_tick_record *record;

	if (!pmuskid_ring_reserve(ring))
		return;
	record = pmuskid_ring_next(ring);
	record->header = (struct perf_event_header){ PMUSKID_RECORD_TICK, 0, sizeof(*record) };
	record->time = now;
	record->number = number;
	pmuskid_ring_commit(ring, sizeof(*record));
}

/* The driver has reloaded before calling the handler, so its next reload is one period too late. */
static void reload_counter(struct cpu_tick *state, u64 events)
{
	state->loaded_events = max_t(u64, events, MIN_PERIOD_EVENTS);
	pmuskid_counter_reload_in_handler(state->event, state->loaded_events);
}

/* A change of over 1/8 is a frequency step and is adopted at once. Smaller ones are averaged. */
static void update_rate_estimate(struct cpu_tick *state, u64 interval_ns)
{
	s64 counting_ns = interval_ns - state->dead_time_ns, error;
	u64 rate;

	if (counting_ns <= 0)
		return;
	rate = div64_u64(state->loaded_events << RATE_SHIFT, counting_ns);
	rate = clamp(rate, state->nominal_rate / MAX_RATE_RATIO,
		     state->nominal_rate * MAX_RATE_RATIO);
	error = rate - state->estimated_rate;
	state->estimated_rate += abs(error) > state->estimated_rate / 8 ? error : error / 8;
}

/* Loads the events until the next multiple of the period. False if @now is too early for a tick. */
static bool load_disciplined_period(struct cpu_tick *state, u64 now)
{
	s64 period = state->tick->period_ns, lateness = now - state->next_tick_ns;
	s64 delay = -lateness;
	bool is_tick = lateness > -period / 4;

	update_rate_estimate(state, now - state->last_interrupt_ns);
	if (is_tick) {
		u64 skipped =
			lateness > MAX_CATCH_UP_PERIODS * period ? div64_u64(lateness, period) : 0;

		state->status.skipped += skipped;
		state->next_tick_ns += (skipped + 1) * period;
		delay = max_t(s64, state->next_tick_ns - now, period / 2);
	}
	/* The minimum leaves the CPU time for other work, however long the handler takes. */
	delay = max(delay - state->dead_time_ns, period / 8);
	reload_counter(state, ns_to_events(delay, state->estimated_rate));
	return is_tick;
}

/* Returns whether this interrupt is a tick. */
static bool set_next_period(struct cpu_tick *state, u64 now)
{
	if (!(state->tick->config.flags & PMUSKID_TICK_DISCIPLINE)) {
		/* Dropping the fraction of an event from each period would accumulate as drift. */
		u32 fraction = (state->accumulated_fraction & RATE_MASK) + state->period_fraction;

		state->accumulated_fraction = fraction;
		pmuskid_counter_set_next_period(state->event,
						state->period_events + (fraction >> RATE_SHIFT));
		return true;
	}
	if (state->calibrated)
		return load_disciplined_period(state, now);
	reload_counter(state, state->period_events);
	return true;
}

/* For short periods this replaces perf's throttling, which would pause the ticks. */
static void check_for_storm(struct cpu_tick *state, struct pt_regs *regs)
{
	struct tick_session *tick = state->tick;
	bool can_storm = tick->period_ns < STORM_MAX_PERIOD_NS && !is_watchdog(tick);

	if (pmuskid_counter_is_throttled(state->event))
		pmuskid_session_notify_throttled(&tick->session);
	else if (can_storm)
		pmuskid_counter_reset_throttle(state->event);
	if (user_mode(regs) && instruction_pointer(regs) != state->last_user_ip) {
		state->last_user_ip = instruction_pointer(regs);
		state->stalled_ns = 0;
	}
	state->stalled_ns += tick->period_ns;
	if (can_storm && state->stalled_ns > STORM_TIMEOUT_NS)
		pmuskid_session_abort(&tick->session, PMUSKID_REASON_NMI_STORM);
}

void tick_handle_overflow(struct perf_event *event, struct perf_sample_data *data,
			  struct pt_regs *regs)
{
	struct cpu_tick *state = event->overflow_handler_context;
	u64 now = ktime_get_mono_fast_ns();

	check_for_storm(state, regs);
	/* In a storm, the work that disarms the session cannot run until the counter stops. */
	if (state->status.ticks == state->tick_limit ||
	    pmuskid_session_is_aborted(&state->tick->session))
		return pmuskid_counter_stop_in_handler(event);

	state->status.interrupts++;
	state->status.count = state->count_offset + pmuskid_counter_get_count(event);
	if (is_watchdog(state->tick))
		watchdog_sample(&state->watchdog, regs, now, now - state->last_interrupt_ns);
	else if (set_next_period(state, now))
		tick_write_record(state->output_ring, now, state->status.ticks++);
	state->last_interrupt_ns = now;
}

int tick_enable_counter(struct cpu_tick *state, u64 events)
{
	state->loaded_events = max_t(u64, events, MIN_PERIOD_EVENTS);
	pmuskid_counter_load_disabled(state->event, state->loaded_events, state->loaded_events);
	perf_event_enable(state->event);
	return pmuskid_counter_is_active(state->event) ? 0 : pmuskid_reason_to_error(UNSCHEDULED);
}

void tick_recover_lost_interrupt(struct cpu_tick *state)
{
	struct perf_event *event = state->event;
	u64 enabled, running;

	/* This updates the remaining period. */
	perf_event_read_value(event, &enabled, &running);
	if (pmuskid_counter_get_period_left(event) > -(s64)state->period_events ||
	    pmuskid_counter_is_stopped(event))
		return;
	perf_event_disable(event);
	state->status.lost++;
	perf_event_enable(event);
}
