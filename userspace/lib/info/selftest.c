// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/clock.h"
#include "base/sysfs.h"
#include "pmu/backend.h"
#include "pmu/perf_open.h"
#include "selftest.h"

#define LOOP_ITERATIONS 500000
#define LOOP_INSTRUCTIONS 2
#define LOCKED_ADD_COUNT 100

/* A prime, and long enough to avoid throttling: tens of microseconds on the fastest core. */
#define PERIOD 100003
#define TIMER_PERIOD_NS 200000

/* Starting and stopping run a little of the library, and each interrupt may count as one more. */
#define MAX_EXCESS_PERCENT 2

/* Long, because a guest's CPU time includes the time that its host spends elsewhere. */
#define TIMER_TIMEOUT_NS 500000000

static void run_reference_loop(void)
{
	uint64_t remaining = LOOP_ITERATIONS;

#ifdef __aarch64__
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(remaining) : : "cc");
#else
	asm volatile("1: dec %0; jnz 1b" : "+r"(remaining) : : "cc");
#endif
}

static int count_sample(const struct pmuskid_sample *sample, unsigned int, void *samples)
{
	++*(int64_t *)samples;
	return 0;
}

static int sample_loop(const struct pmuskid_session_options *options, int64_t *count,
		       int64_t *samples)
{
	bool is_timer = options->event->cause == PMUSKID_CAUSE_CLOCK;
	struct pmuskid_session *session = NULL;
	struct pmuskid_stats stats = { 0 };
	int ret = pmuskid_session_open(options, &session);
	int64_t deadline = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) + TIMER_TIMEOUT_NS;

	if (!ret)
		ret = pmuskid_session_start(session);
	if (!ret) {
		do
			run_reference_loop();
		while (is_timer && !pmuskid_session_read(session, count_sample, samples) &&
		       !*samples && read_clock_ns(CLOCK_THREAD_CPUTIME_ID) < deadline);
		ret = pmuskid_session_stop(session);
	}
	if (!ret)
		ret = pmuskid_session_read(session, count_sample, samples);
	if (ret >= 0)
		ret = pmuskid_session_stats(session, &stats);
	pmuskid_session_close(session);
	/* A counter that was never scheduled counts nothing, but is not dead. */
	if (!ret && !stats.count && (stats.reason || !stats.time_running))
		ret = fail_reason(stats.reason ? stats.reason : PMUSKID_REASON_UNSCHEDULED, 0);
	/* A counter that was multiplexed or throttled says nothing about the hardware. */
	if (!ret && (stats.throttled || stats.time_running < stats.time_enabled) && *samples)
		*count = PMUSKID_UNKNOWN;
	else if (!ret)
		*count = (int64_t)stats.count;
	return ret;
}

/* Runs the loop on one CPU of type @core, so that only that type's counter can count. */
static int sample_on_core_type(const struct core_type *core, struct pmuskid_session_options options,
			       int64_t *count, int64_t *samples)
{
	cpu_set_t affinity, cpus;
	char cpu_list[16];
	int cpu, ret = parse_cpu_list(core->cpus, &cpus);

	if (ret)
		return ret;
	if (sched_getaffinity(0, sizeof(affinity), &affinity) ||
	    sched_setaffinity(0, sizeof(cpus), &cpus))
		return fail_errno("cannot move to a CPU of type %s", core->pmu);
	cpu = sched_getcpu();
	snprintf(cpu_list, sizeof(cpu_list), "%d", cpu);
	options.cpus = cpu_list;
	ret = bind_to_cpu(cpu);
	if (!ret)
		ret = sample_loop(&options, count, samples);
	sched_setaffinity(0, sizeof(affinity), &affinity);
	return ret;
}

static enum selftest_status get_status(const struct selftest *test)
{
	int64_t expected = test->expected_count;

	if (test->count == PMUSKID_UNKNOWN)
		return SELFTEST_OK;
	if (!test->count)
		return SELFTEST_DEAD;
	if (expected != PMUSKID_UNKNOWN &&
	    (test->count < expected ||
	     test->count > expected + expected * MAX_EXCESS_PERCENT / 100))
		return SELFTEST_MISCOUNTS;
	return test->sample_count ? SELFTEST_OK : SELFTEST_NO_INTERRUPTS;
}

enum selftest_status selftest_run(const struct core_type *core, enum pmuskid_backend backend,
				  const char *name, GArray *selftests)
{
	g_autofree char *text = *core->name && *core->pmu ?
					g_strdup_printf("%s/%s/u", core->name, name) :
					g_strdup_printf("%s:u", name);
	struct selftest test = {
		.core = core, .backend = backend, .event = name, .expected_count = PMUSKID_UNKNOWN
	};
	struct pmuskid_event event;
	struct pmuskid_session_options options = { .event = &event,
						   .backend = backend,
						   .ring_size = PMUSKID_MIN_RING };

	if (pmuskid_event_parse(text, &event))
		return SELFTEST_NO_EVENT;
	options.period = event.cause == PMUSKID_CAUSE_CLOCK ? TIMER_PERIOD_NS : PERIOD;
	if (event.cause == PMUSKID_CAUSE_INSTRUCTION)
		test.expected_count = (int64_t)LOOP_ITERATIONS * LOOP_INSTRUCTIONS;
	else if (event.cause == PMUSKID_CAUSE_BRANCH)
		test.expected_count = LOOP_ITERATIONS;
	if (sample_on_core_type(core, options, &test.count, &test.sample_count))
		return SELFTEST_REFUSED;
	test.status = get_status(&test);
	g_array_append_val(selftests, test);
	return test.status;
}

bool has_speculative_locks(const struct core_type *core)
{
	struct perf_event_attr attr;
	struct pmuskid_event event;
	uint64_t count = 0;
	int fd, word = 0;

	/* Event 0x25 with unit mask 8 counts the locked instructions that SpecLockMap committed. */
	if (!uarch_between(core->uarch, UARCH_ZEN1, UARCH_ZEN5) ||
	    pmuskid_event_parse("r0825:u", &event))
		return false;
	perf_attr_init(&attr, &event, 0);
	attr.disabled = 0;
	fd = perf_open(&attr, 0, -1, -1, event.name);
	if (fd < 0)
		return false;
	for (int i = 0; i < LOCKED_ADD_COUNT; i++)
		__atomic_add_fetch((volatile int *)&word, 1, __ATOMIC_SEQ_CST);
	if (read(fd, &count, sizeof(count)) != sizeof(count))
		count = 0;
	close(fd);
	return count;
}
