// SPDX-License-Identifier: GPL-2.0-only
/* Who may have what. The device is opened as root, as if the caller's group had been admitted. */
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "process/process.h"
#include "sampler.h"

#define USER 1000
#define OTHER 1001

FIXTURE(access)
{
	int fd;
	struct pmuskid_config config;
};

FIXTURE_SETUP(access)
{
	self->fd = open_device();
	ASSERT_TRUE(init_any_config(&self->config, PMUSKID_BACKEND_PERF));
}

FIXTURE_TEARDOWN(access)
{
}

#define CONFIGURE() ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config)

/* Changing ids clears the dumpable flag, which a login would have set again by exec. */
static bool become(uid_t uid)
{
	return !setresgid(uid, uid, uid) && !setresuid(uid, uid, uid) && !prctl(PR_SET_DUMPABLE, 1);
}

/* A child of that user, which lives until we do not. */
static pid_t start_sleeper(uid_t uid, bool dumpable)
{
	int ready[2], alive[2];
	char byte = 0;
	pid_t pid;

	if (pipe(ready) || pipe(alive))
		return -1;
	pid = fork();
	if (!pid) {
		close(alive[1]);
		_exit(!become(uid) || prctl(PR_SET_DUMPABLE, dumpable) ||
		      write(ready[1], &byte, 1) < 0 || read(alive[0], &byte, 1) < 0);
	}
	return read(ready[0], &byte, 1) == 1 ? pid : -1;
}

TEST_F(access, the_device_is_roots)
{
	ASSERT_TRUE(become(USER));
	EXPECT_FAILS(open_device(), EACCES);
}

TEST_F(access, own_tasks_need_no_capability)
{
	self->config.pid = start_sleeper(USER, true);
	ASSERT_TRUE(become(USER));
	EXPECT_EQ(0, CONFIGURE());
	EXPECT_FALSE(query_caps(self->fd).features & PMUSKID_FEATURE_KERNEL);
}

TEST_F(access, not_whole_cpus)
{
	ASSERT_TRUE(become(USER));
	self->config.flags |= PMUSKID_CONFIG_CPUS;
	EXPECT_REFUSED(self->fd, CONFIGURE(), EPERM, CAP_PERFMON);
}

TEST_F(access, not_ring_0)
{
	ASSERT_TRUE(become(USER));
	self->config.flags |= PMUSKID_CONFIG_KERNEL;
	EXPECT_REFUSED(self->fd, CONFIGURE(), EPERM, CAP_PERFMON);
}

TEST_F(access, not_another_users_task)
{
	self->config.pid = start_sleeper(OTHER, true);
	ASSERT_TRUE(become(USER));
	EXPECT_REFUSED(self->fd, CONFIGURE(), EPERM, CAP_PERFMON);
}

TEST_F(access, not_a_task_that_guards_its_memory)
{
	self->config.pid = start_sleeper(USER, false);
	ASSERT_TRUE(become(USER));
	EXPECT_REFUSED(self->fd, CONFIGURE(), EPERM, CAP_PERFMON);
}

TEST_F(access, not_ring_0_without_cap_syslog)
{
	ASSERT_TRUE(drop_capability(CAP_SYSLOG));
	self->config.flags |= PMUSKID_CONFIG_KERNEL;
	EXPECT_REFUSED(self->fd, CONFIGURE(), EPERM, CAP_SYSLOG);
}

TEST_F(access, not_msrs_without_cap_sys_rawio)
{
	NEED(init_counter_config(&self->config, PMUSKID_BACKEND_MSR), "msr back end");
	ASSERT_TRUE(drop_capability(CAP_SYS_RAWIO));
	EXPECT_REFUSED(self->fd, CONFIGURE(), EPERM, CAP_RAWIO);
}

TEST_F(access, not_ibs)
{
	NEED(init_session_config(&self->config, PMUSKID_BACKEND_PERF, "ops:p"), "IBS");
	self->config.counters[0].index = PMUSKID_INDEX_IBS;
	ASSERT_TRUE(become(USER));
	EXPECT_REFUSED(self->fd, CONFIGURE(), EPERM, CAP_PERFMON);
}

TEST_F(access, locked_memory_is_charged_until_the_last_mapping_goes)
{
	constexpr size_t ring_size = 1 << 20;
	size_t above_allowance =
		(size_t)nr_cpus() * (ring_size + getpagesize() - PMUSKID_MEMLOCK_PER_CPU);
	struct rlimit limit = { above_allowance, above_allowance };
	int first = open_device();
	struct ring ring;

	self->config.ring_size = ring_size;
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
	ASSERT_TRUE(become(OTHER));
	ASSERT_EQ(0, ioctl(first, PMUSKID_IOC_CONFIGURE, &self->config));
	EXPECT_REFUSED(self->fd, CONFIGURE(), EPERM, MEMLOCK);
	ASSERT_TRUE(map_ring(first, 0, ring_size, &ring));
	close(first);
	EXPECT_REFUSED(self->fd, CONFIGURE(), EPERM, MEMLOCK);
	ring_unmap(&ring);
	EXPECT_EQ(0, CONFIGURE());
}

/* A system call is a far branch, so its overflow's interrupt always lands in the kernel. */
TEST_F(access, skid_into_the_kernel_shows_nothing_of_it)
{
	struct pmuskid_sample *samples;
	size_t nr, hidden = 0;

	NEED(init_session_config(&self->config, PMUSKID_BACKEND_PERF, "far-branches"),
	     "far-branch counter");
	self->config.period = 20;
	self->config.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_INTR;
	if (query_caps(self->fd).features & PMUSKID_FEATURE_MSR_LBR)
		self->config.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	ASSERT_TRUE(become(USER));
	ASSERT_EQ(0, CONFIGURE());
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_START, 0));
	for (int i = 0; i < 1000; i++)
		getppid();
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_STOP, 0));
	samples = collect(self->fd, &self->config, &nr);
	for (const struct pmuskid_sample *sample = samples; sample < samples + nr; sample++) {
		bool kernel =
			(sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

		hidden += kernel;
		EXPECT_EQ(kernel, !!(sample->flags & PMUSKID_EXTRA_HIDDEN));
		EXPECT_EQ(kernel, !sample->ip);
		EXPECT_EQ(kernel, !sample->regs.mask);
		for (uint64_t i = 0; i < sample->nr_callchain; i++)
			EXPECT_TRUE((int64_t)sample->callchain[i] >= 0 ||
				    sample->callchain[i] >= PERF_CONTEXT_MAX);
		for (uint64_t i = 0; i < sample->nr_branches; i++)
			EXPECT_LE(0, (int64_t)(sample->branches[i].from | sample->branches[i].to));
	}
	EXPECT_LT(20, hidden);
}

static int64_t count_of_command(int fd, struct pmuskid_config config, char *path)
{
	char *argv[] = { path, "--version", NULL };
	const struct spawn_options options = { .argv = argv, .redirects_stdout = true };
	struct process child;

	if (process_spawn(&child, &options))
		return -1;
	config.pid = child.pid;
	config.flags |= PMUSKID_CONFIG_ON_EXEC;
	if (ioctl(fd, PMUSKID_IOC_CONFIGURE, &config) || process_start(&child) ||
	    process_wait(&child))
		return -1;
	return (int64_t)query_stats(fd).count;
}

TEST_F(access, a_set_uid_exec_ends_the_counting)
{
	int second = open_device();
	int64_t count;

	ASSERT_TRUE(shell("cp /usr/bin/pmuskid /tmp/set-uid"));
	ASSERT_EQ(0, chmod("/tmp/set-uid", 04755));
	ASSERT_TRUE(become(USER));
	EXPECT_LT(TEST_PERIOD, count_of_command(self->fd, self->config, "/usr/bin/pmuskid"));
	EXPECT_LT(0, query_stats(self->fd).produced);
	count = count_of_command(second, self->config, "/tmp/set-uid");
	EXPECT_LE(0, count);
	EXPECT_EQ(0, query_stats(second).produced);
	/* A clock also runs in the kernel, and exec starts it just before it takes it off. */
	if (machine_has_pmu())
		EXPECT_EQ(0, count);
}

TEST_HARNESS_MAIN
