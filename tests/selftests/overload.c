// SPDX-License-Identifier: GPL-2.0-only
/* Too many interrupts, and readers that stall or scribble. Getting to the end is half the test. */
#include "sampler.h"

FIXTURE(overload)
{
	struct pmuskid_config config;
	bool is_supported;
};

FIXTURE_VARIANT(overload)
{
	enum pmuskid_backend backend;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(overload, perf) { PMUSKID_BACKEND_PERF };
FIXTURE_VARIANT_ADD(overload, msr) { PMUSKID_BACKEND_MSR };
/* clang-format on */

FIXTURE_SETUP(overload)
{
	self->is_supported = init_counter_config(&self->config, variant->backend);
	self->config.ring_size = PMUSKID_MIN_RING;
	ASSERT_TRUE(move_to(0));
}

FIXTURE_TEARDOWN(overload)
{
}

static void expect_rate_limit(struct __test_metadata *_metadata,
			      const struct pmuskid_config *config)
{
	int fd = start_session(config);
	struct pmuskid_stats stats;
	size_t nr;

	ASSERT_LE(0, fd);
	do {
		spin(1000);
		stats = query_stats(fd);
	} while (!stats.throttled && !stats.lost && stats.state != PMUSKID_STATE_DISARMED);
	EXPECT_EQ(0, ioctl(fd, PMUSKID_IOC_STOP, 0));
	stats = query_stats(fd);
	EXPECT_TRUE(stats.throttled || stats.lost || stats.reason == PMUSKID_REASON_NMI_STORM);
	ASSERT_NE(NULL, collect(fd, config, &nr));
	EXPECT_EQ(stats.delivered, nr);
	EXPECT_EQ(stats.produced, nr + stats.dropped);
	close(fd);
}

TEST_F(overload, the_smallest_periods_in_the_kernel)
{
	static const uint64_t periods[] = { 2, 100, 500 };

	NEED(self->is_supported, "counter");
	self->config.flags |= PMUSKID_CONFIG_KERNEL;
	for (size_t i = 0; i < G_N_ELEMENTS(periods); i++) {
		self->config.period = periods[i];
		expect_rate_limit(_metadata, &self->config);
	}
}

TEST_F(overload, the_smallest_period_on_every_cpu_with_stacks)
{
	NEED(self->is_supported, "counter");
	self->config.flags |= PMUSKID_CONFIG_KERNEL | PMUSKID_CONFIG_CPUS;
	self->config.sample_type |= PERF_SAMPLE_CALLCHAIN;
	self->config.period = 2;
	expect_rate_limit(_metadata, &self->config);
}

TEST_F(overload, the_smallest_period_with_pebs)
{
	NEED(init_session_config(&self->config, variant->backend, "instructions:pp"), "PEBS");
	self->config.flags |= PMUSKID_CONFIG_KERNEL;
	self->config.period = 2;
	expect_rate_limit(_metadata, &self->config);
	if (variant->backend == PMUSKID_BACKEND_MSR && query_caps(open_device()).pebs_format >= 3) {
		self->config.flags |= PMUSKID_CONFIG_BATCH;
		expect_rate_limit(_metadata, &self->config);
	}
}

TEST_F(overload, a_stalled_reader_loses_only_what_is_counted)
{
	struct pmuskid_stats stats;
	size_t nr, more;
	int fd;

	NEED(self->is_supported, "counter");
	self->config.period = 20011;
	self->config.sample_type |= PERF_SAMPLE_REGS_INTR;
	fd = start_session(&self->config);
	while (query_stats(fd).dropped < 50)
		spin(TEST_PERIOD);
	ASSERT_NE(NULL, collect(fd, &self->config, &nr));
	while (query_stats(fd).delivered < nr + 50)
		spin(TEST_PERIOD);
	ASSERT_EQ(0, ioctl(fd, PMUSKID_IOC_STOP, 0));
	ASSERT_NE(NULL, collect(fd, &self->config, &more));
	stats = query_stats(fd);
	EXPECT_EQ(stats.delivered, nr + more);
	EXPECT_EQ(stats.count / self->config.period, nr + more + stats.dropped);
}

TEST_F(overload, a_lazy_ring_grows_to_its_full_size_without_a_reader)
{
	const size_t ring_size = 512 << 10, capacity = ring_size / 40;
	struct pmuskid_sample *samples;
	size_t sample_count;
	int fd;

	NEED(self->is_supported, "counter");
	self->config.period = 20011;
	self->config.ring_size = ring_size;
	self->config.flags |= PMUSKID_CONFIG_LAZY_RINGS;
	fd = start_session(&self->config);
	ASSERT_LE(0, fd);
	while (query_stats(fd).delivered < capacity - 1)
		spin(TEST_PERIOD);
	spin(TEST_PERIOD);
	ASSERT_EQ(0, ioctl(fd, PMUSKID_IOC_STOP, 0));
	samples = collect(fd, &self->config, &sample_count);
	ASSERT_EQ(capacity, sample_count);
	for (size_t i = 0; i < sample_count; i++)
		ASSERT_EQ(gettid(), samples[i].tid);
}

TEST_F(overload, an_unwritten_lazy_ring_reads_as_zeros)
{
	struct ring ring;
	int fd = open_device();

	NEED(self->is_supported, "counter");
	self->config.ring_size = 1 << 20;
	self->config.flags |= PMUSKID_CONFIG_LAZY_RINGS;
	ASSERT_EQ(0, ioctl(fd, PMUSKID_IOC_CONFIGURE, &self->config));
	ASSERT_TRUE(map_ring(fd, 0, self->config.ring_size, &ring));
	close(fd);
	for (size_t i = 0; i < ring.size; i++)
		ASSERT_EQ(0, ring.data[i]);
}

TEST_F(overload, a_corrupt_header_affects_only_its_reader)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct pmuskid_stats stats;
	struct ring ring;
	int fd;

	NEED(self->is_supported, "counter");
	self->config.period = 20011;
	fd = start_session(&self->config);
	ASSERT_TRUE(map_ring(fd, 0, PMUSKID_MIN_RING, &ring));
	for (int i = 0; i < 1000; i++) {
		memset(ring.control, g_rand_int_range(random, 0, 256), sizeof(*ring.control));
		if (i % 2)
			ring.control->data_tail =
				query_stats(fd).delivered * 40 -
				g_rand_int_range(random, -100, PMUSKID_MIN_RING + 100);
		spin(3 * self->config.period);
	}
	ASSERT_EQ(0, ioctl(fd, PMUSKID_IOC_STOP, 0));
	stats = query_stats(fd);
	EXPECT_LT(0, stats.dropped);
	EXPECT_EQ(stats.count / self->config.period, stats.delivered + stats.dropped);
}

TEST_HARNESS_MAIN
