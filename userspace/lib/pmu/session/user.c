// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/ioctl.h>

#include "base/log.h"
#include "base/sysfs.h"
#include "perf_events.h"
#include "period.h"
#include "pmu/perf_open.h"
#include "user.h"

/* Setting a period discards the elapsed part of the old one, so it is done this rarely. */
constexpr uint64_t SAMPLES_PER_CLOCK_PERIOD_CHANGE = 128;

static int open_events(struct pmuskid_session *session, uint64_t frequency)
{
	for (unsigned int i = 0; i < session->event.nr_encodings; i++) {
		struct perf_event_attr *attr = &session->encodings[i].attr;

		attr->read_format = PERF_READ_FORMAT;
		if (session->is_oneshot)
			attr->sample_type |= PERF_SAMPLE_READ;
		/* Perf would turn a clock's frequency into a fixed period. */
		if (session->has_random_period && session->event.cause != PMUSKID_CAUSE_CLOCK) {
			attr->freq = 1;
			attr->sample_freq = frequency;
		}
	}
	return perf_events_open(session);
}

static int set_frequency(struct pmuskid_session *session)
{
	for (unsigned int i = 0; i < session->event.nr_encodings; i++)
		session->encodings[i].attr.sample_freq = session->options.frequency;
	return perf_events_ioctl(session, PERF_EVENT_IOC_PERIOD, &session->options.frequency);
}

/*
 * Events on the calling thread that only its future children enable are a template for those. Perf
 * swaps the events of a parent and a child whose contexts are identical, which would let the
 * template run. An event that is not inherited prevents that.
 */
static int open_clone_barrier(struct pmuskid_session *session)
{
	struct perf_event_attr attr = session->encodings[0].attr;

	attr.inherit = attr.enable_on_exec = 0;
	attr.mmap = attr.mmap2 = attr.build_id = attr.comm = attr.comm_exec = attr.task = 0;
	session->clone_barrier_fd = perf_open(&attr, 0, -1, -1, session->event.name);
	return MIN(session->clone_barrier_fd, 0);
}

int user_session_open(struct pmuskid_session *session)
{
	int64_t max_frequency = read_number("/proc/sys/kernel/perf_event_max_sample_rate");
	struct pmuskid_session_options *options = &session->options;
	struct pmuskid_event *event = &session->event;
	bool is_template = options->on_exec && options->inherit && !options->pid;
	uint64_t initial_frequency;
	int err;

	if (session->has_random_period && max_frequency > 0 &&
	    options->frequency > (uint64_t)max_frequency) {
		log_info("sampling at %" PRId64 " Hz, which is kernel.perf_event_max_sample_rate",
			 max_frequency);
		options->frequency = max_frequency;
	}
	/* Intel's driver derives an event's initial period from the frequency at its creation. */
	initial_frequency =
		is_template && max_frequency > 0 ? (uint64_t)max_frequency : options->frequency;
	err = open_events(session, initial_frequency);
	if (err == -EPERM && !session->exceeds_memlock && !event->privilege_given &&
	    event->kernel && !options->cpu_wide) {
		session_exclude_kernel(session);
		err = open_events(session, initial_frequency);
	}
	/* Newer kernels also refuse such a caller the kernel part of a call chain. */
	if (err == -EPERM && !session->exceeds_memlock && !event->kernel) {
		for (unsigned int i = 0; i < event->nr_encodings; i++)
			session->encodings[i].attr.exclude_callchain_kernel = 1;
		err = open_events(session, initial_frequency);
	}
	if (err == -EOPNOTSUPP && !options->cpu_wide &&
	    event->encodings[0].precision == PMUSKID_PRECISION_IBS)
		return fail(err, IBS_PER_TASK_ERROR);
	if (err || !options->on_exec)
		return err;
	session->user_stats.state = PMUSKID_STATE_RUNNING;
	if (!is_template)
		return 0;
	err = session->encodings[0].attr.freq ? set_frequency(session) : 0;
	return err ? err : open_clone_barrier(session);
}

int user_session_get_stats(struct pmuskid_session *session, struct pmuskid_stats *stats)
{
	int err;

	*stats = session->user_stats;
	err = perf_events_add_totals(session, stats);
	/* A task's time on the CPUs that were not selected is not time spent multiplexed. */
	if (!session->all_cpus && !session->options.cpu_wide && !stats->reason)
		stats->time_enabled = stats->time_running;
	/* On older kernels no CPU's event has all the enabled time of several children. */
	stats->time_enabled = MAX(stats->time_enabled, stats->time_running);
	stats->produced = stats->delivered + stats->dropped;
	return err;
}

void user_session_randomize_clocks(struct pmuskid_session *session)
{
	gint32 spread = (gint32)(session->period / SPREAD_DIVISOR);

	for_each_element(struct session_counter, counter, session->counters) {
		uint64_t period = session->period + g_random_int_range(-spread, spread + 1);
		struct perf_reading reading;

		if (read(counter->fd, &reading, sizeof(reading)) <= 0 ||
		    reading.count - counter->count_at_period_change <
			    SAMPLES_PER_CLOCK_PERIOD_CHANGE * session->period)
			continue;
		counter->count_at_period_change = reading.count;
		ioctl(counter->fd, PERF_EVENT_IOC_PERIOD, &period);
	}
}

/* This runs for every sample of a recording, so it reads only the headers, which never wrap. */
struct record_counts user_session_count_records(const struct ring *ring, size_t size)
{
	uint64_t position = ring->control->data_tail, end = position + size;
	const size_t mask = ring->size - 1;
	struct record_counts counts = {};

	while (position < end) {
		const struct perf_event_header *header =
			(const void *)(ring->data + (position & mask));

		if (G_LIKELY(header->type == PERF_RECORD_SAMPLE))
			counts.samples++;
		else if (header->type == PERF_RECORD_THROTTLE)
			counts.throttles++;
		else
			counts.others++;
		position += header->size;
	}
	return counts;
}

void user_session_complete_sample(struct pmuskid_session *session, struct pmuskid_sample *sample)
{
	int fd = g_array_index(session->counters, struct session_counter, 0).fd;
	struct perf_reading reading = { .count = sample->count };

	if (session->is_next_sample_throttled)
		sample->flags |= PMUSKID_EXTRA_THROTTLED;
	session->is_next_sample_throttled = false;
	if (!session->is_oneshot)
		return;
	session->is_overflow_pending = false;
	if (session->event.encodings[0].precision == PMUSKID_PRECISION_IBS)
		return;
	/* Newer kernels update a PEBS event only after its sample, but they stop it there too. */
	if (reading.count < session->oneshot_period && read(fd, &reading, sizeof(reading)) <= 0)
		return;
	if (reading.count >= session->oneshot_period)
		sample->overshoot = (int64_t)(reading.count - session->oneshot_period);
}
