/* SPDX-License-Identifier: GPL-2.0-only */
/* What every selftest shares: the device, and things to do to the machine around a session. */
#ifndef PMUSKID_SELFTESTS_COMMON_H
#define PMUSKID_SELFTESTS_COMMON_H

#include <sched.h>
#include <err.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <linux/pmuskid.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <kselftest_harness.h>

#include "result/machine.h"

#define NOBODY 65534

/* Emulation on a busy host can be slow by any factor. */
#define TEST_TIMEOUT_S 300

/* The exit status of a skipped test. A fixture must exit, or the harness runs the test's body. */
#define HARNESS_SKIPPED 255

/* Skips the rest of the test. */
#define NEED(condition, what)                     \
	do {                                      \
		if (!(condition))                 \
			SKIP(return, "no " what); \
	} while (0)

/* They take CPUs away, suspend the machine and set sysctls. This runs before other constructors. */
static void __attribute__((__constructor__(101))) require_guest(void)
{
	if (access("/job/command", F_OK))
		errx(KSFT_SKIP, "the selftests are for the guest of scripts/vm");
}

static inline int open_device(void)
{
	return open(PMUSKID_DEVICE, O_RDWR | O_CLOEXEC);
}

/* The errno of a request, or 0. */
static inline int get_ioctl_errno(int fd, unsigned long request, const void *argument)
{
	return ioctl(fd, request, argument) < 0 ? errno : 0;
}

static inline struct pmuskid_caps query_caps(int fd)
{
	struct pmuskid_caps caps = { 0 };

	ioctl(fd, PMUSKID_IOC_CAPS, &caps);
	return caps;
}

static inline struct pmuskid_stats query_stats(int fd)
{
	struct pmuskid_stats stats = { .state = -1 };

	ioctl(fd, PMUSKID_IOC_STATS, &stats);
	return stats;
}

static inline bool write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool written = write(fd, text, strlen(text)) == (ssize_t)strlen(text);

	close(fd);
	return written;
}

static inline bool move_to_cpu(pid_t pid, int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	return !sched_setaffinity(pid, sizeof(one), &one);
}

static inline bool move_to(int cpu)
{
	return move_to_cpu(0, cpu);
}

static inline bool set_cpu1_online(bool online)
{
	return write_file("/sys/devices/system/cpu/cpu1/online", online ? "1" : "0");
}

static inline bool replug_cpu1(void)
{
	return set_cpu1_online(false) && set_cpu1_online(true);
}

static inline bool can_suspend(void)
{
	g_autofree char *states = NULL;

	return g_file_get_contents("/sys/power/mem_sleep", &states, NULL, NULL) &&
	       strstr(states, "[deep]");
}

/* To RAM, which resets every CPU and its PMU. The guest is woken at once. */
static inline bool suspend_and_resume(void)
{
	return write_file("/sys/power/state", "mem");
}

/* Dropping CAP_PERFMON also drops CAP_SYS_ADMIN, which implies it. */
static inline bool drop_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, data))
		return false;
	data[CAP_TO_INDEX(capability)].effective &= ~CAP_TO_MASK(capability);
	if (capability == CAP_PERFMON)
		data[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
	return !syscall(SYS_capset, &header, data);
}

/* Whether page faults add to perf's count of instructions, as they do on many real CPUs. */
static inline bool counter_overcounts(void)
{
	constexpr size_t PAGE_COUNT = 64;
	struct perf_event_attr attr = { .size = sizeof(attr),
					.config = PERF_COUNT_HW_INSTRUCTIONS,
					.exclude_kernel = 1 };
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	size_t page_size = getpagesize(), size = PAGE_COUNT * page_size;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int64_t counts[2] = {};

	/* Both passes run the same instructions, and only the first has page faults. */
	for (volatile size_t pass = 0; pass < 2; pass++) {
		int64_t before = 0, after = 0;
		ssize_t length = read(fd, &before, sizeof(before));

		for (size_t offset = 0; offset < size; offset += page_size)
			((volatile char *)pages)[offset] = 1;
		length += read(fd, &after, sizeof(after));
		counts[pass] = length == 2 * sizeof(after) ? after - before : 0;
	}
	munmap(pages, size);
	close(fd);
	return counts[0] - counts[1] >= (int64_t)PAGE_COUNT / 2;
}

#define NEED_EXACT_COUNTER() NEED(!counter_overcounts(), "exact count of instructions")

static inline void kill_and_reap_child(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

#endif
