// SPDX-License-Identifier: LGPL-2.1-or-later
/* Draining a session's rings, and handling the other events on its descriptor. */
#include <sys/epoll.h>

#include "base/log.h"
#include "module.h"
#include "perf_events.h"
#include "retune.h"
#include "user.h"

/* Returns whether the module has disarmed the session. */
static bool handle_poll_events(struct pmuskid_session *session)
{
	struct epoll_event events[64];
	int count = epoll_wait(session->epoll_fd, events, G_N_ELEMENTS(events), 0);
	bool is_disarmed = false;

	for (int i = 0; i < count; i++) {
		int fd = events[i].data.fd;

		if (fd == session->retune_timer_fd) {
			retune_handle_timer(session);
		} else if (fd == session->uevent_fd) {
			if (perf_events_handle_hotplug(session))
				log_info("the recording will be incomplete: %s", pmuskid_error());
		} else if (fd == session->device) {
			is_disarmed = events[i].events & EPOLLERR;
		} else if (events[i].events & EPOLLHUP) {
			/* The event's task has exited, so the descriptor would stay ready. */
			epoll_ctl(session->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
		}
	}
	return is_disarmed;
}

/* Exactly one of the two callbacks is set. */
struct ring_reader {
	struct pmuskid_session *session;
	struct session_ring *ring;
	pmuskid_sample_fn on_sample;
	pmuskid_records_fn on_records;
	void *context;
};

static int decode_record(const struct perf_event_header *record, void *context)
{
	struct ring_reader *reader = context;
	struct pmuskid_session *session = reader->session;
	unsigned int encoding = reader->ring->encoding;
	struct pmuskid_sample sample;
	int err;

	/* Perf writes this record just before the sample that caused the throttling. */
	if (record->type == PERF_RECORD_THROTTLE)
		session->is_next_sample_throttled = true;
	if (record->type != PERF_RECORD_SAMPLE)
		return 0;
	err = pmuskid_sample_parse(&session->encodings[encoding].attr, record, &sample);
	if (err)
		return err;
	if (session->device < 0)
		user_session_complete_sample(session, &sample);
	return reader->on_sample(&sample, encoding, reader->context);
}

static int read_ring(struct ring_reader *reader)
{
	struct pmuskid_session *session = reader->session;
	struct ring *ring = &reader->ring->ring;
	struct record_counts counts = {};
	struct iovec iov[2];
	int iov_count = ring_peek(ring, iov), err = 0;
	size_t size = iov[0].iov_len + iov[1].iov_len;

	if (!iov_count)
		return 0;
	if (reader->on_sample && reader->ring->has_samples)
		err = ring_walk(iov, iov_count, decode_record, reader, &size);
	if (session->device < 0)
		counts = user_session_count_records(ring, size);
	session->is_draining_mixed_records = counts.others;
	if (reader->on_records)
		err = reader->on_records(iov, iov_count, reader->context);
	if (reader->on_records && err < 0)
		return err;
	session->user_stats.delivered += counts.samples;
	session->user_stats.throttled += counts.throttles;
	ring_consume(ring, size);
	return MIN(err, 0);
}

static int read_rings(struct ring_reader *reader)
{
	struct pmuskid_session *session = reader->session;
	bool is_disarmed = !session->is_oneshot && handle_poll_events(session);
	struct pmuskid_stats stats;
	int err = 0;

	/* Sideband records are read first, so that a truncated recording has its mappings. */
	if (session->has_module_sideband)
		err = module_session_drain_sideband(session, reader->on_records, reader->context);
	for (guint i = 0; i < session->rings->len && !err; i++) {
		reader->ring = &g_array_index(session->rings, struct session_ring, i);
		err = read_ring(reader);
	}
	if (err || !is_disarmed)
		return err;
	if (!module_session_get_stats(session, &stats))
		fail_reason(stats.reason, 0);
	return fail(-ECANCELED, "the module disarmed the session: %s", pmuskid_error());
}

int pmuskid_session_read(struct pmuskid_session *session, pmuskid_sample_fn on_sample,
			 void *context)
{
	return read_rings(&(struct ring_reader){
		.session = session, .on_sample = on_sample, .context = context });
}

int pmuskid_session_drain(struct pmuskid_session *session, pmuskid_records_fn on_records,
			  void *context)
{
	return read_rings(&(struct ring_reader){
		.session = session, .on_records = on_records, .context = context });
}
