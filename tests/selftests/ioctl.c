// SPDX-License-Identifier: GPL-2.0-only
/* The device's calls, and one refusal at a time: everything else in each request is valid. */
#include <sys/mman.h>

#include "base/sysfs.h"
#include "sampler.h"

#define RESIZED(command, size) (((command) & ~IOCSIZE_MASK) | (size) << IOCSIZE_SHIFT)

FIXTURE(device)
{
	int fd;
	struct pmuskid_config config;
};

FIXTURE_SETUP(device)
{
	self->fd = open_device();
	ASSERT_LE(0, self->fd);
	ASSERT_TRUE(init_any_config(&self->config, PMUSKID_BACKEND_PERF));
}

FIXTURE_TEARDOWN(device)
{
	close(self->fd);
}

/* After the refusal the same descriptor must still take the unchanged request. */
#define REFUSAL(name, change, error, reason)                                                     \
	TEST_F(device, name)                                                                     \
	{                                                                                        \
		struct pmuskid_config config = self->config;                                     \
		config.change;                                                                   \
		EXPECT_REFUSED(self->fd, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &config), error, \
			       reason);                                                          \
		EXPECT_EQ(0, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config));             \
	}

/* clang-format off */
REFUSAL(library_back_end, backend = PMUSKID_BACKEND_USER, EINVAL, NONE)
REFUSAL(unknown_flag, flags |= 1U << 31, EINVAL, NONE)
REFUSAL(no_privilege_level, flags = 0, EINVAL, NONE)
REFUSAL(cpus_and_inherit, flags |= PMUSKID_CONFIG_CPUS | PMUSKID_CONFIG_INHERIT, EINVAL, NONE)
REFUSAL(batch_on_perf, flags |= PMUSKID_CONFIG_BATCH, EINVAL, NONE)
REFUSAL(reserved_field, reserved = 1, EINVAL, NONE)
REFUSAL(period_zero, period = 0, EINVAL, PERIOD)
REFUSAL(period_one, period = 1, EINVAL, PERIOD)
REFUSAL(period_huge, period = 1ULL << 63, EINVAL, PERIOD)
REFUSAL(spread_too_wide, spread = TEST_PERIOD, EINVAL, PERIOD)
REFUSAL(unknown_field, sample_type |= PERF_SAMPLE_STACK_USER, EINVAL, NONE)
REFUSAL(missing_field, sample_type = PERF_SAMPLE_IP, EINVAL, NONE)
REFUSAL(no_counter, nr_counters = 0, EINVAL, NONE)
REFUSAL(too_many_counters, nr_counters = PMUSKID_MAX_COUNTERS + 1, EINVAL, NONE)
REFUSAL(unused_counter_set, counters[1].config = 1, EINVAL, NONE)
REFUSAL(precision_four, counters[0].precise = 4, EINVAL, NONE)
REFUSAL(no_such_pmu, counters[0].type = 9999, EOPNOTSUPP, EVENT)
REFUSAL(tracepoint, counters[0].type = PERF_TYPE_TRACEPOINT, EOPNOTSUPP, EVENT)
REFUSAL(breakpoint, counters[0].type = PERF_TYPE_BREAKPOINT, EOPNOTSUPP, EVENT)
REFUSAL(ring_too_small, ring_size = PMUSKID_MIN_RING / 2, EINVAL, NONE)
REFUSAL(ring_too_large, ring_size = PMUSKID_MAX_RING * 2, EINVAL, NONE)
REFUSAL(ring_not_a_power, ring_size = RING_SIZE + 4096, EINVAL, NONE)
REFUSAL(wakeup_too_late, wakeup = RING_SIZE, EINVAL, NONE)
REFUSAL(negative_pid, pid = -1, EINVAL, NONE)
REFUSAL(no_such_task, pid = INT32_MAX, ESRCH, NONE)
REFUSAL(empty_cpu_set, cpus = (uintptr_t)&config, EINVAL, NONE)
REFUSAL(size_without_cpus, cpus_size = 8, EINVAL, NONE)
/* clang-format on */

TEST_F(device, caps_give_the_version)
{
	EXPECT_EQ(PMUSKID_ABI_VERSION, query_caps(self->fd).version);
	EXPECT_TRUE(query_caps(self->fd).features & PMUSKID_FEATURE_PERF);
}

TEST_F(device, unknown_ioctls)
{
	EXPECT_FAILS(ioctl(self->fd, _IO(PMUSKID_IOC_MAGIC, 0xf0), 0), ENOTTY);
	EXPECT_FAILS(ioctl(self->fd, _IO(PMUSKID_IOC_MAGIC + 1, 0x11), 0), ENOTTY);
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config));
	EXPECT_FAILS(ioctl(self->fd, _IO(PMUSKID_IOC_MAGIC, 0x1f), 0), ENOTTY);
}

TEST_F(device, bad_addresses)
{
	EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_CAPS, NULL), EFAULT);
	EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_CONFIGURE, NULL), EFAULT);
	self->config.cpus = 1;
	self->config.cpus_size = 8;
	EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config), EFAULT);
}

TEST_F(device, calls_need_a_session)
{
	struct pmuskid_stats stats;

	EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_START, 0), EBADFD);
	EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_RING, 0), EBADFD);
	EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_STATS, &stats), EBADFD);
}

TEST_F(device, one_session_to_a_file)
{
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config));
	EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config), EEXIST);
}

TEST_F(device, older_and_newer_structures)
{
	struct {
		struct pmuskid_config config;
		uint64_t future;
	} newer = { self->config, 1 };
	struct {
		struct pmuskid_caps caps;
		uint64_t future;
	} caps = { .future = 1 };
	unsigned long configure = RESIZED(PMUSKID_IOC_CONFIGURE, sizeof(newer));
	int other = open_device();

	EXPECT_FAILS(ioctl(self->fd, configure, &newer), E2BIG);
	newer.future = 0;
	EXPECT_EQ(0, ioctl(self->fd, configure, &newer));
	EXPECT_EQ(0, ioctl(other,
			   RESIZED(PMUSKID_IOC_CONFIGURE,
				   offsetof(struct pmuskid_config, counters[1])),
			   &newer));
	EXPECT_EQ(0, ioctl(other, RESIZED(PMUSKID_IOC_CAPS, sizeof(caps)), &caps));
	EXPECT_EQ(0, caps.future);
}

TEST_F(device, bad_arguments_to_a_session)
{
	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config));
	EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_START, 1), EINVAL);
	EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_RING, 1UL << 32), ENXIO);
	EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_PERIOD, TEST_PERIOD), EINVAL);
	EXPECT_REFUSED(self->fd, ioctl(self->fd, PMUSKID_IOC_ARM, 0), EINVAL, PERIOD);
	EXPECT_EQ(PMUSKID_STATE_STOPPED, query_stats(self->fd).state);
}

TEST_F(device, rings_map_shared_and_whole)
{
	size_t size = RING_SIZE + getpagesize();
	int ring;

	ASSERT_EQ(0, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config));
	ring = ioctl(self->fd, PMUSKID_IOC_RING, 0);
	ASSERT_LE(0, ring);
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ, MAP_SHARED, self->fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ, MAP_PRIVATE, ring, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size + getpagesize(), PROT_READ, MAP_SHARED, ring, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ, MAP_SHARED, ring, getpagesize()));
	EXPECT_NE(MAP_FAILED, mmap(NULL, size, PROT_READ, MAP_SHARED, ring, 0));
}

/* An index and a few event bits are all that a caller can say of the MSRs. */
TEST_F(device, msr_takes_only_counters_and_event_bits)
{
	static const uint32_t indexes[] = { 8, 31, PMUSKID_INDEX_FIXED + 7, 0x1b, 0xc0000082 };
	struct pmuskid_config config;

	NEED(init_session_config(&config, PMUSKID_BACKEND_MSR, "branches"), "msr back end");
	config.counters[0].config |= 1 << 21; /* count the other hardware thread too */
	EXPECT_REFUSED(self->fd, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &config), EOPNOTSUPP,
		       EVENT);
	config.counters[0].config &= ~(1 << 21);
	for (size_t i = 0; i < G_N_ELEMENTS(indexes); i++) {
		config.counters[0].index = indexes[i];
		EXPECT_REFUSED(self->fd, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &config),
			       EOPNOTSUPP, EVENT);
	}
	config.counters[0].index = 0;
	EXPECT_EQ(0, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &config));
}

TEST_F(device, our_pmu_is_closed_to_perf)
{
	int64_t type = read_number("/sys/bus/event_source/devices/pmuskid/type");
	struct perf_event_attr attr = { .size = sizeof(attr), .type = (uint32_t)type };

	NEED(type != PMUSKID_UNKNOWN, "msr back end");
	EXPECT_EQ(-EOPNOTSUPP, perf_open(&attr, 0, -1, -1, "pmuskid"));
	self->config.counters[0].type = attr.type;
	EXPECT_REFUSED(self->fd, ioctl(self->fd, PMUSKID_IOC_CONFIGURE, &self->config), EOPNOTSUPP,
		       EVENT);
}

TEST_HARNESS_MAIN
