// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/ioctl.h>

#include "pmu/backend.h"
#include "stop_module.h"

static int attach_session(struct pmuskid_stopper *stopper)
{
	const struct pmuskid_event *event = &stopper->setup.event;
	struct pmuskid_stop_config config = {
		.pid = stopper->tid,
		.flags = (stopper->counts_branches ? PMUSKID_STOP_BRANCHES : 0) |
			 (stopper->setup.single_step ? PMUSKID_STEP_SINGLY : 0),
		.nr_counters = event->nr_encodings,
	};
	struct pmuskid_caps caps;
	int fd = device_open(&caps);

	if (fd < 0)
		return fd;
	stopper->device_fd = fd;
	for (unsigned int i = 0; i < event->nr_encodings; i++)
		config.counters[i] = event->encodings[i].perf;
	return ioctl(fd, PMUSKID_IOC_STOP_ATTACH, &config) ? fail_device(fd, "cannot count") : 0;
}

static int arm_session(struct pmuskid_stopper *stopper)
{
	struct pmuskid_stop_target target = { stopper->target, stopper->setup.margin };

	if (!ioctl(stopper->device_fd, PMUSKID_IOC_STOP_ARM, &target))
		return 0;
	return errno == ERANGE ? -ERANGE : fail_device(stopper->device_fd, "cannot arm the stop");
}

static int read_result(struct pmuskid_stopper *stopper, struct pmuskid_stop_result *result)
{
	if (ioctl(stopper->device_fd, PMUSKID_IOC_STOP_RESULT, result))
		return fail_device(stopper->device_fd, "cannot read the count");
	return 0;
}

static int resume_until_halt(struct pmuskid_stopper *stopper, int signal, struct tracee_stop *stop,
			     struct pmuskid_stop_result *result)
{
	int err;

	/* Skip a SIGSTOP that was sent for an earlier target: the current one is then still armed. */
	do {
		err = tracee_continue(stopper->tid, PTRACE_CONT, signal);
		if (!err)
			err = tracee_wait(stopper->tid, WAIT_CANCELLABLE, stop);
		if (err || !is_module_halt(stop))
			return err;
		err = read_result(stopper, result);
		signal = 0;
	} while (!err && result->state == PMUSKID_STOP_STATE_ARMED);
	return err ? err : 1;
}

const struct stop_backend stop_module_backend = {
	.open = attach_session,
	.arm = arm_session,
	.resume = resume_until_halt,
	.read = read_result,
};
