/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Time net of interrupts: regions, functions, whole commands, and the kernel's named regions. */
#ifndef PMUSKID_REGION_H
#define PMUSKID_REGION_H

#include <linux/pmuskid_time.h>

#include <pmuskid/dist.h>
#include <pmuskid/event.h>

#define PMUSKID_MAX_REGIONS 64 /* of one pmuskid_meter */

/* A thread's region context: its counters, interrupt totals and named regions. */
struct pmuskid_meter;
struct pmuskid_region;

/* Zero is the default for every field. */
struct pmuskid_meter_options {
	const struct pmuskid_event *event; /* a hardware event to count too, without modifiers */
	bool clock_only;		   /* use no counters */
	uint64_t reserved[4];		   /* zero */
};

/* One call of a region. It needs no initialisation, and is small enough for the stack. */
struct pmuskid_span {
	struct pmuskid_timing timing; /* the result, once it has ended */

	/* Private. */
	struct pmuskid_region *region;
	uint64_t sequence;
	uint32_t known;
	uint64_t start[PMUSKID_UNITS];
	struct pmuskid_ledger ledger;
	struct pmuskid_origin sources[PMUSKID_TOTAL_SOURCES];
	uint64_t reserved[4];
};

/*
 * Starts to track the calling thread, and calibrates, which takes some milliseconds. If cycles and
 * instructions cannot be counted, it logs a notice and measures nanoseconds. @options may be NULL.
 */
PMUSKID_API int pmuskid_meter_open(const struct pmuskid_meter_options *options,
				   struct pmuskid_meter **meter);

/* Also frees the regions of @meter and their statistics. */
PMUSKID_API void pmuskid_meter_close(struct pmuskid_meter *meter);

/* Finds the region @name of @meter, and creates it on first use. */
PMUSKID_API int pmuskid_region_get(struct pmuskid_meter *meter, const char *name,
				   struct pmuskid_region **region);

/*
 * Neither makes a system call, unless the kernel keeps user mode from reading counters. Spans may
 * nest and overlap. In any thread but the opener, and in a forked child, timing.known comes out 0.
 */
PMUSKID_API void pmuskid_region_begin(struct pmuskid_region *region, struct pmuskid_span *span);
PMUSKID_API void pmuskid_region_end(struct pmuskid_span *span);

/* A value of @pid that selects the regions of kernel modules. */
#define PMUSKID_KERNEL ((pid_t)(-1))

/*
 * The statistics of a process's regions (0 for this one), while they run, as an array to free().
 * A name that several threads use gives one entry.
 */
PMUSKID_API int pmuskid_regions_read(pid_t pid, struct pmuskid_region_stats **stats, size_t *nr);

/* The durations of a region's calls in nanoseconds, each within 1.6%. The maximum is exact. */
PMUSKID_API struct pmuskid_dist *pmuskid_region_dist(const struct pmuskid_region_stats *stats,
						     bool gross);

/* Reads the regions of @pid, and prints them as text or JSON. */
PMUSKID_API int pmuskid_regions_print(pid_t pid, enum pmuskid_format format, FILE *out);

/*
 * Prints the calls that @pid's regions complete in each @interval_ns, as a table or a line of JSON.
 * Returns after @interval_count intervals (unless 0), the exit of @pid, or pmuskid_interrupt().
 */
PMUSKID_API int pmuskid_regions_monitor(pid_t pid, uint64_t interval_ns, uint64_t interval_count,
					enum pmuskid_format format, FILE *out);

struct pmuskid_command_time {
	int status; /* as a shell would give it */
	uint64_t elapsed_ns;
	struct pmuskid_totals totals; /* summed over its threads and children, from exec to exit */
	struct pmuskid_tolls tolls;   /* the calibrated entry and exit overheads */
	struct pmuskid_event event;   /* with an empty name if there is no additional event */
	uint64_t reserved[4];	      /* zero */
};

/* Runs a command and waits for it. @stdout_to_stderr redirects its standard output. */
PMUSKID_API int pmuskid_time_command(const struct pmuskid_meter_options *options, char *const *argv,
				     bool stdout_to_stderr, struct pmuskid_command_time *time);
PMUSKID_API void pmuskid_command_time_print(const struct pmuskid_command_time *time,
					    enum pmuskid_format format, FILE *out);

/* The ptrace stops within a timed call. Each type has its own overhead. */
enum pmuskid_tracer_stop {
	PMUSKID_TRACER_STOP_BREAKPOINT,
	PMUSKID_TRACER_STOP_SYSCALL, /* at the entry or the exit of a system call */
	PMUSKID_TRACER_STOP_OTHER,   /* for a signal or a ptrace event */
	PMUSKID_TRACER_STOPS,
};

struct pmuskid_function_time {
	int status; /* as a shell would give it */
	uint64_t elapsed_ns;
	struct pmuskid_region_stats stats; /* of the outermost calls that returned */
	uint64_t unfinished_count; /* calls left by longjmp(), an exception, an exec or an exit */
	uint64_t stop_counts[PMUSKID_TRACER_STOPS];
	struct pmuskid_toll stop_overheads[PMUSKID_TRACER_STOPS]; /* already subtracted */
	struct pmuskid_event event; /* with an empty name if there is no additional event */
	uint64_t reserved[4];	    /* zero */
};

/* Runs a command under ptrace, and times its calls of @function in every thread. x86-64 only. */
PMUSKID_API int pmuskid_time_function(const struct pmuskid_meter_options *options,
				      const char *function, char *const *argv,
				      bool stdout_to_stderr, struct pmuskid_function_time *time);
PMUSKID_API void pmuskid_function_time_print(const struct pmuskid_function_time *time,
					     enum pmuskid_format format, FILE *out);

#endif
