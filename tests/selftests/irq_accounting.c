// SPDX-License-Identifier: GPL-2.0-only
/* Interrupt accounting sessions: their ioctls, their errors, and events during a region. */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <pmuskid/region.h>

#include "timing.h"

#define NS (1U << PMUSKID_NS)
#define INSTRUCTIONS (1U << PMUSKID_INSTRUCTIONS)

static const struct pmuskid_meter_options clock_only = { .clock_only = true };

FIXTURE(time_session)
{
	int fd;
	struct pmuskid_meter_config config;
	struct pmuskid_totals totals;
};

FIXTURE_SETUP(time_session)
{
	self->fd = open_device();
	ASSERT_GE(self->fd, 0);
	self->config = (struct pmuskid_meter_config){ .follow = PMUSKID_FOLLOW_THREAD };
}

FIXTURE_TEARDOWN(time_session)
{
	close(self->fd);
}

#define CASE(name) TEST_F_TIMEOUT(time_session, name, TEST_TIMEOUT_S)
#define create_session() get_ioctl_errno(self->fd, PMUSKID_IOC_METER, &self->config)
#define read_totals() ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_METER_TOTALS, &self->totals))

static void select_event(struct pmuskid_meter_config *config, __u32 type, __u64 event)
{
	config->flags = PMUSKID_METER_COUNTERS;
	config->nr_counters = 1;
	config->counters[0] = (struct pmuskid_counter){ .type = type, .config = event };
}

/* A child that runs a command once the pipe in *@release_fd is closed. */
static pid_t fork_blocked_command(int *release_fd, char *const *argv)
{
	int ends[2];
	pid_t pid;

	*release_fd = -1;
	if (pipe2(ends, O_CLOEXEC))
		return -1;
	pid = fork();
	if (!pid) {
		close(ends[1]);
		if (!read(ends[0], &pid, 1))
			execv(argv[0], argv);
		_exit(127);
	}
	close(ends[0]);
	*release_fd = ends[1];
	return pid;
}

CASE(bad_configurations)
{
	static const struct pmuskid_meter_config invalid_configs[] = {
		{ .follow = PMUSKID_FOLLOW_TRACEE + 1 },
		{ .follow = PMUSKID_FOLLOW_TRACEE, .pid = -1 },
		{ .follow = PMUSKID_FOLLOW_THREAD, .flags = 2 },
		{ .follow = PMUSKID_FOLLOW_THREAD, .pid = 1 },
		{ .follow = PMUSKID_FOLLOW_COMMAND, .pid = -1 },
		{ .follow = PMUSKID_FOLLOW_NOBODY, .flags = PMUSKID_METER_COUNTERS },
		{ .follow = PMUSKID_FOLLOW_THREAD, .nr_counters = 1 },
		{ .follow = PMUSKID_FOLLOW_THREAD,
		  .flags = PMUSKID_METER_COUNTERS,
		  .nr_counters = 5 },
		{ .follow = PMUSKID_FOLLOW_THREAD, .counters[3].config = 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(invalid_configs); i++) {
		EXPECT_EQ(EINVAL,
			  get_ioctl_errno(self->fd, PMUSKID_IOC_METER, &invalid_configs[i]));
		EXPECT_EQ(EBADFD,
			  get_ioctl_errno(self->fd, PMUSKID_IOC_METER_TOTALS, &self->totals));
	}
	EXPECT_EQ(EFAULT, get_ioctl_errno(self->fd, PMUSKID_IOC_METER, NULL));
	self->config = (struct pmuskid_meter_config){ PMUSKID_FOLLOW_COMMAND, .pid = INT_MAX };
	EXPECT_EQ(ESRCH, create_session());
}

CASE(requests_invalid_for_the_session)
{
	struct pmuskid_provocation injection = { 0 };
	struct pmuskid_region_query query = { .id = UINT64_MAX };
	struct pmuskid_tolls overheads = { 0 };

	EXPECT_EQ(EBADFD, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_REGION, &query));
	self->config.follow = PMUSKID_FOLLOW_NOBODY;
	ASSERT_EQ(0, create_session());
	EXPECT_EQ(EEXIST, create_session());
	EXPECT_EQ(EBADFD, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_PAGE, NULL));
	EXPECT_EQ(EBADFD, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_TOTALS, &self->totals));
	EXPECT_EQ(EBADFD, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_GET_TOLLS, &overheads));
	EXPECT_EQ(EBADFD, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_SET_TOLLS, &overheads));
	EXPECT_EQ(EBADFD, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_PROVOKE, &injection));
	EXPECT_EQ(ENOTTY, get_ioctl_errno(self->fd, _IO(PMUSKID_IOC_MAGIC, 0x5f), NULL));
	EXPECT_EQ(ENOENT, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_REGION, &query));
	query.reserved = 1;
	EXPECT_EQ(EINVAL, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_REGION, &query));
}

CASE(bad_requests)
{
	struct pmuskid_provocation long_delay = { PMUSKID_PATH_TIMER, PMUSKID_MAX_DELAY + 1 };
	struct pmuskid_provocation device = { PMUSKID_PATH_DEVICE, 0 };

	ASSERT_EQ(0, create_session());
	EXPECT_EQ(EINVAL, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_PROVOKE, &long_delay));
	EXPECT_EQ(EINVAL, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_PROVOKE, &device));
	EXPECT_EQ(EINVAL, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_PAGE, &long_delay));
	EXPECT_EQ(EFAULT, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_TOTALS, NULL));
	EXPECT_EQ(EFAULT, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_SET_TOLLS, NULL));

	/* Closing the session must cancel the pending timer. */
	long_delay.delay--;
	EXPECT_EQ(0, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_PROVOKE, &long_delay));
}

CASE(a_software_event_is_refused)
{
	select_event(&self->config, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	EXPECT_EQ(EOPNOTSUPP, create_session());
	EXPECT_EQ(PMUSKID_REASON_EVENT, query_caps(self->fd).refusal);
}

CASE(one_additional_event_at_a_time)
{
	int other = open_device();

	if (!cpu_has_pmu(cpu_get_native()))
		SKIP(return, "no PMU");
	select_event(&self->config, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
	ASSERT_EQ(0, create_session());
	select_event(&self->config, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	EXPECT_EQ(EBUSY, get_ioctl_errno(other, PMUSKID_IOC_METER, &self->config));
	close(self->fd);
	EXPECT_EQ(0, get_ioctl_errno(other, PMUSKID_IOC_METER, &self->config));
}

CASE(evicted_counters_are_unknown_and_a_new_session_restores_them)
{
	int competing_fds[COMPETING_EVENT_COUNT], second_fd = open_device();

	NEED(cpu_has_pmu(cpu_get_native()) && move_to(0), "PMU");
	open_competing_events(competing_fds);
	self->config.flags = PMUSKID_METER_COUNTERS;
	ASSERT_EQ(0, create_session());
	read_totals();
	ASSERT_TRUE(self->totals.known & INSTRUCTIONS);
	ASSERT_TRUE(run_competing_events(competing_fds, 1000));
	read_totals();
	EXPECT_EQ(NS, self->totals.known);

	ASSERT_EQ(0, get_ioctl_errno(second_fd, PMUSKID_IOC_METER, &self->config));
	run_reference_loop(100000);
	ASSERT_EQ(0, ioctl(second_fd, PMUSKID_IOC_METER_TOTALS, &self->totals));
	EXPECT_TRUE(self->totals.known & INSTRUCTIONS);
	EXPECT_GE(self->totals.gross[PMUSKID_INSTRUCTIONS], 200000);
	/* The first session's totals still lack the events during the eviction. */
	read_totals();
	EXPECT_EQ(NS, self->totals.known);
}

CASE(without_cap_perfmon_there_is_only_the_clock)
{
	struct pmuskid_meter_config with_counters = { .follow = PMUSKID_FOLLOW_THREAD,
						      .flags = PMUSKID_METER_COUNTERS };
	struct pmuskid_provocation nmis = { PMUSKID_PATH_NMI, 0 };
	struct pmuskid_region_query query = { 0 };

	/* Another session's counters are running. */
	ASSERT_EQ(0, get_ioctl_errno(open_device(), PMUSKID_IOC_METER, &with_counters));
	ASSERT_TRUE(drop_capability(CAP_PERFMON));
	EXPECT_EQ(EPERM, get_ioctl_errno(self->fd, PMUSKID_IOC_METER, &with_counters));
	EXPECT_EQ(PMUSKID_REASON_CAP_PERFMON, query_caps(self->fd).refusal);
	ASSERT_EQ(0, create_session());
	EXPECT_EQ(EPERM, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_PROVOKE, &nmis));
	EXPECT_EQ(EPERM, get_ioctl_errno(self->fd, PMUSKID_IOC_METER_REGION, &query));

	usleep(1000);
	do {
		run_reference_loop(100000);
		read_totals();
	} while (!self->totals.ledger.classes[PMUSKID_CLASS_IRQ].count);
	EXPECT_EQ(NS, self->totals.known);
	EXPECT_GT(self->totals.gross[PMUSKID_NS], 0);
	EXPECT_EQ(0, self->totals.gross[PMUSKID_INSTRUCTIONS]);
	EXPECT_EQ(0, self->totals.ledger.classes[PMUSKID_CLASS_IRQ].cost[PMUSKID_CYCLES]);
	EXPECT_EQ(0, self->totals.ledger.handlers[PMUSKID_CYCLES]);
}

CASE(another_users_command_is_refused)
{
	self->config = (struct pmuskid_meter_config){ PMUSKID_FOLLOW_COMMAND, .pid = getppid() };
	ASSERT_EQ(0, setuid(NOBODY));
	EXPECT_EQ(EPERM, create_session());
	EXPECT_EQ(PMUSKID_REASON_CAP_PERFMON, query_caps(self->fd).refusal);
}

CASE(the_page_is_charged_as_locked_memory)
{
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0, 0 }));
	ASSERT_TRUE(drop_capability(CAP_IPC_LOCK));
	EXPECT_EQ(EPERM, create_session());
	EXPECT_EQ(PMUSKID_REASON_MEMLOCK, query_caps(self->fd).refusal);
}

CASE(a_setuid_exec_ends_an_unprivileged_session)
{
	char *argv[] = { "/tmp/true", NULL };
	g_autofree char *program = NULL;
	gsize size;
	int release_fd;

	ASSERT_TRUE(g_file_get_contents("/bin/busybox", &program, &size, NULL));
	ASSERT_TRUE(g_file_set_contents(argv[0], program, (gssize)size, NULL));
	ASSERT_EQ(0, chmod(argv[0], 04755));
	ASSERT_EQ(0, setuid(NOBODY));
	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 1));

	self->config =
		(struct pmuskid_meter_config){ PMUSKID_FOLLOW_COMMAND,
					       .pid = fork_blocked_command(&release_fd, argv) };
	ASSERT_EQ(0, create_session());
	close(release_fd);
	EXPECT_EQ(0, wait_for_status(self->config.pid));
	read_totals();
	EXPECT_EQ(1, self->totals.missed);
	EXPECT_EQ(0, self->totals.gross[PMUSKID_NS]);
}

CASE(the_page_is_read_only_and_outlives_its_session)
{
	const volatile struct pmuskid_totals *totals;
	size_t size = getpagesize();
	uint64_t sequence;
	int fd;

	ASSERT_EQ(0, create_session());
	fd = ioctl(self->fd, PMUSKID_IOC_METER_PAGE, 0);
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_WRITE, MAP_SHARED, fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 2 * size, PROT_READ, MAP_SHARED, fd, 0));
	totals = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, totals);
	EXPECT_EQ(-1, mprotect((void *)totals, size, PROT_WRITE));
	close(fd);

	usleep(50000);
	EXPECT_GE(totals->ledger.classes[PMUSKID_CLASS_BLOCKED].count, 1);
	close(self->fd);
	sequence = totals->sequence;
	usleep(1000);
	EXPECT_EQ(sequence, totals->sequence);
	EXPECT_EQ(1, get_module_refcount());
	munmap((void *)totals, size);
	EXPECT_EQ(0, get_module_refcount());
}

CASE(a_command_is_tracked_from_its_exec_with_its_children)
{
	char *argv[] = { "/bin/sh", "-c", "/bin/usleep 50000 & /bin/usleep 50000; wait", NULL };
	int release_fd;

	self->config =
		(struct pmuskid_meter_config){ PMUSKID_FOLLOW_COMMAND,
					       .pid = fork_blocked_command(&release_fd, argv) };
	ASSERT_EQ(0, create_session());
	usleep(10000);
	read_totals();
	EXPECT_EQ(0, self->totals.gross[PMUSKID_NS]);
	close(release_fd);
	EXPECT_EQ(0, wait_for_status(self->config.pid));
	read_totals();
	/* The shell's wait and both sleeps. */
	EXPECT_GE(self->totals.gross[PMUSKID_NS], 3 * 50000000ULL);
	EXPECT_EQ(0, self->totals.missed);
}

CASE(closing_while_a_command_forks)
{
	char *argv[] = { "/bin/sh", "-c", "while :; do (:); done", NULL };
	int release_fd;

	self->config =
		(struct pmuskid_meter_config){ PMUSKID_FOLLOW_COMMAND,
					       .pid = fork_blocked_command(&release_fd, argv) };
	ASSERT_EQ(0, create_session());
	close(release_fd);
	do {
		usleep(5000);
		read_totals();
	} while (self->totals.ledger.classes[PMUSKID_CLASS_BLOCKED].count < 10);
	close(self->fd);
	usleep(10000);
	kill(self->config.pid, SIGKILL);
	EXPECT_EQ(SIGKILL, wait_for_status(self->config.pid));
}

static void *track_thread_and_exit(void *fd)
{
	const struct pmuskid_meter_config config = { .follow = PMUSKID_FOLLOW_THREAD };

	return (void *)(intptr_t)(ioctl(*(int *)fd, PMUSKID_IOC_METER, &config) ? 0 : gettid());
}

CASE(totals_are_constant_after_the_thread_exits)
{
	pthread_t thread;
	uint64_t gross;
	void *tid;

	ASSERT_EQ(0, pthread_create(&thread, NULL, track_thread_and_exit, &self->fd));
	pthread_join(thread, &tid);
	ASSERT_NE(NULL, tid);
	/* The join returns while the thread is still exiting. */
	while (!tgkill(getpid(), (pid_t)(intptr_t)tid, 0))
		usleep(1000);
	read_totals();
	gross = self->totals.gross[PMUSKID_NS];
	EXPECT_GT(gross, 0);
	usleep(5000);
	read_totals();
	EXPECT_EQ(gross, self->totals.gross[PMUSKID_NS]);
}

CASE(a_thread_is_untracked_at_its_exec)
{
	pid_t pid = fork();

	if (!pid)
		_exit(create_session() ?: execl("/bin/sleep", "sleep", "0.1", NULL));
	EXPECT_EQ(0, wait_for_status(pid));
	read_totals();
	EXPECT_GT(self->totals.gross[PMUSKID_NS], 0);
	/* A sleep would also have been woken by a timer; before the exec there is only loading. */
	EXPECT_LT(self->totals.ledger.classes[PMUSKID_CLASS_BLOCKED].cost[PMUSKID_NS], 100000000);
}

static struct pmuskid_region *open_region(const struct pmuskid_meter_options *options)
{
	struct pmuskid_region *region;
	struct pmuskid_meter *context;

	if (pmuskid_meter_open(options, &context) || pmuskid_region_get(context, "test", &region))
		return NULL;
	return region;
}

CASE(sigkill_in_a_region)
{
	pid_t pid = fork();

	if (!pid) {
		struct pmuskid_region *region = open_region(NULL);
		struct pmuskid_span span;

		pmuskid_region_begin(region, &span);
		_exit(region && raise(SIGKILL));
	}
	EXPECT_EQ(SIGKILL, wait_for_status(pid));
	EXPECT_EQ(1, get_module_refcount());
}

CASE(fork_in_a_region)
{
	struct pmuskid_region *region = open_region(&clock_only);
	struct pmuskid_region_stats *stats;
	struct pmuskid_span span;
	size_t count;
	pid_t pid;

	ASSERT_NE(NULL, region);
	pmuskid_region_begin(region, &span);
	pid = fork();
	pmuskid_region_end(&span);
	if (!pid)
		_exit((int)span.timing.known);
	EXPECT_EQ(0, wait_for_status(pid));
	EXPECT_EQ(NS, span.timing.known);

	ASSERT_EQ(0, pmuskid_regions_read(0, &stats, &count));
	ASSERT_EQ(1, count);
	EXPECT_EQ(1, stats->count);
	free(stats);
}

static void *use_region(void *region)
{
	struct pmuskid_span span;

	pmuskid_region_begin(region, &span);
	pmuskid_region_end(&span);
	return (void *)(uintptr_t)span.timing.known;
}

CASE(a_region_belongs_to_one_thread)
{
	struct pmuskid_region *region = open_region(&clock_only);
	pthread_t thread;
	void *known;

	ASSERT_NE(NULL, use_region(region));
	ASSERT_EQ(0, pthread_create(&thread, NULL, use_region, region));
	pthread_join(thread, &known);
	EXPECT_EQ(NULL, known);
}

CASE(names_and_their_limits)
{
	g_autofree char *longest = g_strnfill(PMUSKID_REGION_NAME, 'x');
	struct pmuskid_region *first, *region;
	struct pmuskid_meter *context;

	ASSERT_EQ(0, pmuskid_meter_open(&clock_only, &context));
	EXPECT_EQ(-EINVAL, pmuskid_region_get(context, "", &region));
	EXPECT_EQ(-EINVAL, pmuskid_region_get(context, longest, &region));
	ASSERT_EQ(0, pmuskid_region_get(context, longest + 1, &first));
	for (int i = 2; i < PMUSKID_MAX_REGIONS; i++)
		ASSERT_EQ(0, pmuskid_region_get(context, longest + i, &region));
	EXPECT_EQ(0, pmuskid_region_get(context, "last", &region));
	EXPECT_EQ(-ENOSPC, pmuskid_region_get(context, "one more", &region));
	EXPECT_EQ(0, pmuskid_region_get(context, longest + 1, &region));
	EXPECT_EQ(first, region);
	pmuskid_meter_close(context);
	EXPECT_EQ(1, get_module_refcount());
}

CASE(cpu_off_and_on_in_a_region)
{
	struct pmuskid_region *region;
	struct pmuskid_span span;

	NEED(move_to(1), "second CPU");
	region = open_region(NULL);
	ASSERT_NE(NULL, region);
	self->config.flags = PMUSKID_METER_COUNTERS;
	ASSERT_EQ(0, create_session());

	pmuskid_region_begin(region, &span);
	ASSERT_TRUE(set_cpu1_online(false));
	ASSERT_TRUE(set_cpu1_online(true));
	ASSERT_TRUE(move_to(1));
	pmuskid_region_end(&span);
	EXPECT_TRUE(span.timing.disturbed);
	EXPECT_LT(span.timing.net[PMUSKID_NS], span.timing.gross[PMUSKID_NS]);
	if (!cpu_has_pmu(cpu_get_native()))
		return;

	/* The module's counters are back on that CPU: it sees the loop, and the next interrupt. */
	read_totals();
	ASSERT_TRUE(self->totals.known & INSTRUCTIONS);
	do {
		pmuskid_region_begin(region, &span);
		run_reference_loop(100000);
		pmuskid_region_end(&span);
	} while (!span.timing.ledger.classes[PMUSKID_CLASS_IRQ].count);
	EXPECT_GT(span.timing.ledger.handlers[PMUSKID_INSTRUCTIONS], 0);
	EXPECT_GE(span.timing.gross[PMUSKID_INSTRUCTIONS], 200000);
}

TEST_HARNESS_MAIN
