// SPDX-License-Identifier: GPL-2.0-only
/* Exact sampling sessions on the calling thread. tests/vm/exact.bats checks the samples' addresses. */
#include "sampler.h"

constexpr uint64_t SAMPLE_COUNT = 20;

FIXTURE(exact)
{
	struct pmuskid_config config;
	int fd;
};

FIXTURE_SETUP(exact)
{
	/* On a hybrid part, the session has only the encoding for the core type of CPU 0. */
	ASSERT_TRUE(move_to(0));
	self->fd = open_device();
	if (!(query_caps(self->fd).features & PMUSKID_FEATURE_EXACT) ||
	    !init_session_config(&self->config, PMUSKID_BACKEND_PERF, "cond-branches"))
		SKIP(_exit(HARNESS_SKIPPED), "the module cannot step here, or there is no PMU");
	self->config.exact_event = PMUSKID_EXACT_COND_BRANCHES;
	self->config.sample_type |= PERF_SAMPLE_RAW;
}

FIXTURE_TEARDOWN(exact)
{
	close(self->fd);
}

#define REFUSAL(name, change)                                                                \
	TEST_F(exact, refuses_##name)                                                        \
	{                                                                                    \
		self->config.change;                                                         \
		EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config), EINVAL); \
	}

REFUSAL(unknown_event, exact_event = PMUSKID_EXACT_COND_BRANCHES + 1)
REFUSAL(large_margin, margin = PMUSKID_MAX_PERIOD + 1)
REFUSAL(kernel_mode, flags |= PMUSKID_CONFIG_KERNEL)
REFUSAL(whole_cpus, flags |= PMUSKID_CONFIG_CPUS)
REFUSAL(msr_backend, backend = PMUSKID_BACKEND_MSR)
REFUSAL(branch_stack, sample_type |= PERF_SAMPLE_BRANCH_STACK)

/* The loop of spin() has two instructions, so the skid and the overshoot determine each other. */
TEST_F(exact, measures_skid_of_branches)
{
	struct pmuskid_sample *samples;
	size_t sample_count, measured_count = 0;

	self->config.flags |= PMUSKID_CONFIG_SKID;
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config));
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_START, 0));
	spin(2 * TEST_PERIOD * SAMPLE_COUNT + TEST_PERIOD);
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_STOP, 0));
	samples = collect(self->fd, &self->config, &sample_count);
	for (size_t i = 0; i < sample_count; i++) {
		const struct pmuskid_exact_data *data = samples[i].raw;

		if (data->skid < 0)
			continue;
		measured_count++;
		EXPECT_TRUE(samples[i].misc & PERF_RECORD_MISC_EXACT_IP);
		/* Some CPUs count the interrupt as up to three instructions. */
		EXPECT_LE(2 * samples[i].overshoot, data->skid);
		EXPECT_GE(2 * samples[i].overshoot + 4, data->skid);
	}
	EXPECT_LE(SAMPLE_COUNT / 2, measured_count);
}

/* With a margin above the period the thread is always being stepped, also within these calls. */
TEST_F(exact, ends_stepping_at_stop_and_close)
{
	self->config.period = 1000;
	self->config.margin = 2000;
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config));
	for (int round = 0; round < 2; round++) {
		uint64_t produced = query_stats(self->fd).produced, expected = produced + 3;

		ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_START, 0));
		/* An emulated self-IPI can be late by a whole time slice of the host. */
		while (query_stats(self->fd).produced < expected)
			spin(1000);
		ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_STOP, 0));
		produced = query_stats(self->fd).produced;
		spin(5000);
		EXPECT_EQ(produced, query_stats(self->fd).produced);
	}
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_START, 0));
	spin(1000);
}

TEST_HARNESS_MAIN
