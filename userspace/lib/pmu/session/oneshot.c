// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/ioctl.h>

#include "oneshot.h"
#include "perf_events.h"

int session_prepare_oneshot(struct pmuskid_session *session, uint64_t period,
			    struct oneshot_request *request)
{
	const struct session_ring *ring = &g_array_index(session->rings, struct session_ring, 0);
	int err;

	*request = (struct oneshot_request){ session->device, PMUSKID_IOC_ARM, period,
					     &ring->ring.control->data_head };
	if (session->device >= 0)
		return 0;

	/* The count starts from zero, so that the count in the sample gives the overshoot. */
	err = perf_events_ioctl(session, PERF_EVENT_IOC_DISABLE, NULL);
	if (!err)
		err = perf_events_ioctl(session, PERF_EVENT_IOC_RESET, NULL);
	if (!err)
		err = perf_events_ioctl(session, PERF_EVENT_IOC_PERIOD, &period);
	/* PERF_EVENT_IOC_REFRESH adds to the overflow limit, so an unused overflow is reused. */
	request->fd = g_array_index(session->counters, struct session_counter, 0).fd;
	request->command =
		session->is_overflow_pending ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_REFRESH;
	request->argument = !session->is_overflow_pending;
	session->is_overflow_pending = true;
	session->oneshot_period = period;
	return err;
}

int session_fail_oneshot(struct pmuskid_session *session, long err)
{
	errno = (int)-err;
	return fail_device(session->device, "cannot arm the counter");
}
