// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/ioctl.h>

#include "base/fd.h"
#include "pmu/backend.h"
#include "session.h"

static int check_event(const struct pmuskid_meter_options *options)
{
	const struct pmuskid_event *event = options->event;

	if (!event)
		return 0;
	if (options->clock_only)
		return fail(-EINVAL,
			    "an event needs a counter, so it excludes timing by the clock alone");
	if (!event->user || !event->kernel || event->encodings[0].precision)
		return fail(
			-EINVAL,
			"%s: regions count user and kernel mode, and take no samples; drop the modifiers",
			event->name);
	if (event->encodings[0].perf.type == PERF_TYPE_SOFTWARE)
		return fail(-EINVAL, "%s is a software event; only hardware counters can be timed",
			    event->name);
	return 0;
}

/* Sets the error message from errno, after PMUSKID_IOC_METER has failed. */
static int fail_session_open(int fd, const struct pmuskid_meter_config *config)
{
	struct pmuskid_caps caps = {};

	ioctl(fd, PMUSKID_IOC_CAPS, &caps);
	if (errno == EBUSY && !caps.refusal && config->nr_counters)
		return fail(
			-EBUSY,
			"another region counts a different event, and the module supports one at a time; use that event or none");
	if (errno == EOPNOTSUPP && !caps.refusal)
		return fail(-EOPNOTSUPP,
			    "timing requires a kernel with tracepoints, and a known TSC rate");
	return fail_device(fd, "cannot start interrupt accounting");
}

int time_session_open(const struct pmuskid_meter_options *options, enum pmuskid_follow scope,
		      pid_t pid)
{
	AUTO_CLOSE int fd = -1;
	struct pmuskid_meter_config config = {
		.follow = scope,
		.flags = options->clock_only ? 0 : PMUSKID_METER_COUNTERS,
		.pid = pid,
		.nr_counters = options->event ? options->event->nr_encodings : 0,
	};
	struct pmuskid_caps caps;
	int err = check_event(options);

	if (err)
		return err;
	for (unsigned int i = 0; i < config.nr_counters; i++)
		config.counters[i] = options->event->encodings[i].perf;
	fd = device_open(&caps);
	if (fd < 0)
		return fail(fd, "interrupt accounting requires the module: %s", pmuskid_error());

	err = ioctl(fd, PMUSKID_IOC_METER, &config);
	if (err && errno == EPERM && !options->event) {
		config.flags = 0;
		err = ioctl(fd, PMUSKID_IOC_METER, &config);
	}
	return err ? fail_session_open(fd, &config) : g_steal_fd(&fd);
}

int time_session_set_overheads(int fd, const struct pmuskid_tolls *overheads)
{
	if (ioctl(fd, PMUSKID_IOC_METER_SET_TOLLS, overheads))
		return fail_device(fd, "cannot pass the calibration to the module");
	return 0;
}

int time_session_read_totals(int fd, struct pmuskid_totals *totals)
{
	if (ioctl(fd, PMUSKID_IOC_METER_TOTALS, totals))
		return fail_device(fd, "cannot read the interrupt totals");
	return 0;
}
