// SPDX-License-Identifier: GPL-2.0-only
/*
 * call-cost EVENT BACKEND...: what the library's main calls take, then the ioctls beneath them and
 * perf's own. Each line has the median nanoseconds of processor time and of waiting included.
 */
#include <err.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <time.h>

#include <pmuskid/measure.h>
#include <pmuskid/region.h>
#include <pmuskid/status.h>

#include "pmu/perf_open.h"
#include "binary/search.h"

#define RUNS 7
#define PERIOD 20011
#define SAMPLES 2000

static struct pmuskid_event event;
static struct pmuskid_session_options options = { .event = &event, .period = PERIOD };
static struct pmuskid_session *session;
static struct pmuskid_config config;
static struct perf_event_attr attr;
static int fd;

static uint64_t get_time_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* @call gives how many units of work it did, or an error. @prepare is not timed. */
static void print_row(const char *via, const char *name, int (*prepare)(void), int (*call)(void),
		      int times)
{
	uint64_t busy[RUNS], elapsed[RUNS];

	for (int run = 0; run < RUNS; run++) {
		int units = 0, ret = prepare ? prepare() : 0;

		elapsed[run] = get_time_ns(CLOCK_MONOTONIC);
		busy[run] = get_time_ns(CLOCK_THREAD_CPUTIME_ID);
		for (int i = 0; i < times && ret >= 0; i++) {
			ret = call();
			units += MAX(ret, 1);
		}
		if (ret < 0)
			err(1, "%s, %s: %s", via, name, pmuskid_error());
		busy[run] = (get_time_ns(CLOCK_THREAD_CPUTIME_ID) - busy[run]) / units;
		elapsed[run] = (get_time_ns(CLOCK_MONOTONIC) - elapsed[run]) / units;
	}
	qsort(busy, RUNS, sizeof(*busy), compare_keys);
	qsort(elapsed, RUNS, sizeof(*elapsed), compare_keys);
	printf("%-16s %-34s %12" PRIu64 " %12" PRIu64 "\n", via, name, busy[RUNS / 2],
	       elapsed[RUNS / 2]);
}

static int parse_event(void)
{
	return pmuskid_event_parse(event.name, &(struct pmuskid_event){ 0 });
}

static int open_and_close(void)
{
	int ret = pmuskid_session_open(&options, &session);

	if (!ret)
		pmuskid_session_close(session);
	return ret;
}

static int start_and_stop(void)
{
	return pmuskid_session_start(session) ?: pmuskid_session_stop(session);
}

static int get_stats(void)
{
	return pmuskid_session_stats(session, &(struct pmuskid_stats){ 0 });
}

static int fill_ring(void)
{
	int ret = pmuskid_session_start(session);

	for (int i = 0; i < SAMPLES * PERIOD / 2; i++)
		asm volatile("");
	return ret ?: pmuskid_session_stop(session);
}

static int count_sample(const struct pmuskid_sample *sample, unsigned int encoding, void *count)
{
	++*(int *)count;
	return 0;
}

static int read_ring(void)
{
	int count = 0, ret = pmuskid_session_read(session, count_sample, &count);

	return ret < 0 ? ret : count;
}

static int run_measurement(void)
{
	const struct pmuskid_measure_options measure_options = { .event = &event,
								 .backend = options.backend,
								 .samples = 100 };
	struct pmuskid_measurement *measurement;
	int ret = pmuskid_measure(&measure_options, &measurement);

	if (!ret)
		pmuskid_measurement_free(measurement);
	return ret;
}

static int open_meter(void)
{
	struct pmuskid_meter *meter;
	int ret = pmuskid_meter_open(NULL, &meter);

	if (!ret)
		pmuskid_meter_close(meter);
	return ret;
}

static int list_sessions(void)
{
	struct pmuskid_session_status *sessions = NULL;
	size_t nr;
	int ret = pmuskid_status_list(&sessions, &nr);

	free(sessions);
	return ret;
}

static void time_library(const char *backend)
{
	g_autofree char *via = g_strconcat("library, ", backend, NULL);

	print_row(via, "open and close a session", NULL, open_and_close, 1);
	print_row(via, "measure 100 samples", NULL, run_measurement, 1);
	if (pmuskid_session_open(&options, &session))
		errx(1, "%s", pmuskid_error());
	print_row(via, "start and stop", NULL, start_and_stop, 100);
	print_row(via, "statistics", NULL, get_stats, 100);
	print_row(via, "read, for each sample", fill_ring, read_ring, 1);
	pmuskid_session_close(session);
}

static int configure(void)
{
	fd = open(PMUSKID_DEVICE, O_RDWR);
	return ioctl(fd, PMUSKID_IOC_CONFIGURE, &config);
}

static int configure_and_close(void)
{
	return configure() ?: close(fd);
}

static int ioctl_start_and_stop(void)
{
	return ioctl(fd, PMUSKID_IOC_START, 0) ?: ioctl(fd, PMUSKID_IOC_STOP, 0);
}

static int ioctl_stats(void)
{
	return ioctl(fd, PMUSKID_IOC_STATS, &(struct pmuskid_stats){ 0 });
}

static void time_ioctls(const char *backend)
{
	g_autofree char *via = g_strconcat("ioctl, ", backend, NULL);

	config = (struct pmuskid_config){
		.backend = options.backend,
		.flags = PMUSKID_CONFIG_USER,
		.period = PERIOD,
		.sample_type = PMUSKID_SAMPLE_ALWAYS,
		.ring_size = PMUSKID_MIN_RING,
		.nr_counters = 1,
		.counters = { options.backend == PMUSKID_BACKEND_MSR ? event.encodings[0].msr :
								       event.encodings[0].perf },
	};
	print_row(via, "open and close a session", NULL, configure_and_close, 1);
	configure();
	print_row(via, "start and stop", NULL, ioctl_start_and_stop, 100);
	print_row(via, "statistics", NULL, ioctl_stats, 100);
	close(fd);
}

static int perf_open_and_close(void)
{
	fd = perf_open(&attr, 0, -1, -1, event.name);
	return fd < 0 ? fd : close(fd);
}

static int perf_start_and_stop(void)
{
	return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ?: ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
}

static int perf_read(void)
{
	return read(fd, &(uint64_t){ 0 }, sizeof(uint64_t)) < 0 ? -1 : 0;
}

static void time_perf(void)
{
	perf_attr_init(&attr, &event, 0);
	attr.sample_period = PERIOD;
	print_row("perf_event_open", "open and close, with no ring", NULL, perf_open_and_close, 1);
	fd = perf_open(&attr, 0, -1, -1, event.name);
	print_row("perf_event_open", "start and stop", NULL, perf_start_and_stop, 100);
	print_row("perf_event_open", "statistics", NULL, perf_read, 100);
	close(fd);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: call-cost EVENT BACKEND...");
	if (pmuskid_event_parse(argv[1], &event))
		errx(1, "%s", pmuskid_error());
	print_row("library", "parse an event", NULL, parse_event, 100);
	time_perf();
	for (char **backend = argv + 2; *backend; backend++) {
		if (pmuskid_backend_parse(*backend, &options.backend))
			errx(2, "%s", pmuskid_error());
		time_library(*backend);
		if (options.backend != PMUSKID_BACKEND_USER)
			time_ioctls(*backend);
	}
	if (!access(PMUSKID_DEVICE, W_OK)) {
		print_row("library", "list the sessions", NULL, list_sessions, 10);
		print_row("library", "open and close a meter", NULL, open_meter, 1);
	}
	return 0;
}
