/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How many events early a replay tool must arm its counter, so as never to stop too late. */
#ifndef PMUSKID_MARGIN_H
#define PMUSKID_MARGIN_H

#include <pmuskid/measure.h>

/* The event that replay tools count. */
#ifdef __aarch64__
#define PMUSKID_MARGIN_EVENT "branches"
#else
#define PMUSKID_MARGIN_EVENT "cond-branches"
#endif

enum pmuskid_condition {
	PMUSKID_CONDITION_IDLE, /* nothing is added to the machine's own work */
	PMUSKID_CONDITION_LOAD, /* threads preempt the tracee, and thrash the caches */
	PMUSKID_NR_CONDITIONS,
};

/* Zero is the default for every field but the event. */
struct pmuskid_margin_options {
	const struct pmuskid_event *event;
	uint64_t samples;  /* by default 10,000, or with @miss_rate as many as that takes */
	double miss_rate;  /* the share of stops that may be late; by default none that was seen */
	double confidence; /* of the bounds; by default 0.95 */
	uint64_t reach;	   /* events to wait for each stop; by default 2^22 */
	const char *cpus;  /* the first of these of each core type; by default where we run */
	const char *condition;	 /* "idle" or "load"; by default both, interleaved */
	const uint64_t *margins; /* more candidates to evaluate */
	size_t nr_margins;
	uint64_t period; /* events between stops: from this to twice this; by default it depends */
	/*
	 * NULL-terminated: a program to stop in place of the loop, with its threads and children. It
	 * runs to its end on each core type, and its standard output goes to standard error. @samples
	 * is then a limit. The calling thread must have no other tracee.
	 */
	char *const *command;
	uint64_t reserved[6];
};

struct pmuskid_margin_candidate {
	uint64_t margin;
	uint64_t misses; /* stops later than that, and stops that never came */
	double bound;	 /* on the miss rate, in the worse of the conditions */
	double events;	 /* left to step through after a stop, on average */
	uint64_t reserved[4];
};

/* The result for one core type. Figures may be PMUSKID_UNKNOWN. */
struct pmuskid_margin {
	struct pmuskid_margin *next; /* of another core type; the largest margin comes first */
	struct pmuskid_event event;  /* with the one encoding */
	int cpu;
	uint64_t reach;
	double confidence;
	double miss_rate;	 /* as asked for, or else one in a million */
	uint64_t samples_needed; /* to bound the rate by that, if none of them misses */
	uint64_t samples;
	uint64_t lost;
	struct pmuskid_dist *stop_lag;
	struct {
		uint64_t lost;
		struct pmuskid_dist *stop_lag; /* NULL if the condition was left out */
	} conditions[PMUSKID_NR_CONDITIONS];
	int64_t step_ns;	/* the median time of a single step through ptrace */
	double steps_per_event; /* in the tracee's loop; 0 if the event is no instruction's */
	int64_t margin;		/* recommended */
	int64_t rr_margin;	/* rr's constant for this core, if it counts this event */
	size_t nr_candidates;
	struct pmuskid_margin_candidate
		*candidates;		 /* ascending; includes @margin and @rr_margin */
	struct pmuskid_program *program; /* NULL for the loop */
};

/* Forks a tracee and traces it from the calling thread, which is bound to its CPU meanwhile. */
PMUSKID_API int pmuskid_margin_measure(const struct pmuskid_margin_options *options,
				       struct pmuskid_margin **margin);
PMUSKID_API void pmuskid_margin_free(struct pmuskid_margin *margin);

/* As text or JSON; CSV has the candidates alone. */
PMUSKID_API void pmuskid_margin_print(const struct pmuskid_margin *margin,
				      enum pmuskid_format format, FILE *out);

#endif
