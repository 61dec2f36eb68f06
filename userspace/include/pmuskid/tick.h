/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A counter as a timer, and as a watchdog for interrupts that stay disabled. */
#ifndef PMUSKID_TICK_H
#define PMUSKID_TICK_H

#include <linux/pmuskid_time.h>

#include <pmuskid/dist.h>
#include <pmuskid/event.h>

struct pmuskid_tick;

/* Zero is the default for every field but the period. */
struct pmuskid_tick_options {
	uint64_t period_ns;
	const struct pmuskid_event *event; /* core, reference or bus cycles; NULL for core cycles */
	const char *cpu;		   /* its number; NULL for the current CPU */
	bool discipline;		   /* adjust each period to CLOCK_MONOTONIC */
	bool may_halt;	      /* else a SCHED_IDLE thread spins, because halting stops counters */
	uint64_t reserved[4]; /* zero */
};

/* Calibrates for some milliseconds, and starts ticking. */
PMUSKID_API int pmuskid_tick_open(const struct pmuskid_tick_options *options,
				  struct pmuskid_tick **tick);
PMUSKID_API void pmuskid_tick_close(struct pmuskid_tick *tick);

/* Polls readable while pmuskid_tick_wait() or pmuskid_watchdog_wait() would not block. */
PMUSKID_API int pmuskid_tick_fd(const struct pmuskid_tick *tick);

/*
 * Waits as poll() would, and returns how many ticks there were since the last call: 0 after a
 * timeout or a signal. @time, if not NULL, gets the CLOCK_MONOTONIC nanoseconds of the last.
 */
PMUSKID_API int64_t pmuskid_tick_wait(struct pmuskid_tick *tick, int timeout_ms, uint64_t *time);

/* The jitter and drift of one timer. */
struct pmuskid_pace {
	uint64_t ticks;
	uint64_t dropped;	     /* ticks for which the ring had no space */
	struct pmuskid_dist *jitter; /* each interval minus the period */
	double drift;		     /* the mean interval / the period - 1; NaN if unknown */
	int64_t worst_error_ns;	     /* largest offset from the first tick plus whole periods */
	uint64_t reserved[4];	     /* zero */
};

struct pmuskid_tick_result {
	struct pmuskid_event event;
	unsigned int encoding;
	uint64_t period_ns;
	bool discipline;
	bool halted; /* the CPU was idle, and the counter missed that time */
	struct pmuskid_tick_status status;
	struct pmuskid_pace counter;
	struct pmuskid_pace hrtimer;
	uint64_t reserved[4]; /* zero */
};

/* Runs the counter and an hrtimer side by side on one CPU. Clear @result afterwards. */
PMUSKID_API int pmuskid_tick_measure(const struct pmuskid_tick_options *options,
				     uint64_t duration_ns, struct pmuskid_tick_result *result);
PMUSKID_API void pmuskid_tick_print(const struct pmuskid_tick_result *result,
				    enum pmuskid_format format, FILE *out);
PMUSKID_API void pmuskid_tick_result_clear(struct pmuskid_tick_result *result);

struct pmuskid_watchdog_options {
	uint64_t limit_ns;
	const struct pmuskid_event *event; /* NULL for ref-cycles, or else cycles */
	const char *cpus;		   /* as in "0-3,8"; NULL for all */
	uint64_t reserved[4];		   /* zero */
};

/* Close it with pmuskid_tick_close(). */
PMUSKID_API int pmuskid_watchdog_open(const struct pmuskid_watchdog_options *options,
				      struct pmuskid_tick **watchdog);

/* Waits as poll() would. Returns 1 with the next interrupts-off interval in @alarm, else 0. */
PMUSKID_API int pmuskid_watchdog_wait(struct pmuskid_tick *watchdog, int timeout_ms,
				      struct pmuskid_alarm *alarm);

/*
 * Watches until @duration_ns (unless 0) has passed, the command @argv (unless NULL) has exited, or
 * pmuskid_interrupt(). Text is printed at each alarm, JSON at the end.
 */
PMUSKID_API int pmuskid_watchdog_run(const struct pmuskid_watchdog_options *options,
				     uint64_t duration_ns, char *const *argv,
				     enum pmuskid_format format, FILE *out);

#endif
