// SPDX-License-Identifier: LGPL-2.1-or-later
#include <signal.h>
#include <sys/ioctl.h>

#include "base/log.h"
#include "base/sysfs.h"
#include "pmu/backend.h"
#include "watchdog.h"

#define WATCHDOG_RING_SIZE (2 * PMUSKID_MIN_RING)

int pmuskid_watchdog_open(const struct pmuskid_watchdog_options *options,
			  struct pmuskid_tick **result)
{
	struct pmuskid_tick_config config = {
		.flags = PMUSKID_TICK_WATCHDOG,
		.period = options->limit_ns,
		.ring_size = WATCHDOG_RING_SIZE,
	};
	cpu_set_t cpus;
	int err = 0;

	if (config.period < PMUSKID_MIN_LIMIT || config.period > PMUSKID_MAX_TICK)
		return fail(-EINVAL, "the limit must be from 100us to 10s");
	/* This includes offline CPUs, whose counters start when they come online. */
	memset(&cpus, 0xff, sizeof(cpus));
	if (options->cpus)
		err = parse_cpu_list(options->cpus, &cpus);
	return err ?: tick_session_open(&config, options->event, &cpus, result);
}

/* The rings are read round-robin, so that one CPU's alarms cannot starve the others'. */
static bool read_next_alarm(struct pmuskid_tick *tick, struct pmuskid_alarm *alarm)
{
	for (guint i = 0; i < tick->rings->len; i++) {
		unsigned int index = tick->next_ring++ % tick->rings->len;

		if (tick_session_read_record(tick, index, alarm, sizeof(*alarm)))
			return true;
	}
	return false;
}

int pmuskid_watchdog_wait(struct pmuskid_tick *tick, int timeout_ms, struct pmuskid_alarm *alarm)
{
	if (read_next_alarm(tick, alarm))
		return 1;
	return tick_session_poll(tick, timeout_ms) ?: read_next_alarm(tick, alarm);
}

int watchdog_run_open(struct watchdog_run *run, const struct pmuskid_watchdog_options *options,
		      uint64_t duration_ns, char *const *argv, bool stdout_to_stderr)
{
	const struct spawn_options spawn = { .argv = argv, .redirects_stdout = stdout_to_stderr };
	int err;

	*run = (struct watchdog_run){ .duration_ns = duration_ns ?: INT64_MAX };
	err = argv ? process_spawn(&run->process, &spawn) : 0;
	if (!err)
		err = pmuskid_watchdog_open(options, &run->tick);
	if (err)
		watchdog_run_close(run);
	return err;
}

static int start_run(struct watchdog_run *run)
{
	unsigned int cpu_count = run->tick->rings->len;
	int err;

	log_info("watching %u CPU%s", cpu_count, cpu_count == 1 ? "" : "s");
	err = run->process.pid ? process_start(&run->process) : 0;
	run->drain_limit = cpu_count * (WATCHDOG_RING_SIZE / sizeof(struct pmuskid_alarm));
	run->start_us = g_get_monotonic_time();
	return err;
}

int watchdog_run_next(struct watchdog_run *run, struct pmuskid_alarm *alarm)
{
	int timeout_ms = 1, ret = run->start_us ? 0 : start_run(run);
	struct pmuskid_stats stats;

	while (!ret && timeout_ms && run->drain_limit) {
		bool has_exited = run->process.pid && process_poll_exit(&run->process, 0);

		timeout_ms = has_exited ? 0 : get_poll_timeout_ms(run->start_us, run->duration_ns);
		run->drain_limit -= !timeout_ms;
		ret = pmuskid_watchdog_wait(run->tick, timeout_ms, alarm);
	}
	run->interval_count += ret > 0 && !(alarm->flags & PMUSKID_ALARM_ONGOING);
	if (ret)
		return ret;
	if (ioctl(run->tick->fd, PMUSKID_IOC_STATS, &stats))
		return fail_device(run->tick->fd, "cannot read the totals");
	run->elapsed_ns = (g_get_monotonic_time() - run->start_us) * 1000;
	run->dropped_count = stats.dropped;
	run->unscheduled_ns = stats.time_enabled - stats.time_running;
	return 0;
}

void watchdog_run_close(struct watchdog_run *run)
{
	g_clear_pointer(&run->tick, pmuskid_tick_close);
	if (run->process.pid) {
		kill(run->process.pid, SIGTERM);
		process_wait(&run->process);
	}
}
