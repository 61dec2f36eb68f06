// SPDX-License-Identifier: LGPL-2.1-or-later
/* The jitter and drift of a counter's ticks, beside an hrtimer's. */
#include <math.h>
#include <sys/ioctl.h>

#include "base/cancel.h"
#include "base/log.h"
#include "base/sysfs.h"
#include "pmu/backend.h"
#include "timer.h"

struct jitter_state {
	struct pmuskid_pace *stats;
	struct pmuskid_tick_record first;
	uint64_t last_time_ns;
};

static void add_tick(struct jitter_state *state, const struct pmuskid_tick_record *record,
		     int64_t period_ns)
{
	struct pmuskid_pace *stats = state->stats;
	int64_t expected_ns, error_ns;

	stats->dropped += record->number - stats->ticks;
	if (!stats->ticks)
		state->first = *record;
	else if (record->number == stats->ticks)
		pmuskid_dist_add(stats->jitter,
				 (int64_t)(record->time - state->last_time_ns) - period_ns, 1);
	state->last_time_ns = record->time;
	stats->ticks = record->number + 1;

	expected_ns = (int64_t)(record->number - state->first.number) * period_ns;
	error_ns = (int64_t)(record->time - state->first.time) - expected_ns;
	if (!expected_ns)
		return;
	stats->drift = (double)error_ns / (double)expected_ns;
	if (stats->worst_error_ns == PMUSKID_UNKNOWN ||
	    llabs(error_ns) > llabs(stats->worst_error_ns))
		stats->worst_error_ns = error_ns;
}

/* Ticks may arrive almost as fast as they are read, so this reads only those already there. */
static void add_ring_ticks(struct jitter_state *state, struct pmuskid_tick *tick,
			   unsigned int ring_index, int64_t period_ns)
{
	const struct ring *ring = &g_array_index(tick->rings, struct ring, ring_index);
	struct pmuskid_tick_record record;
	size_t limit = (ring_get_head(ring) - ring->control->data_tail) / sizeof(record);

	while (limit-- && tick_session_read_record(tick, ring_index, &record, sizeof(record)))
		add_tick(state, &record, period_ns);
}

/* A CPU that idles by polling keeps counting, so the uncounted time must match the idle time. */
static bool was_stopped_by_halt(const struct pmuskid_tick_status *status)
{
	double counted_ns = 1e9 * (double)status->count / (double)status->rate +
			    (double)(status->interrupts * status->blind);

	return status->idle != UINT64_MAX && status->idle > status->elapsed / 100 &&
	       (double)status->elapsed - counted_ns > (double)status->idle / 2;
}

static unsigned int find_cpu_encoding(const struct pmuskid_event *event, int cpu)
{
	for (unsigned int i = 0; i < event->nr_encodings; i++) {
		cpu_set_t cpus;

		if (!parse_cpu_list(event->encodings[i].cpus, &cpus) && CPU_ISSET(cpu, &cpus))
			return i;
	}
	return 0;
}

int pmuskid_tick_measure(const struct pmuskid_tick_options *options, uint64_t duration_ns,
			 struct pmuskid_tick_result *result)
{
	CANCEL_SCOPE;
	struct jitter_state states[] = { { .stats = &result->counter },
					 { .stats = &result->hrtimer } };
	g_autoptr(pmuskid_tick) tick = NULL;
	int err, timeout_ms = 1;
	int64_t start_us;

	*result = (struct pmuskid_tick_result){ .period_ns = options->period_ns,
						.discipline = options->discipline };
	if (duration_ns / 3 < options->period_ns)
		return fail(-EINVAL, "the duration must be at least three periods");
	err = tick_timer_open(options, true, &tick);
	if (err)
		return err;
	start_us = g_get_monotonic_time();
	result->event = tick->event;
	result->encoding = find_cpu_encoding(&tick->event, tick->first_cpu);
	result->status.cpu = tick->first_cpu;
	for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
		*states[i].stats = (struct pmuskid_pace){ .jitter = pmuskid_dist_new("ns"),
							  .drift = NAN,
							  .worst_error_ns = PMUSKID_UNKNOWN };

	while (!err && timeout_ms) {
		timeout_ms = get_poll_timeout_ms(start_us, duration_ns);
		err = tick_session_poll(tick, timeout_ms);
		if (!err && ioctl(tick->fd, PMUSKID_IOC_TICK_STATUS, &result->status))
			err = fail_device(tick->fd, "cannot read the counter's status");
		for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
			add_ring_ticks(&states[i], tick, i, (int64_t)options->period_ns);
		report_progress("milliseconds", (g_get_monotonic_time() - start_us) / 1000,
				duration_ns / 1000000);
	}
	report_progress(NULL, 0, 0);
	result->halted = was_stopped_by_halt(&result->status);
	if (err)
		pmuskid_tick_result_clear(result);
	return err;
}

void pmuskid_tick_result_clear(struct pmuskid_tick_result *result)
{
	g_clear_pointer(&result->counter.jitter, pmuskid_dist_free);
	g_clear_pointer(&result->hrtimer.jitter, pmuskid_dist_free);
}
