/* SPDX-License-Identifier: GPL-2.0-only */
/* Functions shared by the selftests of time and tick sessions. */
#ifndef PMUSKID_TESTS_TIMING_H
#define PMUSKID_TESTS_TIMING_H

#include <linux/pmuskid_time.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../modules/reference_loop.h"
#include "base/sysfs.h"
#include "common.h"
#include "pmu/event/cpu.h"

static inline int wait_for_status(pid_t pid)
{
	int status = -1;

	waitpid(pid, &status, 0);
	return status;
}

#define COMPETING_EVENT_COUNT 24

/*
 * Opens more pinned events on CPU 0 than it has counters, all disabled. Perf schedules pinned events
 * in order of creation, so once enabled they evict those of any session that is created later.
 */
static inline void open_competing_events(int *fds)
{
	for (int i = 0; i < COMPETING_EVENT_COUNT; i++) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.config = i % 2 ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_CPU_CYCLES,
			.pinned = 1,
			.disabled = 1,
		};

		fds[i] = (int)syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	}
}

/* Occupies every counter of CPU 0 for @duration_us, and closes @fds. False on an error. */
static inline bool run_competing_events(const int *fds, unsigned int duration_us)
{
	bool enabled = true;

	for (int i = 0; i < COMPETING_EVENT_COUNT; i++)
		enabled &= !ioctl(fds[i], PERF_EVENT_IOC_ENABLE, 0);
	usleep(duration_us);
	for (int i = 0; i < COMPETING_EVENT_COUNT; i++)
		close(fds[i]);
	return enabled;
}

/* Open sessions and mappings pin the module. */
static inline int64_t get_module_refcount(void)
{
	return read_number("/sys/module/pmuskid/refcnt");
}

#endif
