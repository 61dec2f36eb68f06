// SPDX-License-Identifier: GPL-2.0-only
/* Each portable name counts what it says, through each back end, on a loop that has one of each. */
#include <kselftest_harness.h>
#include <pmuskid/session.h>

#include "result/machine.h"

#define ROUNDS 50000
#define PERIOD 10007

extern const char at_load[], at_branch[];

/* The fence lets the divider go idle, which is how Intel tells one divide from the next. */
static __attribute__((__noinline__, __noclone__)) void run_loop(void)
{
	uint64_t remaining = ROUNDS, divisor = 3, value = 0, high = 0;

#ifdef __aarch64__
	asm volatile(
		"at_load: ldr %1, %3; udiv %2, %2, %1; isb; subs %0, %0, #1; at_branch: b.ne at_load"
		: "+r"(remaining), "=&r"(value), "+r"(high)
		: "m"(divisor)
		: "cc");
#else
	uint64_t low = 0;

	asm volatile("at_load: mov %4, %1; div %1; lfence; dec %0; at_branch: jnz at_load"
		     : "+r"(remaining), "=&r"(value), "+d"(high), "+a"(low)
		     : "m"(divisor)
		     : "cc");
#endif
}

struct sample_counts {
	const char *source_ip;
	uint64_t samples, on_source_ip;
};

static int count_sample(const struct pmuskid_sample *sample, unsigned int encoding, void *context)
{
	struct sample_counts *sample_counts = context;

	sample_counts->samples++;
	sample_counts->on_source_ip += sample->ip == (uintptr_t)sample_counts->source_ip;
	return 0;
}

/*
 * Returns whether this machine has the event. @count_per_round is its count a round, or 0 for any. Only with a
 * @source_ip are samples taken, since a throttle would spoil the count.
 */
static bool check_event(struct __test_metadata *_metadata, enum pmuskid_backend backend,
			const char *name, uint64_t count_per_round, const char *source_ip)
{
	struct pmuskid_event event;
	struct pmuskid_session_options options = { .event = &event,
						   .backend = backend,
						   .period = source_ip ? PERIOD :
									 PMUSKID_MAX_PERIOD >> 8 };
	struct sample_counts sample_counts = { .source_ip = source_ip };
	const struct perf_event_attr precise = { .precise_ip = 2 };
	struct pmuskid_session *session;
	struct pmuskid_stats stats;
	int ret = pmuskid_event_parse(name, &event);

	if (ret == -EOPNOTSUPP || ret == -ENODEV)
		return false;
	ASSERT_EQ(ret, 0);
	if (event.encodings[0].msr_obstacle == PMUSKID_REASON_NO_PMU &&
	    backend == PMUSKID_BACKEND_MSR)
		return false;
	ASSERT_EQ(pmuskid_session_open(&options, &session), 0)
	TH_LOG("%s: %s", name, pmuskid_error());
	ASSERT_EQ(pmuskid_session_start(session), 0);
	run_loop();
	ASSERT_EQ(pmuskid_session_stop(session), 0);
	ASSERT_GE(pmuskid_session_read(session, count_sample, &sample_counts), 0);
	ASSERT_EQ(pmuskid_session_stats(session, &stats), 0);
	pmuskid_session_close(session);

	EXPECT_TRUE(count_per_round ? stats.count >= count_per_round * ROUNDS &&
					      stats.count <= count_per_round * ROUNDS + 1000 :
				      stats.count)
	TH_LOG("%s counted %llu", name, stats.count);
	/* Without an eventing IP, the record is of the next instruction unless an LBR mends it. */
	if (source_ip && !recorded_pebs_reports_next(&precise, machine_get_cpuid()))
		EXPECT_TRUE(sample_counts.samples &&
			    sample_counts.on_source_ip == sample_counts.samples)
	TH_LOG("%s: %lu of %lu", name, sample_counts.on_source_ip, sample_counts.samples);
	return true;
}

static void check_events(struct __test_metadata *_metadata, enum pmuskid_backend backend)
{
	if (!check_event(_metadata, backend, "instructions:u", 5, NULL))
		SKIP(return, "no counters for this back end");
	check_event(_metadata, backend, "branches:u", 1, NULL);
	check_event(_metadata, backend, "cond-branches:u", 1, NULL);
	check_event(_metadata, backend, "loads:u", 1, NULL);
	check_event(_metadata, backend, "divides:u", 1, NULL);
	check_event(_metadata, backend, "cycles:u", 0, NULL);
	check_event(_metadata, backend, "ref-cycles:u", 0, NULL);
	check_event(_metadata, backend, "bus-cycles:u", 0, NULL);
	check_event(_metadata, backend, "instructions:uP", 5, NULL);
	check_event(_metadata, backend, "loads:upp", 0, at_load);
	check_event(_metadata, backend, "cond-branches:uppp", 0, at_branch);
}

TEST(user)
{
	check_events(_metadata, PMUSKID_BACKEND_USER);
}

TEST(perf)
{
	check_events(_metadata, PMUSKID_BACKEND_PERF);
}

TEST(msr)
{
	check_events(_metadata, PMUSKID_BACKEND_MSR);
}

TEST_HARNESS_MAIN
