// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sessions that end, move or lose their CPU in the middle of sampling. After each test the PMU is
 * free, its MSRs are as they were, and perf counts exactly.
 */
#include <sys/socket.h>
#include <sys/syscall.h>

#include "sampler.h"

/* What the interrupts during some million instructions can add, on a CPU that counts them. */
#define MAX_OVERCOUNT 1000

/* Selects, counts and controls of both vendors; those that the CPU lacks read as -1. */
static const uint32_t pmu_msrs[] = {
	0x186, 0x187, 0xc1,  0xc2,  0x309,	0x30a,	    0x38d,	0x38f,	    0x3f1,
	0x3f2, 0x600, 0x1c8, 0x1d9, 0xc0010000, 0xc0010200, 0xc0010201, 0xc0000301, 0xc0011033,
};

struct snapshot {
	uint64_t values[2][G_N_ELEMENTS(pmu_msrs)];
};

static struct snapshot snapshot(void)
{
	struct snapshot seen;

	memset(&seen, -1, sizeof(seen));
	for (int cpu = 0; cpu < MIN(nr_cpus(), 2); cpu++) {
		g_autofree char *path = g_strdup_printf("/dev/cpu/%d/msr", cpu);
		int fd = open(path, O_RDONLY);

		for (size_t i = 0; i < G_N_ELEMENTS(pmu_msrs); i++) {
			if (pread(fd, &seen.values[cpu][i], sizeof(uint64_t), pmu_msrs[i]) < 0)
				seen.values[cpu][i] = -1;
		}
		close(fd);
	}
	return seen;
}

static int open_perf_counter_on(pid_t pid, int cpu)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.config = PERF_COUNT_HW_INSTRUCTIONS,
					.exclude_kernel = 1 };

	return perf_open(&attr, pid, cpu, -1, "instructions");
}

static int open_perf_counter(void)
{
	return open_perf_counter_on(0, -1);
}

/*
 * Newer kernels call perf's driver, even when it has no event, on each CPU that it has ever
 * counted. It then turns the global control on, which a suspend may have left off.
 */
static void prime_perf_driver(void)
{
	for (int cpu = 0; cpu < nr_cpus() && machine_has_pmu(); cpu++)
		close(open_perf_counter_on(-1, cpu));
}

static int64_t count_spin(int fd, uint64_t instructions)
{
	int64_t before, after;

	if (read(fd, &before, sizeof(before)) < 0)
		return -1;
	spin(instructions);
	return read(fd, &after, sizeof(after)) < 0 ? -1 : after - before;
}

static bool perf_is_exact(void)
{
	int fd = open_perf_counter();
	int64_t first = count_spin(fd, 1000000),
		more = count_spin(fd, 3000000) - count_spin(fd, 1000000);

	close(fd);
	return first > 0 && llabs(more - 2000000) <= (counter_overcounts() ? MAX_OVERCOUNT : 0);
}

FIXTURE(lifecycle)
{
	struct pmuskid_config config;
	bool is_supported;
	bool are_msrs_modified; /* perf's own driver runs during the test, and leaves its values behind */
	struct snapshot before;
};

FIXTURE_VARIANT(lifecycle)
{
	enum pmuskid_backend backend;
	bool precise;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(lifecycle, perf) { PMUSKID_BACKEND_PERF, false };
FIXTURE_VARIANT_ADD(lifecycle, msr) { PMUSKID_BACKEND_MSR, false };
FIXTURE_VARIANT_ADD(lifecycle, msr_precise) { PMUSKID_BACKEND_MSR, true };
/* clang-format on */

FIXTURE_SETUP(lifecycle)
{
	if (variant->precise)
		self->is_supported =
			init_session_config(&self->config, variant->backend, "instructions:pp") ||
			init_session_config(&self->config, variant->backend, "ops:p");
	else
		self->is_supported = init_any_config(&self->config, variant->backend);
	self->are_msrs_modified = variant->backend == PMUSKID_BACKEND_PERF;
	if (self->is_supported && !self->are_msrs_modified && access("/dev/cpu/0/msr", F_OK))
		ASSERT_TRUE(shell("modprobe msr"));
	prime_perf_driver();
	self->before = snapshot();
}

FIXTURE_TEARDOWN(lifecycle)
{
	struct snapshot after = snapshot();
	int fd = open_device();

	EXPECT_EQ(0, query_caps(fd).msr_holder);
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(pmu_msrs) && !self->are_msrs_modified; i++) {
		EXPECT_EQ(self->before.values[i % 2][i / 2], after.values[i % 2][i / 2])
		{
			TH_LOG("MSR %#x of CPU %zu", pmu_msrs[i / 2], i % 2);
		}
	}
	if (machine_has_pmu())
		EXPECT_TRUE(perf_is_exact());
}

/* Forks a child that samples itself, and returns once it has samples. */
static pid_t start_owner(const struct pmuskid_config *config, int *socket)
{
	int ends[2], fd;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
		return -1;
	pid = fork();
	if (pid) {
		close(ends[1]);
		*socket = ends[0];
		return recv(*socket, &fd, sizeof(fd), MSG_PEEK) > 0 ? pid : -1;
	}
	fd = start_session(config);
	if (fd < 0)
		_exit(1);
	while (!query_stats(fd).produced)
		spin(TEST_PERIOD);
	send(ends[1], &fd, sizeof(fd), 0);
	for (;;)
		spin(TEST_PERIOD);
}

TEST_F(lifecycle, the_owner_is_killed)
{
	int socket;
	pid_t owner;

	NEED(self->is_supported, "such session");
	owner = start_owner(&self->config, &socket);
	ASSERT_LT(0, owner);
	kill_and_reap_child(owner);
}

TEST_F(lifecycle, the_descriptor_is_passed_on)
{
	int socket = -1, owner_fd, own_fd;
	pid_t owner;

	NEED(self->is_supported, "such session");
	self->config.pid = start_spinner();
	owner = start_owner(&self->config, &socket);
	ASSERT_LT(0, owner);
	ASSERT_LT(0, recv(socket, &owner_fd, sizeof(owner_fd), 0));
	own_fd = (int)syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, owner, 0), owner_fd, 0);
	ASSERT_LE(0, own_fd);
	kill_and_reap_child(owner);
	EXPECT_TRUE(wait_for_session_samples(own_fd, 5));
	close(own_fd);
	kill_and_reap_child(self->config.pid);
}

TEST_F(lifecycle, the_task_exits)
{
	uint64_t count;
	int fd;

	NEED(self->is_supported, "such session");
	self->config.pid = start_spinner();
	fd = start_session(&self->config);
	EXPECT_TRUE(wait_for_session_samples(fd, 5));
	kill_and_reap_child(self->config.pid);
	count = query_stats(fd).count;
	EXPECT_LT(0, count);
	EXPECT_EQ(0, ioctl(fd, PMUSKID_IOC_STOP, 0));
	EXPECT_EQ(0, ioctl(fd, PMUSKID_IOC_START, 0));
	EXPECT_EQ(count, query_stats(fd).count);
	close(fd);
}

TEST_F_TIMEOUT(lifecycle, children_fork_and_exec_while_it_closes, 300)
{
	pid_t parent;
	int fd;

	NEED(self->is_supported, "such session");
	parent = fork();
	if (!parent) {
		execlp("sh", "sh", "-c", "while :; do /usr/bin/pmuskid --version >/dev/null; done",
		       NULL);
		_exit(1);
	}
	self->config.pid = parent;
	self->config.flags |= PMUSKID_CONFIG_INHERIT;
	for (int i = 0; i < 3; i++) {
		fd = start_session(&self->config);
		EXPECT_TRUE(wait_for_session_samples(fd, 10));
		close(fd);
	}
	kill_and_reap_child(parent);
}

TEST_F(lifecycle, a_mapping_outlives_the_descriptor)
{
	struct ring ring;
	uint64_t head;
	int fd;

	NEED(self->is_supported, "such session");
	ASSERT_TRUE(move_to(0));
	fd = start_session(&self->config);
	ASSERT_TRUE(map_ring(fd, 0, RING_SIZE, &ring));
	while (!query_stats(fd).delivered)
		spin(TEST_PERIOD);
	close(fd);
	head = ring.control->data_head;
	spin(10 * TEST_PERIOD);
	EXPECT_EQ(head, ring.control->data_head);
	EXPECT_EQ(PERF_RECORD_SAMPLE, ((struct perf_event_header *)ring.data)->type);
	EXPECT_FAILS((int)syscall(SYS_delete_module, "pmuskid", O_NONBLOCK), EWOULDBLOCK);
}

TEST_F(lifecycle, the_module_stays_while_in_use)
{
	int fd;

	NEED(self->is_supported, "such session");
	fd = start_session(&self->config);
	ASSERT_LE(0, fd);
	EXPECT_FAILS((int)syscall(SYS_delete_module, "pmuskid", O_NONBLOCK), EWOULDBLOCK);
	close(fd);
}

TEST_F(lifecycle, a_cpu_goes_off_and_on)
{
	struct ring ring;
	uint64_t head;
	pid_t spinner;
	int fd;

	NEED(self->is_supported && nr_cpus() > 1, "such session, or no second CPU");
	self->are_msrs_modified = true;
	self->config.flags |= PMUSKID_CONFIG_CPUS;
	ASSERT_TRUE(move_to(1));
	spinner = start_spinner();
	fd = start_session(&self->config);
	ASSERT_TRUE(map_ring(fd, 1, RING_SIZE, &ring));
	EXPECT_TRUE(wait_for_session_samples(fd, 5));
	EXPECT_TRUE(set_cpu1_online(false));
	EXPECT_TRUE(wait_for_session_samples(fd, 5));
	kill_and_reap_child(spinner);
	ASSERT_TRUE(set_cpu1_online(true));

	head = ring.control->data_head;
	ring.control->data_tail = head;
	ASSERT_TRUE(move_to(1));
	for (int i = 0;
	     i < 1000 && __atomic_load_n(&ring.control->data_head, __ATOMIC_RELAXED) == head; i++) {
		spin(TEST_PERIOD);
		usleep(1000);
	}
	EXPECT_LT(head, ring.control->data_head);
	close(fd);
}

TEST_F_TIMEOUT(lifecycle, a_task_is_sampled_across_a_suspend, TEST_TIMEOUT_S)
{
	int fd;

	NEED(self->is_supported && can_suspend(), "such session, or no suspend to RAM");
	self->are_msrs_modified = true;
	self->config.pid = start_spinner();
	fd = start_session(&self->config);
	EXPECT_TRUE(wait_for_session_samples(fd, 5));
	EXPECT_TRUE(suspend_and_resume());
	EXPECT_TRUE(wait_for_session_samples(fd, 20));
	close(fd);
	kill_and_reap_child(self->config.pid);
}

/* The others go offline for it. */
TEST_F_TIMEOUT(lifecycle, the_boot_cpu_is_sampled_across_a_suspend, TEST_TIMEOUT_S)
{
	const uint64_t first = 1;
	pid_t spinner;
	int fd;

	NEED(self->is_supported && can_suspend(), "such session, or no suspend to RAM");
	self->are_msrs_modified = true;
	self->config.flags |= PMUSKID_CONFIG_CPUS;
	self->config.cpus = (uintptr_t)&first;
	self->config.cpus_size = sizeof(first);
	ASSERT_TRUE(move_to(0));
	spinner = start_spinner();
	fd = start_session(&self->config);
	EXPECT_TRUE(wait_for_session_samples(fd, 5));
	EXPECT_TRUE(suspend_and_resume());
	EXPECT_TRUE(wait_for_session_samples(fd, 20));
	EXPECT_GT(1ULL << 40, query_stats(fd).count);
	EXPECT_EQ(0, query_stats(fd).lost);
	close(fd);
	kill_and_reap_child(spinner);
}

/* IBS uses no core counter. */
static bool excludes_perf(const struct pmuskid_config *config)
{
	return config->backend == PMUSKID_BACKEND_MSR &&
	       config->counters[0].index != PMUSKID_INDEX_IBS;
}

TEST_F(lifecycle, perf_comes_first)
{
	int counter = open_perf_counter(), fd = open_device();

	NEED(self->is_supported && counter >= 0, "such session");
	self->are_msrs_modified = true;
	if (excludes_perf(&self->config)) {
		EXPECT_REFUSED(fd, ioctl(fd, PMUSKID_IOC_CONFIGURE, &self->config), EBUSY,
			       HELD_BY_PERF);
	} else {
		EXPECT_EQ(0, ioctl(fd, PMUSKID_IOC_CONFIGURE, &self->config));
		EXPECT_EQ(0, ioctl(fd, PMUSKID_IOC_START, 0));
	}
	EXPECT_TRUE(perf_is_exact());
	close(fd);
}

TEST_F(lifecycle, perf_comes_second)
{
	int fd;

	NEED(self->is_supported && machine_has_pmu(), "such session");
	fd = start_session(&self->config);
	if (excludes_perf(&self->config)) {
		EXPECT_EQ(-EBUSY, open_perf_counter());
		EXPECT_NE(NULL, strstr(pmuskid_error(), "msr session of lifecycle"));
	} else {
		self->are_msrs_modified = true;
		EXPECT_TRUE(perf_is_exact());
	}
	spin(5 * TEST_PERIOD);
	EXPECT_LT(0, query_stats(fd).delivered);
	close(fd);
}

TEST(two_sessions_race_for_the_pmu)
{
	struct pmuskid_config config;
	int status, wins = 0;

	NEED(init_counter_config(&config, PMUSKID_BACKEND_MSR), "msr back end");
	for (int racer = 0; racer < 2; racer++) {
		if (fork())
			continue;
		for (int i = 0; i < 20; i++) {
			int fd = start_session(&config);

			if (fd < 0 && errno != EBUSY)
				_exit(255);
			spin(2 * TEST_PERIOD);
			if (fd >= 0 && (query_caps(fd).msr_holder != getpid() ||
					query_stats(fd).delivered != 2))
				_exit(255);
			wins += fd >= 0;
			close(fd);
		}
		_exit(wins);
	}
	while (wait(&status) > 0) {
		ASSERT_TRUE(WIFEXITED(status));
		EXPECT_NE(255, WEXITSTATUS(status));
		wins += WEXITSTATUS(status);
	}
	EXPECT_LT(0, wins);
	EXPECT_TRUE(perf_is_exact());
}

/* The sleeper wakes in a kernel that has forgotten the module. */
TEST(a_sleeping_task_outlives_the_module)
{
	struct pmuskid_config config;
	int status;

	NEED(init_counter_config(&config, PMUSKID_BACKEND_MSR), "msr back end");
	config.pid = fork();
	if (!config.pid)
		_exit(raise(SIGSTOP));
	ASSERT_EQ(config.pid, waitpid(config.pid, &status, WUNTRACED));
	EXPECT_EQ(0, close(start_session(&config)));
	EXPECT_TRUE(shell("rmmod pmuskid"));
	kill(config.pid, SIGCONT);
	ASSERT_EQ(config.pid, waitpid(config.pid, &status, 0));
	EXPECT_EQ(0, status);
	EXPECT_TRUE(shell("insmod /modules/pmuskid.ko"));
}

TEST(raw_pebs_keeps_clear_of_kvm)
{
	struct pollfd ready = { .events = POLLIN };
	struct pmuskid_config config;
	int other = open_device();
	uint64_t produced;

	NEED(init_session_config(&config, PMUSKID_BACKEND_MSR, "branches:pp"), "raw PEBS");
	ready.fd = start_session(&config);
	ASSERT_LE(0, ready.fd);
	ASSERT_TRUE(shell("insmod /modules/kvm_intel.ko"));
	produced = query_stats(ready.fd).produced;
	spin(10 * TEST_PERIOD);
	EXPECT_EQ(produced, query_stats(ready.fd).produced);
	EXPECT_EQ(PMUSKID_STATE_DISARMED, query_stats(ready.fd).state);
	EXPECT_EQ(PMUSKID_REASON_KVM, query_stats(ready.fd).reason);
	EXPECT_EQ(1, poll(&ready, 1, 0));
	EXPECT_TRUE(ready.revents & POLLERR);
	EXPECT_REFUSED(ready.fd, ioctl(ready.fd, PMUSKID_IOC_START, 0), EBUSY, KVM);
	close(ready.fd);

	EXPECT_REFUSED(other, ioctl(other, PMUSKID_IOC_CONFIGURE, &config), EBUSY, KVM);
	config.counters[0].precise = 0;
	EXPECT_EQ(0, ioctl(other, PMUSKID_IOC_CONFIGURE, &config));
	EXPECT_TRUE(shell("rmmod kvm_intel"));
}

TEST_HARNESS_MAIN
