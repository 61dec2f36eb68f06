/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The state of a sampling session, and the operations on it that all back ends share. */
#ifndef PMUSKID_SESSION_CONTEXT_H
#define PMUSKID_SESSION_CONTEXT_H

#include <sched.h>

#include "base/array.h"
#include "pmu/backend.h"
#include "pmu/ring.h"

#ifdef __aarch64__
#define SESSION_REGS PMUSKID_REGS_ARM64
#else
#define SESSION_REGS PMUSKID_REGS_X86
#endif

#define IBS_PER_TASK_ERROR "this kernel's IBS cannot follow a task; use -a or --backend msr"

struct session_encoding {
	struct perf_event_attr attr;
	cpu_set_t cpus;
	GArray *ids;
};

struct session_ring {
	struct ring ring;
	unsigned int encoding; /* of the samples that have no id */
	bool has_samples;      /* false for a sideband ring of a module session */
	uint64_t head_at_retune;
};

/* An event from perf_event_open() */
struct session_counter {
	int fd;
	int cpu;
	uint64_t count_at_period_change;
};

struct pmuskid_session {
	struct pmuskid_session_options options;
	struct pmuskid_event event;
	enum pmuskid_backend backend;
	struct session_encoding encodings[PMUSKID_MAX_COUNTERS];
	cpu_set_t cpus;
	bool all_cpus;
	GArray *rings; /* of struct session_ring; sideband rings come first */
	int epoll_fd;

	int device; /* -1 for the user back end */
	bool has_module_sideband;

	/* The user back end's sampling events, or a module session's sideband events */
	GArray *counters;
	size_t perf_ring_size;
	bool exceeds_memlock;		 /* mapping a ring failed for that reason */
	int uevent_fd;			 /* announces CPUs that come online, or -1 */
	int clone_barrier_fd;		 /* see open_clone_barrier(); or -1 */
	struct pmuskid_stats user_stats; /* counted from the user back end's records */
	bool is_next_sample_throttled;
	bool is_draining_mixed_records; /* the callback's samples have other records among them */

	uint64_t period; /* the mean, if @has_random_period */
	bool has_random_period;
	int retune_timer_fd; /* or -1 */
	struct pmuskid_stats stats_at_retune;

	bool is_oneshot;
	bool is_overflow_pending; /* the user back end was armed, and has had no sample since */
	uint64_t oneshot_period;
};

/* Makes pmuskid_session_fd() readable whenever @fd is. */
[[nodiscard]] int session_poll_fd(struct pmuskid_session *session, int fd);

[[nodiscard]] int session_add_ring(struct pmuskid_session *session, int fd, size_t size,
				   unsigned int encoding, bool has_samples);

/* Sets each encoding's attr from the options, the event and the period. */
void session_init_attrs(struct pmuskid_session *session);

/* For a caller who may not count kernel mode, and did not ask for it explicitly. */
void session_exclude_kernel(struct pmuskid_session *session);

/* Like parse_cpu_list(), but NULL or "" gives the CPUs that are present, online or not. */
[[nodiscard]] int parse_present_cpus(const char *list, cpu_set_t *cpus);

/* RLIMIT_MEMLOCK in bytes, or a value too large to matter if it does not apply. */
uint64_t get_memlock_limit(void);

#endif
