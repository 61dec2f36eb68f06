/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Event names, and how this machine encodes them. */
#ifndef PMUSKID_EVENT_H
#define PMUSKID_EVENT_H

#include <pmuskid/base.h>

/* What causes an event, however it was spelled. It decides the probe and the correction. */
enum pmuskid_cause {
	PMUSKID_CAUSE_OTHER,
	PMUSKID_CAUSE_CLOCK,  /* cpu-clock, task-clock: nanoseconds */
	PMUSKID_CAUSE_CYCLES, /* core, reference or bus cycles */
	PMUSKID_CAUSE_INSTRUCTION,
	PMUSKID_CAUSE_BRANCH,
	PMUSKID_CAUSE_COND_BRANCH,
	PMUSKID_CAUSE_FAR_BRANCH,
	PMUSKID_CAUSE_BRANCH_MISS,
	PMUSKID_CAUSE_CACHE_MISS,
	PMUSKID_CAUSE_LOAD,
	PMUSKID_CAUSE_DIVIDE,
	PMUSKID_CAUSE_INTERRUPT,
	PMUSKID_CAUSE_SOFTWARE, /* page faults and the like: synchronous, so without skid */
};

enum pmuskid_precision {
	PMUSKID_PRECISION_NONE,
	PMUSKID_PRECISION_PEBS,
	PMUSKID_PRECISION_PDIR, /* PDIR or PDist: the record is of the overflowing event itself */
	PMUSKID_PRECISION_IBS,
};

/* An event on one core type. */
struct pmuskid_encoding {
	char core_type[32]; /* the kernel's name for the PMU on a hybrid part, else empty */
	char cpus[256];	    /* the CPUs of that type, as in "0-7,16"; empty for all */
	struct pmuskid_counter perf; /* for the perf and user back ends */
	struct pmuskid_counter msr;  /* for the msr back end, if has_msr */
	bool has_msr;
	enum pmuskid_reason msr_obstacle; /* why has_msr is false */
	enum pmuskid_precision precision;
	uint64_t min_period;
	uint64_t max_period;
	uint64_t period_step; /* periods are multiples of this; at least 1 */
	uint64_t reserved[8]; /* zero */
};

struct pmuskid_event {
	char name[128]; /* as given, with its modifiers */
	enum pmuskid_cause cause;
	bool user;
	bool kernel;
	bool privilege_given; /* by :u or :k; without, both are set, and callers may narrow them */
	unsigned int nr_encodings;
	struct pmuskid_encoding encodings[PMUSKID_MAX_COUNTERS];
	char label[128];       /* from the term name=, for recordings; empty without it */
	uint64_t reserved[16]; /* zero */
};

/*
 * Resolves a portable name, a libpfm4 name, a sysfs alias, rNNN or pmu/term=value/, with the
 * modifiers :u :k :p :pp :ppp :P. Returns -EINVAL for an unknown name, and -EOPNOTSUPP or -ENODEV
 * for an event that this machine cannot count. A named event is never replaced by another.
 */
PMUSKID_API int pmuskid_event_parse(const char *text, struct pmuskid_event *event);

/*
 * Parses @text, or @default_name if @text is NULL. In the second case only, a machine without a PMU
 * gets cpu-clock, and a message is logged.
 */
PMUSKID_API int pmuskid_event_choose(const char *text, const char *default_name,
				     struct pmuskid_event *event);

/* Short fixed names, as in JSON results: "cond-branch", "pdir". */
PMUSKID_API const char *pmuskid_cause_name(enum pmuskid_cause cause);
PMUSKID_API const char *pmuskid_precision_name(enum pmuskid_precision precision);

#endif
