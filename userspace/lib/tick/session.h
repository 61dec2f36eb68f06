/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The module's tick sessions, on which timers and watchdogs are built. */
#ifndef PMUSKID_TICK_SESSION_H
#define PMUSKID_TICK_SESSION_H

#include <sched.h>
#include <pthread.h>

#include <pmuskid/tick.h>

#include "pmu/ring.h"

struct pmuskid_tick {
	int fd;
	struct pmuskid_event event;
	GArray *rings; /* of struct ring: one for each CPU, then the hrtimer's */
	int first_cpu;
	uint64_t tick_count;	/* returned by pmuskid_tick_wait() so far */
	unsigned int next_ring; /* that pmuskid_watchdog_wait() reads first */

	bool spinning;
	pthread_t spin_thread;
};

typedef struct pmuskid_tick pmuskid_tick;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pmuskid_tick, pmuskid_tick_close)

/* Completes @config with @cpus and with @event, which may be NULL, and starts a session. */
[[nodiscard]] int tick_session_open(struct pmuskid_tick_config *config,
				    const struct pmuskid_event *event, const cpu_set_t *cpus,
				    struct pmuskid_tick **result);

/* Consumes a ring's oldest record, which has at least @size bytes. False if the ring is empty. */
bool tick_session_read_record(struct pmuskid_tick *tick, unsigned int ring_index, void *record,
			      size_t size);

/* Waits for records. Fails if the module has disarmed the session. */
[[nodiscard]] int tick_session_poll(struct pmuskid_tick *tick, int timeout_ms);

/* The next poll timeout of a run of @duration_ns; 0 once the run is over or cancelled. */
int get_poll_timeout_ms(int64_t start_us, uint64_t duration_ns);

#endif
