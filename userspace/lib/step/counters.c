// SPDX-License-Identifier: LGPL-2.1-or-later
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>

#include <linux/pmuskid_step.h>

#include "base/log.h"
#include "counters.h"
#include "pmu/backend.h"
#include "pmu/perf_open.h"

int choose_step_backend(enum pmuskid_backend *backend)
{
	enum pmuskid_backend requested = *backend;
	struct pmuskid_stop_config config = { .pid = gettid() };
	int fd, err;

	if (requested == PMUSKID_BACKEND_MSR)
		return fail(-EOPNOTSUPP, "the msr back end does not step; use perf or user");
	err = backend_choose(backend, &fd);
	if (err || fd < 0)
		return err;
	/* A thread is not its own tracee, so a module that can step fails with EPERM. */
	err = ioctl(fd, PMUSKID_IOC_STOP_ATTACH, &config) ? errno : 0;
	close(fd);
	if (err != ENOTTY && err != EOPNOTSUPP)
		return 0;
	err = fail(
		-EOPNOTSUPP,
		"the module steps only on x86-64, in a kernel with KVM support and without PREEMPT_RT");
	if (requested != PMUSKID_BACKEND_AUTO)
		return fail(err, "%s; use the user back end", pmuskid_error());
	log_info("using the user back end: %s", pmuskid_error());
	*backend = PMUSKID_BACKEND_USER;
	return 0;
}

int restrict_to_user_mode(struct pmuskid_event *event)
{
	if (event->privilege_given && event->kernel)
		return fail(-EINVAL, "%s: only user mode is stepped; drop the :k", event->name);
	if (event->encodings[0].precision != PMUSKID_PRECISION_NONE)
		return fail(-EINVAL, "%s: stepping is precise already; drop the :p", event->name);
	event->kernel = false;
	return 0;
}

int counter_group_open(struct counter_group *group, const struct pmuskid_event *event, pid_t tid,
		       uint64_t period)
{
	const struct f_owner_ex owner = { F_OWNER_TID, tid };

	for (unsigned int i = 0; i < event->nr_encodings; i++) {
		struct perf_event_attr attr;
		int fd;

		perf_attr_init(&attr, event, i);
		attr.disabled = 0;
		attr.pinned = 1;
		attr.sample_period = period;
		fd = perf_open(&attr, tid, -1, -1, event->name);
		if (fd < 0)
			return fd;
		group->fds[group->fd_count++] = fd;
		/* SIGSTOP is the one signal that the program can neither block nor handle. */
		if (period && (fcntl(fd, F_SETOWN_EX, &owner) || fcntl(fd, F_SETSIG, SIGSTOP) ||
			       fcntl(fd, F_SETFL, O_ASYNC)))
			return fail_errno("cannot have the counter send a signal");
	}
	return 0;
}

int counter_group_arm(const struct counter_group *group, uint64_t period, bool resets_count)
{
	for (unsigned int i = 0; i < group->fd_count; i++) {
		if ((resets_count && ioctl(group->fds[i], PERF_EVENT_IOC_RESET, 0)) ||
		    ioctl(group->fds[i], PERF_EVENT_IOC_PERIOD, &period))
			return fail_errno("cannot arm the counter");
	}
	return 0;
}

void counter_group_close(struct counter_group *group)
{
	while (group->fd_count)
		close(group->fds[--group->fd_count]);
}

bool counter_group_read(const struct counter_group *group, uint64_t *total)
{
	bool is_scheduled = true;

	*total = 0;
	for (unsigned int i = 0; i < group->fd_count; i++) {
		uint64_t count = 0;

		/* A pinned event that found no free counter reads as end of file. */
		is_scheduled &= read(group->fds[i], &count, sizeof(count)) > 0;
		*total += count;
	}
	return is_scheduled;
}
