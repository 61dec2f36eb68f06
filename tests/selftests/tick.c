// SPDX-License-Identifier: GPL-2.0-only
/* Tick sessions: their ioctls, their errors, and events while they run. */
#include <sched.h>
#include <poll.h>

#include <pmuskid/tick.h>

#include "timing.h"

/* Long enough for an emulated handler on a busy host. */
#define PERIOD_NS 5000000

FIXTURE(tick)
{
	int fd;
	uint64_t cpus;
	struct pmuskid_tick_config config;
	struct pmuskid_tick_status status;
};

FIXTURE_SETUP(tick)
{
	self->fd = open_device();
	ASSERT_GE(self->fd, 0);
	ASSERT_TRUE(move_to(0));
	self->cpus = 1;
	self->config = (struct pmuskid_tick_config){
		.nr_counters = 1,
		.period = PERIOD_NS,
		.cpus = (uintptr_t)&self->cpus,
		.cpus_size = sizeof(self->cpus),
		.ring_size = PMUSKID_MIN_RING,
		.counters[0] = { .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES },
	};
}

FIXTURE_TEARDOWN(tick)
{
	close(self->fd);
}

#define CASE(name) TEST_F_TIMEOUT(tick, name, TEST_TIMEOUT_S)
#define create_session() get_ioctl_errno(self->fd, PMUSKID_IOC_TICK, &self->config)

/* Everything else stays valid, so that no earlier check can hide the intended one. */
#define ERROR_CASE(name, err, reason, change)                                     \
	CASE(name)                                                                \
	{                                                                         \
		change;                                                           \
		EXPECT_EQ(err, create_session());                                 \
		EXPECT_EQ(PMUSKID_REASON_##reason, query_caps(self->fd).refusal); \
	}

ERROR_CASE(unknown_flag, EINVAL, NONE, self->config.flags = 8)
ERROR_CASE(disciplined_watchdog, EINVAL, NONE,
	   self->config.flags = PMUSKID_TICK_WATCHDOG | PMUSKID_TICK_DISCIPLINE)
ERROR_CASE(reserved_field, EINVAL, NONE, self->config.reserved = 1)
ERROR_CASE(no_counter, EINVAL, NONE, self->config.nr_counters = 0)
ERROR_CASE(too_many_counters, EINVAL, NONE, self->config.nr_counters = PMUSKID_MAX_COUNTERS + 1)
ERROR_CASE(stray_counter, EINVAL, NONE, self->config.counters[1].config = 1)
ERROR_CASE(short_period, EINVAL, PERIOD, self->config.period = PMUSKID_MIN_TICK - 1)
ERROR_CASE(long_period, EINVAL, PERIOD, self->config.period = PMUSKID_MAX_TICK + 1)
ERROR_CASE(short_limit, EINVAL, PERIOD,
	   (self->config.flags = PMUSKID_TICK_WATCHDOG,
	    self->config.period = PMUSKID_MIN_LIMIT - 1))
ERROR_CASE(software_clock, EOPNOTSUPP, EVENT, self->config.counters[0].type = PERF_TYPE_SOFTWARE)
ERROR_CASE(precise_event, EOPNOTSUPP, EVENT, self->config.counters[0].precise = 1)
ERROR_CASE(no_cpu, EINVAL, NONE, self->cpus = 0)
ERROR_CASE(unreadable_cpus, EFAULT, NONE, self->config.cpus = 1)
ERROR_CASE(odd_ring, EINVAL, NONE, self->config.ring_size++)
ERROR_CASE(without_cap_perfmon, EPERM, CAP_PERFMON, drop_capability(CAP_PERFMON))
ERROR_CASE(watchdog_without_cap_syslog, EPERM, CAP_SYSLOG,
	   (self->config.flags = PMUSKID_TICK_WATCHDOG, drop_capability(CAP_SYSLOG)))

CASE(a_timer_is_on_one_cpu)
{
	NEED(move_to(1), "second CPU");
	self->cpus = 3;
	EXPECT_EQ(EINVAL, create_session());
}

CASE(no_pmu_no_tick)
{
	if (cpu_has_pmu(cpu_get_native()))
		SKIP(return, "there is a PMU");
	EXPECT_EQ(EOPNOTSUPP, create_session());
	EXPECT_EQ(PMUSKID_REASON_EVENT, query_caps(self->fd).refusal);
}

/* Keeps the CPU busy until its counter has interrupted a few more times. */
static int spin_for_interrupts(int fd, struct pmuskid_tick_status *status)
{
	int err = get_ioctl_errno(fd, PMUSKID_IOC_TICK_STATUS, status);
	uint64_t target_count = status->interrupts + 3;

	while (!err && status->interrupts < target_count) {
		run_reference_loop(10000);
		err = get_ioctl_errno(fd, PMUSKID_IOC_TICK_STATUS, status);
	}
	return err;
}

#define require_pmu() NEED(cpu_has_pmu(cpu_get_native()), "PMU")

CASE(records_reach_a_mapping_that_outlives_the_session)
{
	size_t size = getpagesize() + PMUSKID_MIN_RING;
	const struct pmuskid_tick_record *records;
	volatile struct perf_event_mmap_page *page;
	uint64_t head;
	int fd;

	require_pmu();
	ASSERT_EQ(0, create_session());
	EXPECT_EQ(EEXIST, create_session());
	EXPECT_EQ(ENXIO, get_ioctl_errno(self->fd, PMUSKID_IOC_TICK_RING, (void *)1));
	EXPECT_EQ(ENXIO,
		  get_ioctl_errno(self->fd, PMUSKID_IOC_TICK_RING, (void *)PMUSKID_RING_HRTIMER));
	EXPECT_EQ(ENXIO, get_ioctl_errno(self->fd, PMUSKID_IOC_TICK_STATUS,
					 &(struct pmuskid_tick_status){ .cpu = UINT32_MAX }));
	EXPECT_EQ(EFAULT, get_ioctl_errno(self->fd, PMUSKID_IOC_TICK_STATUS, NULL));
	EXPECT_EQ(ENOTTY, get_ioctl_errno(self->fd, _IO(PMUSKID_IOC_MAGIC, 0x4f), NULL));

	fd = ioctl(self->fd, PMUSKID_IOC_TICK_RING, 0);
	page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, page);
	close(fd);
	ASSERT_EQ(0, spin_for_interrupts(self->fd, &self->status));
	EXPECT_EQ(1, poll(&(struct pollfd){ self->fd, POLLIN, 0 }, 1, 0));
	records = (const void *)page + page->data_offset;
	EXPECT_EQ(PMUSKID_RECORD_TICK, records[1].header.type);
	EXPECT_EQ(1, records[1].number);
	EXPECT_GT(records[1].time, records[0].time);

	close(self->fd);
	head = page->data_head;
	run_reference_loop(5000000);
	EXPECT_EQ(head, page->data_head);
	munmap((void *)page, size);
	EXPECT_EQ(0, get_module_refcount());
}

CASE(a_corrupt_tail_drops_ticks_and_counts_them)
{
	struct perf_event_mmap_page *page;
	struct pmuskid_stats stats;

	require_pmu();
	ASSERT_EQ(0, create_session());
	page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
		    ioctl(self->fd, PMUSKID_IOC_TICK_RING, 0), 0);
	ASSERT_NE(MAP_FAILED, page);
	page->data_tail = 1ULL << 40;
	ASSERT_EQ(0, spin_for_interrupts(self->fd, &self->status));
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_STATS, &stats));
	EXPECT_GE(stats.dropped, 2);
	EXPECT_GE(stats.delivered + stats.dropped, self->status.ticks);
}

CASE(it_continues_across_fork_and_exit_and_ends_with_sigkill)
{
	pid_t pid;

	require_pmu();
	self->config.flags = PMUSKID_TICK_DISCIPLINE | PMUSKID_TICK_HRTIMER;
	pid = fork();
	if (!pid)
		_exit(create_session());
	ASSERT_EQ(0, wait_for_status(pid));
	ASSERT_EQ(0, spin_for_interrupts(self->fd, &self->status));

	pid = fork();
	if (!pid)
		_exit(pause());
	close(self->fd);
	EXPECT_EQ(1, get_module_refcount());
	kill(pid, SIGKILL);
	EXPECT_EQ(SIGKILL, wait_for_status(pid));
	EXPECT_EQ(0, get_module_refcount());
}

CASE(exec_closes_it)
{
	pid_t pid;

	require_pmu();
	close(self->fd);
	pid = fork();
	if (!pid) {
		self->fd = open_device();
		_exit(create_session() ?:
			      execl("/bin/grep", "grep", "-qx", "0", "/sys/module/pmuskid/refcnt",
				    NULL));
	}
	EXPECT_EQ(0, wait_for_status(pid));
}

CASE(cpu_off_and_on)
{
	require_pmu();
	NEED(move_to(1), "second CPU");
	self->cpus = 2;
	self->status.cpu = 1;
	self->config.flags = PMUSKID_TICK_DISCIPLINE | PMUSKID_TICK_HRTIMER;
	ASSERT_EQ(0, create_session());
	ASSERT_TRUE(set_cpu1_online(false));
	EXPECT_EQ(0, ioctl(self->fd, PMUSKID_IOC_TICK_STATUS, &self->status));
	EXPECT_EQ(0, self->status.online);
	EXPECT_EQ(ENXIO, get_ioctl_errno(open_device(), PMUSKID_IOC_TICK, &self->config));
	ASSERT_TRUE(set_cpu1_online(true));
	ASSERT_TRUE(move_to(1));
	EXPECT_EQ(0, spin_for_interrupts(self->fd, &self->status));
	EXPECT_EQ(1, self->status.online);
}

CASE(an_evicted_counter_restarts_and_reports_the_gap)
{
	int competing_fds[COMPETING_EVENT_COUNT];
	struct pmuskid_stats stats;

	require_pmu();
	open_competing_events(competing_fds);
	ASSERT_EQ(0, create_session());
	ASSERT_TRUE(run_competing_events(competing_fds, 300000));
	usleep(250000);
	stats = query_stats(self->fd);
	ASSERT_GE(stats.time_enabled - stats.time_running, 300000000);
	EXPECT_GT(stats.time_running, 0);
	EXPECT_EQ(0, spin_for_interrupts(self->fd, &self->status));
	EXPECT_EQ(1, self->status.online);
}

CASE(it_continues_after_a_suspend)
{
	NEED(cpu_has_pmu(cpu_get_native()) && can_suspend(), "PMU, or no suspend to RAM");
	self->config.flags = PMUSKID_TICK_DISCIPLINE | PMUSKID_TICK_HRTIMER;
	ASSERT_EQ(0, create_session());
	ASSERT_TRUE(suspend_and_resume());
	EXPECT_EQ(0, spin_for_interrupts(self->fd, &self->status));
	EXPECT_EQ(1, self->status.online);
}

/* A real-time reader starves its CPU's workers, as a storm of ticks would. */
CASE(a_busy_real_time_reader_is_no_storm)
{
	const char *const limit = "/proc/sys/kernel/sched_rt_runtime_us";
	g_autoptr(GTimer) timer = NULL;

	require_pmu();
	self->config.period = 999000;
	ASSERT_EQ(0, create_session());
	ASSERT_TRUE(write_file(limit, "-1"));
	EXPECT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	for (timer = g_timer_new(); g_timer_elapsed(timer, NULL) < 1.3;)
		run_reference_loop(10000);
	EXPECT_EQ(PMUSKID_STATE_RUNNING, query_stats(self->fd).state);
	EXPECT_EQ(0, sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }));
	EXPECT_TRUE(write_file(limit, "950000"));
}

CASE(the_watchdog_starts_on_a_cpu_that_comes_online)
{
	require_pmu();
	if (!set_cpu1_online(false))
		SKIP(return, "one CPU");
	self->cpus = 3;
	self->status.cpu = 1;
	self->config.flags = PMUSKID_TICK_WATCHDOG;
	self->config.period = 8 * PERIOD_NS;
	EXPECT_EQ(0, create_session());
	ASSERT_TRUE(set_cpu1_online(true));
	ASSERT_TRUE(move_to(1));
	EXPECT_EQ(0, spin_for_interrupts(self->fd, &self->status));
}

CASE(the_library_waits_for_ticks)
{
	const struct pmuskid_tick_options options = { .period_ns = PERIOD_NS, .discipline = true };
	struct pmuskid_tick *ticks;
	uint64_t before, after;

	require_pmu();
	ASSERT_EQ(0, pmuskid_tick_open(&options, &ticks));
	EXPECT_GE(pmuskid_tick_wait(ticks, -1, &before), 1);
	EXPECT_EQ(1, poll(&(struct pollfd){ pmuskid_tick_fd(ticks), POLLIN, 0 }, 1, -1));
	EXPECT_GE(pmuskid_tick_wait(ticks, 0, &after), 1);
	EXPECT_GT(after, before);
	pmuskid_tick_close(ticks);
	EXPECT_EQ(1, get_module_refcount());
}

TEST_HARNESS_MAIN
