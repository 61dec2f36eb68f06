// SPDX-License-Identifier: GPL-2.0-only
/* The ring-0 runway: where its interrupts land, and its errors. */
#include <linux/pmuskid_runway.h>

#include "sampler.h"

#define STI(trial) ((trial).start + PMUSKID_RUNWAY_MASKED * PMUSKID_RUNWAY_STEP)

FIXTURE(runway)
{
	int fd;
	bool is_supported;
	struct pmuskid_runway_config config;
	struct pmuskid_runway_shot trial;
};

FIXTURE_SETUP(runway)
{
	struct pmuskid_config config = { 0 };

	self->fd = open_device();
#ifdef __x86_64__
	self->is_supported = init_session_config(&config, PMUSKID_BACKEND_PERF, "instructions");
#endif
	self->config.counter = config.counters[0];
	self->trial.period = 1500;
}

FIXTURE_TEARDOWN(runway)
{
}

#define CREATE() ioctl(self->fd, PMUSKID_IOC_RUNWAY, &self->config)
#define RUN_TRIAL() ioctl(self->fd, PMUSKID_IOC_RUNWAY_SHOOT, &self->trial)
#define NEED_RUNWAY() NEED(self->is_supported, "x86 counters")

TEST_F(runway, only_the_nmi_lands_with_interrupts_off)
{
	int nmi_in_masked_count = 0, maskable_in_masked_count = 0;

	NEED_RUNWAY();
	ASSERT_EQ(0, CREATE());
	for (int i = 0; i < 100; i++) {
		ASSERT_EQ(0, RUN_TRIAL());
		nmi_in_masked_count +=
			self->trial.nmi >= self->trial.start && self->trial.nmi < STI(self->trial);
		maskable_in_masked_count +=
			self->trial.maskable && self->trial.maskable <= STI(self->trial) + 1;
	}
	EXPECT_EQ(0, maskable_in_masked_count);
	EXPECT_GE(nmi_in_masked_count, 90);
	EXPECT_GE(query_stats(self->fd).produced, 90);
}

TEST_F(runway, every_period_is_safe)
{
	NEED_RUNWAY();
	ASSERT_EQ(0, CREATE());
	for (int period = 2; period <= PMUSKID_RUNWAY_MASKED; period += 1 + period / 16) {
		self->trial.period = period;
		self->trial.flags = period % 2 ? PMUSKID_RUNWAY_UNMASKED : 0;
		ASSERT_EQ(0, RUN_TRIAL());
	}
}

TEST_F(runway, refuses_invalid_trials)
{
	NEED_RUNWAY();
	EXPECT_FAILS(RUN_TRIAL(), EBADFD);
	ASSERT_EQ(0, CREATE());
	EXPECT_FAILS(ioctl(self->fd, PMUSKID_IOC_RUNWAY_SHOOT, NULL), EFAULT);
	self->trial.flags = PMUSKID_RUNWAY_UNMASKED << 1;
	EXPECT_FAILS(RUN_TRIAL(), EINVAL);
	self->trial = (struct pmuskid_runway_shot){ .period = 1 };
	EXPECT_REFUSED(self->fd, RUN_TRIAL(), EINVAL, PERIOD);
	self->trial.period = PMUSKID_RUNWAY_MASKED + 1;
	EXPECT_REFUSED(self->fd, RUN_TRIAL(), EINVAL, PERIOD);
}

TEST_F(runway, refuses_precise_events_and_clocks)
{
	NEED_RUNWAY();
	self->config.counter.precise = 2;
	EXPECT_FAILS(CREATE(), EINVAL);
	self->config.counter = (struct pmuskid_counter){ .type = PERF_TYPE_SOFTWARE };
	EXPECT_REFUSED(self->fd, CREATE(), EOPNOTSUPP, EVENT);
}

TEST_F(runway, refuses_another_task)
{
	int status;

	NEED_RUNWAY();
	ASSERT_EQ(0, CREATE());
	if (!fork())
		_exit(RUN_TRIAL() ? errno : 0);
	wait(&status);
	EXPECT_EQ(EINVAL, WEXITSTATUS(status));
}

TEST_F(runway, needs_privileges_each_time)
{
	int other = open_device();

	NEED_RUNWAY();
	ASSERT_EQ(0, CREATE());
	ASSERT_EQ(0, setresuid(NOBODY, NOBODY, NOBODY));
	EXPECT_REFUSED(self->fd, RUN_TRIAL(), EPERM, CAP_PERFMON);
	EXPECT_REFUSED(other, ioctl(other, PMUSKID_IOC_RUNWAY, &self->config), EPERM, CAP_PERFMON);
}

TEST_HARNESS_MAIN
