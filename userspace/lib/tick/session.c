// SPDX-License-Identifier: LGPL-2.1-or-later
#include <poll.h>
#include <sys/ioctl.h>

#include "base/cancel.h"
#include "base/fd.h"
#include "pmu/backend.h"
#include "session.h"

/* Bounds the delay with which a cancellation or the exit of a command is noticed. */
#define MAX_POLL_TIMEOUT_MS 100

/* Sets the error message from errno, after PMUSKID_IOC_TICK has failed. */
static int fail_session_open(const struct pmuskid_tick *tick, bool is_watchdog)
{
	const char *name = tick->event.name;
	struct pmuskid_caps caps = {};

	ioctl(tick->fd, PMUSKID_IOC_CAPS, &caps);
	if (caps.refusal == PMUSKID_REASON_PERIOD)
		return fail(
			-EOPNOTSUPP,
			"the interrupt handler would take most of the period, or %s counts too slowly for it; use a longer period",
			name);
	if (caps.refusal == PMUSKID_REASON_EVENT)
		return fail(-EOPNOTSUPP, "this CPU cannot count %s; try another cycles event",
			    name);
	if (errno == ETIME)
		return fail(-EOPNOTSUPP, "the counter of %s counts, but its interrupts timed out",
			    name);
	if (errno == ENXIO)
		return fail(-ENODEV, "the requested CPU is offline");
	if (errno == EOPNOTSUPP && !caps.refusal && is_watchdog)
		return fail(
			-EOPNOTSUPP,
			"the watchdog requires NMI delivery of counter overflows, which is supported only on x86-64");
	return fail_device(tick->fd, "cannot start the counter");
}

static int map_ring(struct pmuskid_tick *tick, unsigned long ring_id, size_t size)
{
	AUTO_CLOSE int fd = ioctl(tick->fd, PMUSKID_IOC_TICK_RING, ring_id);
	struct ring ring;
	int err;

	/* A CPU that is not present has no ring. */
	if (fd < 0)
		return errno == ENXIO ? 0 : fail_device(tick->fd, "cannot get a ring");
	err = ring_map(&ring, fd, size);
	if (!err)
		g_array_append_val(tick->rings, ring);
	return err;
}

/* A watchdog defaults to reference cycles, whose rate does not follow the core's frequency. */
static int select_event(const struct pmuskid_event *event, bool is_watchdog,
			struct pmuskid_event *selected)
{
	if (!event && is_watchdog && !pmuskid_event_parse("ref-cycles", selected))
		return 0;
	if (!event)
		return pmuskid_event_parse("cycles", selected);
	if (event->cause != PMUSKID_CAUSE_CYCLES || !event->user || !event->kernel ||
	    event->encodings[0].precision)
		return fail(
			-EINVAL,
			"%s does not count time; use cycles, ref-cycles or bus-cycles, without modifiers",
			event->name);
	*selected = *event;
	return 0;
}

int tick_session_open(struct pmuskid_tick_config *config, const struct pmuskid_event *event,
		      const cpu_set_t *cpus, struct pmuskid_tick **result)
{
	g_autoptr(pmuskid_tick) tick = g_new0(struct pmuskid_tick, 1);
	bool is_watchdog = config->flags & PMUSKID_TICK_WATCHDOG;
	int err = select_event(event, is_watchdog, &tick->event);

	tick->rings = g_array_new(FALSE, FALSE, sizeof(struct ring));
	tick->fd = err ?: device_open(&(struct pmuskid_caps){});
	if (tick->fd < 0)
		return tick->fd;
	config->nr_counters = tick->event.nr_encodings;
	for (unsigned int i = 0; i < config->nr_counters; i++)
		config->counters[i] = tick->event.encodings[i].perf;
	config->cpus = (uintptr_t)cpus;
	config->cpus_size = sizeof(*cpus);
	if (ioctl(tick->fd, PMUSKID_IOC_TICK, config))
		return fail_session_open(tick, is_watchdog);
	for (int cpu = 0; cpu < CPU_SETSIZE && !err; cpu++) {
		if (!CPU_ISSET(cpu, cpus))
			continue;
		if (!tick->rings->len)
			tick->first_cpu = cpu;
		err = map_ring(tick, cpu, config->ring_size);
	}
	if (!err && config->flags & PMUSKID_TICK_HRTIMER)
		err = map_ring(tick, PMUSKID_RING_HRTIMER, config->ring_size);
	if (!err)
		*result = g_steal_pointer(&tick);
	return err;
}

void pmuskid_tick_close(struct pmuskid_tick *tick)
{
	if (!tick)
		return;
	close_if_valid(&tick->fd);
	if (__atomic_exchange_n(&tick->spinning, false, __ATOMIC_RELAXED))
		pthread_join(tick->spin_thread, NULL);
	for (guint i = 0; i < tick->rings->len; i++)
		ring_unmap(&g_array_index(tick->rings, struct ring, i));
	g_array_unref(tick->rings);
	g_free(tick);
}

int pmuskid_tick_fd(const struct pmuskid_tick *tick)
{
	return tick->fd;
}

bool tick_session_read_record(struct pmuskid_tick *tick, unsigned int ring_index, void *record,
			      size_t size)
{
	struct ring *ring = &g_array_index(tick->rings, struct ring, ring_index);
	struct iovec iov[2];
	size_t head_size;

	if (!ring_peek(ring, iov))
		return false;
	head_size = MIN(size, iov[0].iov_len);
	memcpy(mempcpy(record, iov[0].iov_base, head_size), iov[1].iov_base, size - head_size);
	ring_consume(ring, ((const struct perf_event_header *)record)->size);
	return true;
}

int tick_session_poll(struct pmuskid_tick *tick, int timeout_ms)
{
	struct pollfd request = { .fd = tick->fd, .events = POLLIN };
	struct pmuskid_stats stats;

	if (poll(&request, 1, timeout_ms) < 0)
		return errno == EINTR ? 0 : fail_errno("cannot wait for the counter");
	if (request.revents != POLLERR || ioctl(tick->fd, PMUSKID_IOC_STATS, &stats))
		return 0;
	fail_reason(stats.reason, 0);
	return fail(-ECANCELED, "the module has stopped the counter: %s", pmuskid_error());
}

int get_poll_timeout_ms(int64_t start_us, uint64_t duration_ns)
{
	int64_t remaining_us = (int64_t)(duration_ns / 1000) - (g_get_monotonic_time() - start_us);

	return is_cancelled() ? 0 : (int)CLAMP((remaining_us + 999) / 1000, 0, MAX_POLL_TIMEOUT_MS);
}
