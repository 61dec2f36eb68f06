/* SPDX-License-Identifier: GPL-2.0-only */
/* What the selftests of sampling share. They speak to the device directly. */
#ifndef PMUSKID_SELFTESTS_SAMPLER_H
#define PMUSKID_SELFTESTS_SAMPLER_H

#include <poll.h>

#include "common.h"
#include "pmu/perf_open.h"
#include "pmu/ring.h"
#include "pmu/session/session.h"

#define TEST_PERIOD 100003
#define RING_SIZE (1 << 18)

#define EXPECT_FAILS(call, error)                     \
	do {                                          \
		int result_ = (call), errno_ = errno; \
		EXPECT_EQ(-1, result_);               \
		EXPECT_EQ(error, errno_);             \
	} while (0)

#define EXPECT_REFUSED(fd, call, error, reason)                             \
	do {                                                                \
		EXPECT_FAILS(call, error);                                  \
		EXPECT_EQ(PMUSKID_REASON_##reason, query_caps(fd).refusal); \
	} while (0)

/* Two instructions an iteration. */
static inline void spin(uint64_t instructions)
{
	uint64_t left = instructions / 2;

#ifdef __aarch64__
	asm volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(left) : : "cc");
#else
	asm volatile("1: dec %0\n jnz 1b" : "+r"(left) : : "cc");
#endif
}

/* A session on the calling thread, in user mode; false if this machine cannot have one. */
static inline bool init_session_config(struct pmuskid_config *config, enum pmuskid_backend backend,
				       const char *name)
{
	struct pmuskid_event event;

	if (pmuskid_event_parse(name, &event) ||
	    (backend == PMUSKID_BACKEND_MSR && !event.encodings[0].has_msr))
		return false;
	*config = (struct pmuskid_config){
		.backend = backend,
		.flags = PMUSKID_CONFIG_USER,
		.period = TEST_PERIOD,
		.sample_type = PMUSKID_SAMPLE_ALWAYS,
		.ring_size = RING_SIZE,
		.nr_counters = 1,
		.counters = { backend == PMUSKID_BACKEND_MSR ? event.encodings[0].msr :
							       event.encodings[0].perf },
	};
	return true;
}

/* One event for each instruction. QEMU's arm64 interrupts promptly only on its cycle counter. */
static inline bool init_counter_config(struct pmuskid_config *config, enum pmuskid_backend backend)
{
#ifdef __aarch64__
	return init_session_config(config, backend, "cycles");
#else
	return init_session_config(config, backend, "instructions");
#endif
}

/* Any session at all. */
static inline bool init_any_config(struct pmuskid_config *config, enum pmuskid_backend backend)
{
	return init_counter_config(config, backend) ||
	       init_session_config(config, backend, "cpu-clock");
}

/* A running session's descriptor, or -1 with errno. */
static inline int start_session(const struct pmuskid_config *config)
{
	int fd = open_device(), err;

	if (!ioctl(fd, PMUSKID_IOC_CONFIGURE, config) && !ioctl(fd, PMUSKID_IOC_START, 0))
		return fd;
	err = errno;
	close(fd);
	errno = err;
	return -1;
}

static inline bool map_ring(int fd, int cpu, size_t size, struct ring *ring)
{
	int ring_fd = ioctl(fd, PMUSKID_IOC_RING, (unsigned long)cpu);
	bool mapped = ring_fd >= 0 && !ring_map(ring, ring_fd, size);

	close(ring_fd);
	return mapped;
}

static inline int nr_cpus(void)
{
	return (int)sysconf(_SC_NPROCESSORS_CONF);
}

struct collected {
	struct perf_event_attr attr;
	GArray *samples;
};

static inline int collect_record(const struct perf_event_header *record, void *context)
{
	struct collected *collected = context;
	struct pmuskid_sample sample;
	/* The sample points into the record, which lives as long as the test does. */
	int err = pmuskid_sample_parse(&collected->attr, g_memdup2(record, record->size), &sample);

	g_array_append_val(collected->samples, sample);
	return err;
}

/* Takes every waiting sample out of every ring. NULL if one is malformed. */
static inline struct pmuskid_sample *collect(int fd, const struct pmuskid_config *config,
					     size_t *nr)
{
	struct collected collected = {
		.attr = { .sample_type = config->sample_type,
			  .sample_regs_intr = SESSION_REGS,
			  .precise_ip = config->counters[0].precise },
		.samples = g_array_new(TRUE, FALSE, sizeof(struct pmuskid_sample)),
	};
	struct iovec pieces[2];
	struct ring ring;
	size_t done;

	*nr = 0;
	for (int cpu = 0; cpu < nr_cpus(); cpu++) {
		if (!map_ring(fd, cpu, config->ring_size, &ring))
			continue;
		if (ring_walk(pieces, ring_peek(&ring, pieces), collect_record, &collected, &done))
			return NULL;
		ring_consume(&ring, done);
		ring_unmap(&ring);
	}
	*nr = collected.samples->len;
	return (struct pmuskid_sample *)g_array_free(collected.samples, FALSE);
}

/*
 * When its handler runs long, perf lowers the machine's sample rate and so throttles. Under
 * emulation that depends on the host's load, so it is turned off for as long as the tests run.
 */
#define TIME_LIMIT "/proc/sys/kernel/perf_cpu_time_max_percent"

static pid_t harness;

static void __attribute__((__constructor__)) hold_sample_rate(void)
{
	harness = getpid();
	write_file("/proc/sys/kernel/perf_event_max_sample_rate", "100000");
	write_file(TIME_LIMIT, "0");
}

static void __attribute__((__destructor__)) release_sample_rate(void)
{
	if (getpid() == harness)
		write_file(TIME_LIMIT, "25");
}

static inline bool shell(const char *command)
{
	int status;

	return g_spawn_command_line_sync(command, NULL, NULL, &status, NULL) && !status;
}

/* A child that computes for ever, with a system call now and then. */
static inline pid_t start_spinner(void)
{
	pid_t pid = fork();

	if (pid)
		return pid;
	for (;;) {
		spin(TEST_PERIOD);
		getppid();
	}
}

/* Waits, for some seconds at most, until the session has produced @more samples beyond now. */
static inline bool wait_for_session_samples(int fd, uint64_t more)
{
	uint64_t expected_count = query_stats(fd).produced + more;

	for (int i = 0; i < 2000 && query_stats(fd).produced < expected_count; i++)
		usleep(5000);
	return query_stats(fd).produced >= expected_count;
}

#endif
