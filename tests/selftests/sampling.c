// SPDX-License-Identifier: GPL-2.0-only
/* What sessions count, and what their samples hold. */
#include <pthread.h>

#include "sampler.h"

#define PERIODS 50

FIXTURE(sampling)
{
	struct pmuskid_config config;
	bool is_supported;
	struct pmuskid_sample *samples;
	size_t nr;
};

FIXTURE_VARIANT(sampling)
{
	enum pmuskid_backend backend;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(sampling, perf) { PMUSKID_BACKEND_PERF };
FIXTURE_VARIANT_ADD(sampling, msr) { PMUSKID_BACKEND_MSR };
/* clang-format on */

FIXTURE_SETUP(sampling)
{
	self->is_supported = init_counter_config(&self->config, variant->backend);
}

FIXTURE_TEARDOWN(sampling)
{
}

/* Samples @work into the fixture, and gives the statistics. */
#define SAMPLE(work)                                                    \
	({                                                              \
		int fd_ = start_session(&self->config);                 \
		struct pmuskid_stats stats_;                            \
		ASSERT_LE(0, fd_);                                      \
		work;                                                   \
		ASSERT_EQ(0, ioctl(fd_, PMUSKID_IOC_STOP, 0));          \
		stats_ = query_stats(fd_);                              \
		self->samples = collect(fd_, &self->config, &self->nr); \
		ASSERT_NE(NULL, self->samples);                         \
		close(fd_);                                             \
		stats_;                                                 \
	})

TEST_F(sampling, one_sample_a_period)
{
	struct pmuskid_stats stats;
	/* The interrupt itself can add some instructions. */
	int64_t max_overshoot = counter_overcounts() ? 8 : 0;
	uint64_t time = 0;

	NEED(self->is_supported, "counter");
	ASSERT_TRUE(move_to(0));
	stats = SAMPLE(spin(PERIODS * TEST_PERIOD));
	EXPECT_LE(PERIODS * TEST_PERIOD, stats.count);
	EXPECT_GT(PERIODS * TEST_PERIOD + 1000, stats.count);
	EXPECT_EQ(PERIODS, stats.delivered);
	EXPECT_EQ(stats.time_enabled, stats.time_running);
	ASSERT_EQ(PERIODS, self->nr);
	for (size_t i = 0; i < self->nr; i++) {
		EXPECT_EQ(getpid(), self->samples[i].pid);
		EXPECT_EQ(0, self->samples[i].cpu);
		EXPECT_LE(0, self->samples[i].overshoot);
		EXPECT_GE(max_overshoot, self->samples[i].overshoot);
		EXPECT_LT(time, self->samples[i].time);
		time = self->samples[i].time;
	}
}

TEST_F(sampling, varied_periods_add_up_to_the_count)
{
	uint64_t sum = 0, changes = 0;
	struct pmuskid_stats stats;

	NEED(self->is_supported, "counter");
	ASSERT_TRUE(move_to(0));
	self->config.spread = TEST_PERIOD / 4;
	self->config.sample_type |= PERF_SAMPLE_PERIOD;
	stats = SAMPLE(spin(PERIODS * TEST_PERIOD));
	for (size_t i = 0; i < self->nr; i++) {
		EXPECT_LE(TEST_PERIOD - TEST_PERIOD / 4, self->samples[i].period);
		EXPECT_GE(TEST_PERIOD + TEST_PERIOD / 4, self->samples[i].period);
		changes += i && self->samples[i].period != self->samples[i - 1].period;
		sum += self->samples[i].period;
	}
	EXPECT_LT(PERIODS / 2, changes);
	EXPECT_GE(stats.count, sum);
	EXPECT_GE(sum + TEST_PERIOD + TEST_PERIOD / 4, stats.count);
}

static void migrate_between_cpus(void)
{
	for (int i = 0; i < 3 * PERIODS; i++) {
		move_to(i % 2);
		spin(TEST_PERIOD / 3);
	}
}

TEST_F(sampling, the_period_survives_migration)
{
	struct pmuskid_stats stats;
	size_t on_first = 0;

	NEED(self->is_supported && nr_cpus() > 1, "counter, or second CPU");
	stats = SAMPLE(migrate_between_cpus());
	EXPECT_EQ(stats.count / TEST_PERIOD, stats.delivered);
	for (size_t i = 0; i < self->nr; i++)
		on_first += !self->samples[i].cpu;
	EXPECT_LT(0, on_first);
	EXPECT_LT(on_first, self->nr);
}

static void *spin_thread(void *unused)
{
	spin(PERIODS * TEST_PERIOD);
	return NULL;
}

static void run_thread_and_child(void)
{
	pid_t child = fork();
	pthread_t thread;

	if (!child) {
		spin(PERIODS * TEST_PERIOD);
		_exit(0);
	}
	pthread_create(&thread, NULL, spin_thread, NULL);
	pthread_join(thread, NULL);
	waitpid(child, NULL, 0);
}

TEST_F(sampling, threads_and_children_only_if_asked)
{
	size_t threads = 0, children = 0;

	NEED(self->is_supported, "counter");
	SAMPLE(run_thread_and_child());
	EXPECT_GT(2, self->nr);

	self->config.flags |= PMUSKID_CONFIG_INHERIT;
	SAMPLE(run_thread_and_child());
	for (size_t i = 0; i < self->nr; i++) {
		children += self->samples[i].pid != getpid();
		threads += self->samples[i].pid == getpid() && self->samples[i].tid != getpid();
	}
	/* Perf may swap two tasks' counters, and with them part of a period. */
	EXPECT_LE(PERIODS - 5, MIN(threads, children));
	EXPECT_GE(PERIODS + 5, MAX(threads, children));
}

static void *spin_after_barrier(void *barrier)
{
	pthread_barrier_wait(barrier);
	return spin_thread(NULL);
}

TEST_F(sampling, a_start_finds_threads_born_since_the_configuration)
{
	pthread_barrier_t barrier;
	int fd = open_device();
	pthread_t thread;

	NEED(self->is_supported, "counter");
	self->config.flags |= PMUSKID_CONFIG_THREADS | PMUSKID_CONFIG_INHERIT;
	ASSERT_EQ(0, ioctl(fd, PMUSKID_IOC_CONFIGURE, &self->config));
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, spin_after_barrier, &barrier);
	ASSERT_EQ(0, ioctl(fd, PMUSKID_IOC_START, 0));
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
	EXPECT_LE(PERIODS, query_stats(fd).delivered);
}

TEST_F(sampling, a_stop_reaches_the_children)
{
	uint64_t produced;
	pid_t child;
	int fd;

	NEED(self->is_supported, "counter");
	self->config.flags |= PMUSKID_CONFIG_INHERIT;
	fd = start_session(&self->config);
	child = start_spinner();
	EXPECT_TRUE(wait_for_session_samples(fd, 10));
	EXPECT_EQ(0, ioctl(fd, PMUSKID_IOC_STOP, 0));
	produced = query_stats(fd).produced;
	usleep(50000);
	EXPECT_EQ(produced, query_stats(fd).produced);
	kill_and_reap_child(child);

	EXPECT_EQ(0, ioctl(fd, PMUSKID_IOC_START, 0));
	spin(10 * TEST_PERIOD);
	EXPECT_LE(produced + 10, query_stats(fd).produced);
}

TEST_F(sampling, whole_cpus_see_other_tasks)
{
	uint64_t last_cpu = 1ULL << (nr_cpus() - 1);
	size_t child_sample_count = 0;
	pid_t child;

	NEED(self->is_supported, "counter");
	ASSERT_TRUE(move_to(nr_cpus() - 1));
	child = start_spinner();
	self->config.flags |= PMUSKID_CONFIG_CPUS;
	self->config.cpus = (uintptr_t)&last_cpu;
	self->config.cpus_size = sizeof(last_cpu);
	SAMPLE(wait_for_session_samples(fd_, 20));
	kill_and_reap_child(child);
	for (size_t i = 0; i < self->nr; i++) {
		EXPECT_EQ(nr_cpus() - 1, self->samples[i].cpu);
		child_sample_count += self->samples[i].pid == child;
	}
	EXPECT_LE(15, child_sample_count);
}

TEST_F(sampling, poll_waits_for_the_watermark)
{
	struct pollfd ready = { .events = POLLIN };

	NEED(self->is_supported, "counter");
	ASSERT_TRUE(move_to(0));
	self->config.wakeup = 1024;
	ready.fd = start_session(&self->config);
	spin(10 * TEST_PERIOD);
	EXPECT_EQ(0, poll(&ready, 1, 0));
	close(ready.fd);

	self->config.pid = start_spinner();
	ready.fd = start_session(&self->config);
	EXPECT_EQ(1, poll(&ready, 1, 20000));
	EXPECT_EQ(POLLIN, ready.revents);
	kill_and_reap_child(self->config.pid);
	ASSERT_NE(NULL, collect(ready.fd, &self->config, &self->nr));
	EXPECT_LE(1024 / 40, self->nr);
	EXPECT_EQ(0, poll(&ready, 1, 0));
}

TEST_F(sampling, arming_gives_one_sample)
{
	int fd = open_device();

	NEED(self->is_supported, "counter");
	ASSERT_EQ(0, ioctl(fd, PMUSKID_IOC_CONFIGURE, &self->config));
	for (uint64_t trial_count = 1; trial_count <= 3; trial_count++) {
		ASSERT_EQ(0, ioctl(fd, PMUSKID_IOC_ARM, 1000));
		spin(5 * TEST_PERIOD);
		EXPECT_EQ(trial_count, query_stats(fd).produced);
	}
}

#ifdef __x86_64__
#define MARK 0x1234567890abcdefULL

extern const char marked_load[], marked_jump[];
static uint64_t loaded_word;

static void __attribute__((__noinline__, __noclone__)) load_and_jump(uint64_t times)
{
	asm volatile("marked_load: mov (%1), %%rax\n dec %0\n marked_jump: jnz marked_load"
		     : "+r"(times)
		     : "r"(&loaded_word), "b"(MARK)
		     : "rax", "cc");
}

TEST_F(sampling, a_pebs_record_comes_with_its_landing)
{
	const unsigned int rbx = 1;
	uint64_t value = 0;

	NEED(init_session_config(&self->config, variant->backend, "loads:pp"), "PEBS");
	self->config.flags |= PMUSKID_CONFIG_PAIR;
	self->config.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT |
				    PERF_SAMPLE_REGS_INTR;
	SAMPLE(load_and_jump(10 * TEST_PERIOD + TEST_PERIOD / 2));
	ASSERT_EQ(10, self->nr);
	for (size_t i = 0; i < self->nr; i++) {
		const struct pmuskid_sample *sample = &self->samples[i];

		EXPECT_EQ((uintptr_t)marked_load, sample->ip);
		EXPECT_TRUE(sample->misc & PERF_RECORD_MISC_EXACT_IP);
		EXPECT_LT(sample->ip, sample->landing);
		EXPECT_GE((uintptr_t)marked_jump, sample->landing);
		EXPECT_EQ((uintptr_t)&loaded_word, sample->data_address);
		EXPECT_TRUE(pmuskid_regs_get(&sample->regs, rbx, &value));
		EXPECT_EQ(MARK, value);
	}
}

TEST_F(sampling, the_lbr_holds_the_loop)
{
	int fd = open_device(), loops = 0;

	NEED(self->is_supported && query_caps(fd).features & PMUSKID_FEATURE_MSR_LBR, "LBR");
	self->config.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	SAMPLE(load_and_jump(TEST_PERIOD + TEST_PERIOD / 6));
	ASSERT_EQ(3, self->nr);
	for (size_t i = 0; i < self->nr; i++) {
		const struct perf_branch_entry *branch = self->samples[i].branches;

		ASSERT_LT(0, self->samples[i].nr_branches);
		/* A timer interrupt within this round of the loop leaves its return on top. */
		if ((int64_t)branch->from < 0)
			continue;
		EXPECT_EQ((uintptr_t)marked_jump, branch->from);
		EXPECT_EQ((uintptr_t)marked_load, branch->to);
		loops++;
	}
	EXPECT_LT(0, loops);
}
#endif

TEST(perf_sessions_run_side_by_side)
{
	struct pmuskid_config config;
	int first, second;

	NEED(init_session_config(&config, PMUSKID_BACKEND_PERF, "branches"), "branch counter");
	first = start_session(&config);
	config.period *= 2;
	second = start_session(&config);
	spin(2 * PERIODS * TEST_PERIOD);
	EXPECT_EQ(PERIODS, query_stats(first).delivered);
	EXPECT_EQ(PERIODS / 2, query_stats(second).delivered);
}

TEST(a_session_without_a_counter_says_so)
{
	struct pmuskid_config config;
	int fd = -1;

	NEED(init_session_config(&config, PMUSKID_BACKEND_PERF, "branches"), "branch counter");
	config.ring_size = PMUSKID_MIN_RING;
	for (int i = 0; i < 12; i++)
		fd = start_session(&config);
	ASSERT_LE(0, fd);
	spin(TEST_PERIOD);
	EXPECT_EQ(PMUSKID_REASON_UNSCHEDULED, query_stats(fd).reason);
	EXPECT_EQ(0, query_stats(fd).count);
}

TEST_HARNESS_MAIN
