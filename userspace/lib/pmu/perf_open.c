// SPDX-License-Identifier: LGPL-2.1-or-later
/* perf_event_open(), and its errors in words. */
#include <signal.h>
#include <sys/syscall.h>

#include "backend.h"
#include "base/sysfs.h"
#include "perf_open.h"

void perf_attr_init(struct perf_event_attr *attr, const struct pmuskid_event *event,
		    unsigned int encoding)
{
	const struct pmuskid_counter *counter = &event->encodings[encoding].perf;
	/* IBS samples at every privilege level, and its driver refuses to be told otherwise. */
	bool filter = event->encodings[encoding].precision != PMUSKID_PRECISION_IBS;

	*attr = (struct perf_event_attr){
		.size = PERF_ATTR_SIZE_VER7,
		.type = counter->type,
		.config = counter->config,
		.config1 = counter->config1,
		.config2 = counter->config2,
		.precise_ip = counter->precise,
		.disabled = 1,
		.exclude_user = filter && !event->user,
		.exclude_kernel = filter && !event->kernel,
		.exclude_hv = filter && !event->kernel,
		.exclude_guest = filter,
	};
}

static int fail_busy(void)
{
	struct pmuskid_caps caps = { 0 };
	int fd = device_open(&caps);

	if (fd >= 0)
		close(fd);
	if (caps.msr_holder)
		return fail_reason(PMUSKID_REASON_HELD_BY_MSR, caps.msr_holder);
	return fail(-EBUSY, "another driver holds the PMU; 'pmuskid status' shows ours");
}

static int fail_open(const struct perf_event_attr *attr, pid_t pid)
{
	switch (errno) {
	case EACCES:
	case EPERM:
		if (pid > 0 && kill(pid, 0) && errno == EPERM)
			return fail(-EPERM,
				    "process %d is another user's; run as that user or as root",
				    pid);
		return fail(
			-EPERM,
			"perf refuses this caller (kernel.perf_event_paranoid is %" PRId64
			"); run as root, or lower it: 2 allows :u on your own tasks, 1 the kernel, 0 whole CPUs",
			read_number("/proc/sys/kernel/perf_event_paranoid"));
	case EBUSY:
		return fail_busy();
	case ESRCH:
		return fail(-ESRCH, "there is no process %d", pid);
	case EMFILE:
		return fail(-EMFILE, "too many open files; raise 'ulimit -n'");
	case ENOSYS:
		return fail(-ENODEV, "this kernel or sandbox has no perf_event_open()");
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
	case EINVAL:
		if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
			return fail(-EOPNOTSUPP,
				    "the kernel has no LBR for this event; do without");
		return fail_reason(
			attr->precise_ip ? PMUSKID_REASON_NO_PRECISE : PMUSKID_REASON_EVENT, 0);
	default:
		return fail_errno("perf_event_open");
	}
}

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group, const char *name)
{
	/* The kernel writes to the attribute when it finds the size wrong. */
	struct perf_event_attr copy = *attr;
	int ret = (int)syscall(SYS_perf_event_open, &copy, pid, cpu, group, PERF_FLAG_FD_CLOEXEC);

	if (ret >= 0)
		return ret;
	ret = fail_open(attr, pid);
	return fail(ret, "cannot count %s: %s", name, pmuskid_error());
}
