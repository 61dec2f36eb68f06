// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/ioctl.h>
#include <sys/timerfd.h>

#include "module.h"
#include "period.h"
#include "retune.h"
#include "user.h"

constexpr long INTERVAL_NS = 50000000;

int retune_start_timer(struct pmuskid_session *session)
{
	const struct itimerspec interval = { { 0, INTERVAL_NS }, { 0, INTERVAL_NS } };

	/* The module randomizes a clock by itself, and perf's frequency mode tunes a counter. */
	if ((session->device < 0) != (session->event.cause == PMUSKID_CAUSE_CLOCK))
		return 0;
	session->retune_timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (session->retune_timer_fd < 0 ||
	    timerfd_settime(session->retune_timer_fd, 0, &interval, NULL))
		return fail_errno("cannot start a timer");
	return session_poll_fd(session, session->retune_timer_fd);
}

/* The fraction of the sample data since the last call that the busiest CPU wrote. */
static double measure_busiest_cpu_share(struct pmuskid_session *session)
{
	uint64_t max_size = 0, total_size = 0;

	for_each_element(struct session_ring, ring, session->rings) {
		uint64_t head = ring->has_samples ? ring_get_head(&ring->ring) : 0;

		max_size = MAX(max_size, head - ring->head_at_retune);
		total_size += head - ring->head_at_retune;
		ring->head_at_retune = head;
	}
	return total_size ? (double)max_size / (double)total_size : 1;
}

/* The smallest overshoot among the first unread sample of each ring, or 0. */
static uint64_t peek_overshoot(const struct pmuskid_session *session)
{
	int64_t overshoot = INT64_MAX;

	for_each_element(struct session_ring, ring, session->rings) {
		struct pmuskid_sample sample;
		struct iovec iov[2];

		if (ring->has_samples && ring_peek(&ring->ring, iov) == 1 &&
		    !pmuskid_sample_parse(&session->encodings[ring->encoding].attr, iov[0].iov_base,
					  &sample) &&
		    sample.overshoot != PMUSKID_UNKNOWN)
			overshoot = MIN(overshoot, sample.overshoot);
	}
	return overshoot == INT64_MAX ? 0 : overshoot;
}

void retune_handle_timer(struct pmuskid_session *session)
{
	struct pmuskid_stats stats, *previous = &session->stats_at_retune;
	uint64_t expiration_count, period, time_ns;
	double event_count;

	if (read(session->retune_timer_fd, &expiration_count, sizeof(expiration_count)) < 0)
		return;
	if (session->device < 0) {
		user_session_randomize_clocks(session);
		return;
	}
	if (module_session_get_stats(session, &stats))
		return;
	time_ns = stats.time_running - previous->time_running;
	if (time_ns < INTERVAL_NS / 10)
		return;
	event_count = (double)(stats.count - previous->count);
	/* All CPUs share one period. Their mean rate would oversample a busy CPU among idle ones. */
	if (session->options.cpu_wide) {
		event_count *= measure_busiest_cpu_share(session);
		time_ns = MIN(time_ns, expiration_count * INTERVAL_NS);
	}
	period = period_retune(session, 1e9 * event_count / (double)time_ns,
			       peek_overshoot(session));
	if (!ioctl(session->device, PMUSKID_IOC_PERIOD, period))
		session->period = period;
	*previous = stats;
}
