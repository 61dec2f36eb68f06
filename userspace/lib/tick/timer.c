// SPDX-License-Identifier: LGPL-2.1-or-later
#include <signal.h>

#include "base/sysfs.h"
#include "timer.h"

/* Holds 0.17 s of ticks at the shortest period. */
#define MEASUREMENT_RING_SIZE (1U << 21)

static void *spin_until_closed(void *context)
{
	struct pmuskid_tick *tick = context;

	pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){});
	while (__atomic_load_n(&tick->spinning, __ATOMIC_RELAXED))
		;
	return NULL;
}

/* Counters stop while their CPU is halted, which this thread prevents. */
static int start_spin_thread(struct pmuskid_tick *tick, const cpu_set_t *cpus)
{
	pthread_attr_t attributes;
	sigset_t signals;

	sigfillset(&signals);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);
	pthread_attr_setsigmask_np(&attributes, &signals);
	tick->spinning = true;
	errno = pthread_create(&tick->spin_thread, &attributes, spin_until_closed, tick);
	if (errno)
		tick->spinning = false;
	pthread_attr_destroy(&attributes);
	return tick->spinning ? 0 : fail_errno("cannot run a thread on CPU %d", tick->first_cpu);
}

/* A NULL @text selects the current CPU. */
static int parse_single_cpu(const char *text, cpu_set_t *cpus)
{
	int err;

	if (!text) {
		CPU_ZERO(cpus);
		CPU_SET(sched_getcpu(), cpus);
		return 0;
	}
	err = parse_cpu_list(text, cpus);
	if (!err && CPU_COUNT(cpus) != 1)
		err = fail(-EINVAL, "a timer runs on one CPU, but '%s' is not a single CPU", text);
	return err;
}

int tick_timer_open(const struct pmuskid_tick_options *options, bool for_measurement,
		    struct pmuskid_tick **result)
{
	struct pmuskid_tick_config config = {
		.flags = (options->discipline ? PMUSKID_TICK_DISCIPLINE : 0) |
			 (for_measurement ? PMUSKID_TICK_HRTIMER : 0),
		.period = options->period_ns,
		.ring_size = for_measurement ? MEASUREMENT_RING_SIZE : PMUSKID_MIN_RING,
		.wakeup = for_measurement ? MEASUREMENT_RING_SIZE / 4 : 0,
	};
	g_autoptr(pmuskid_tick) tick = NULL;
	cpu_set_t cpus;
	int err;

	if (config.period < PMUSKID_MIN_TICK || config.period > PMUSKID_MAX_TICK)
		return fail(-EINVAL, "the period must be from 2us to 10s");
	err = parse_single_cpu(options->cpu, &cpus);
	if (!err)
		err = tick_session_open(&config, options->event, &cpus, &tick);
	if (!err && !options->may_halt)
		err = start_spin_thread(tick, &cpus);
	if (!err)
		*result = g_steal_pointer(&tick);
	return err;
}

int pmuskid_tick_open(const struct pmuskid_tick_options *options, struct pmuskid_tick **tick)
{
	return tick_timer_open(options, false, tick);
}

int64_t pmuskid_tick_wait(struct pmuskid_tick *tick, int timeout_ms, uint64_t *time)
{
	uint64_t previous_count = tick->tick_count;
	struct pmuskid_tick_record record;
	int err = tick_session_poll(tick, timeout_ms);

	while (tick_session_read_record(tick, 0, &record, sizeof(record))) {
		tick->tick_count = record.number + 1;
		if (time)
			*time = record.time;
	}
	return (int64_t)(tick->tick_count - previous_count) ?: err;
}
