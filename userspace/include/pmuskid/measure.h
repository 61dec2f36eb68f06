/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Measuring skid on a probe, in which the overflowing instruction is known, or in a program. */
#ifndef PMUSKID_MEASURE_H
#define PMUSKID_MEASURE_H

#include <pmuskid/dist.h>
#include <pmuskid/session.h>

/* What happened to a sample. Each gets the first of these that applies. */
enum pmuskid_label {
	PMUSKID_LABEL_LOST,	   /* the counter overflowed, and no interrupt came */
	PMUSKID_LABEL_NO_OVERFLOW, /* the probe did not cause enough events */
	PMUSKID_LABEL_LATE, /* it came after the disarming, or with ten times the median skid */
	PMUSKID_LABEL_MIGRATED,
	PMUSKID_LABEL_SWITCHED,	    /* the probe lost the CPU meanwhile */
	PMUSKID_LABEL_BEYOND_REACH, /* it landed after the probe's end */
	PMUSKID_LABEL_MASKED,	    /* it landed in the kernel, with interrupts off */
	PMUSKID_LABEL_KERNEL,	    /* it landed elsewhere in the kernel, or after a system call */
	PMUSKID_LABEL_SMI,
	PMUSKID_LABEL_INTERRUPTED, /* a timer tick came meanwhile */
	PMUSKID_LABEL_THROTTLED,   /* perf paused the counter at this sample */
	PMUSKID_LABEL_EARLY,	   /* it landed before the overflow was due */
	PMUSKID_LABEL_DISAGREE,	   /* counter and position differ by an unusual amount */
	PMUSKID_LABEL_CLEAN,
	PMUSKID_NR_LABELS,
};

/* A trial: one arming of the counter. Its signed values may be PMUSKID_UNKNOWN. */
struct pmuskid_shot {
	enum pmuskid_label label;
	uint64_t period;
	bool landed; /* whether @landing is known */
	uint64_t landing;
	uint64_t record; /* the precise address, or 0 */
	int64_t skid;
	int64_t overshoot;
	int64_t record_gap;
	int64_t excess;	     /* the overshoot, less the events that the position accounts for */
	int64_t after_stall; /* instructions between the probe's stall and the landing; -1: on it */
	uint64_t reserved[4];
};

/*
 * Machine code for a probe. It must fall through, with the stack as it found it. On x86-64 r13 to
 * r15 are reserved, and r12 points to 64 KiB of memory; on arm64 x19 and x21 to x24 are reserved, and x20 points to it.
 */
struct pmuskid_probe_code {
	const char *name;
	const void *setup; /* runs once before the arming */
	size_t setup_size;
	const void *body; /* runs in a loop until the sample comes */
	size_t body_size;
	/* The offset in the body of the one instruction that causes a rare event, or that stalls. */
	size_t trigger;
	uint64_t reserved[4];
};

/*
 * Runs @text through the system's assembler ($AS, or else "as"). What comes before a label "body"
 * is the setup, and a label "trigger" marks that instruction. @name is for messages and landings.
 */
PMUSKID_API int pmuskid_probe_assemble(const char *name, const char *text,
				       struct pmuskid_probe_code **code);
PMUSKID_API int pmuskid_probe_assemble_file(const char *path, struct pmuskid_probe_code **code);
PMUSKID_API void pmuskid_probe_code_free(struct pmuskid_probe_code *code);

/* Zero is the default for every field but the event. */
struct pmuskid_measure_options {
	const struct pmuskid_event *event;
	enum pmuskid_backend backend;
	uint64_t samples;  /* by default 10,000, or what 1.5 seconds allow */
	uint64_t period;   /* by default short, and different each time */
	uint64_t reach;	   /* instructions to wait for the interrupt; by default 2^24 */
	const char *cpus;  /* the first of these of each core type; by default where we run */
	const char *probe; /* a built-in probe; by default the event's */
	const struct pmuskid_probe_code *code; /* or the caller's */
	/* Called after each trial */
	void (*each)(const struct pmuskid_shot *shot, void *context);
	void *context;
	/*
	 * NULL-terminated: a program to measure in place of a probe, with its threads and children.
	 * It runs to its end, and its standard output goes to standard error. @samples is then a
	 * limit, and @cpus the CPUs whose samples are taken. This requires the module.
	 */
	char *const *command;
	uint64_t reserved[7];
};

struct pmuskid_landing {
	uint64_t address;
	uint64_t count;
	char *symbol;
	char *instruction; /* NULL outside the probe */
	uint64_t reserved[2];
};

/* The samples in one function of a program. Distributions that do not apply are NULL. */
struct pmuskid_site {
	char *dso;
	char *symbol;	  /* NULL if the function has no name */
	uint64_t address; /* of the worst sample, as objdump shows it */
	uint64_t samples;
	struct pmuskid_dist *skid;
	struct pmuskid_dist *overshoot;
	struct pmuskid_dist *stop_lag;
	uint64_t reserved[4];
};

/* The program that a measurement or a margin is of */
struct pmuskid_program {
	char *name;
	int exit_status; /* as a shell gives it; -1 after pmuskid_interrupt() */
	size_t nr_sites;
	struct pmuskid_site *sites; /* the worst ones, by descending 90th percentile */
};

/* The result for one core type. Distributions that do not apply are NULL. */
struct pmuskid_measurement {
	struct pmuskid_measurement *next; /* of another core type */
	struct pmuskid_event event;	  /* with the one encoding */
	enum pmuskid_backend backend;
	char *probe;
	int cpu;
	uint64_t period; /* 0 if it varied */
	uint64_t reach;
	uint64_t samples;
	uint64_t labels[PMUSKID_NR_LABELS];
	uint64_t outliers[PMUSKID_NR_LABELS]; /* far above the rest, or of unknown skid */
	uint64_t exact; /* samples whose record names the instruction itself */
	struct pmuskid_dist *skid;
	struct pmuskid_dist *overshoot;
	struct pmuskid_dist *record_gap;
	struct pmuskid_dist *excess;
	struct pmuskid_dist *after_stall;
	struct pmuskid_dist *record_after_stall;
	size_t nr_landings;
	struct pmuskid_landing *landings; /* by descending count */
	/* NULL for a probe. Otherwise @probe is NULL, @cpu is -1, and there are no @landings. */
	struct pmuskid_program *program;
};

/*
 * Runs the probe in the calling thread, which is bound to one CPU meanwhile. The caller's own code
 * runs in a forked process, so that it can fault or hang and be reported for it.
 */
PMUSKID_API int pmuskid_measure(const struct pmuskid_measure_options *options,
				struct pmuskid_measurement **measurement);
PMUSKID_API void pmuskid_measurement_free(struct pmuskid_measurement *measurement);

/* In CSV, a row for each core type. */
PMUSKID_API void pmuskid_measurement_print(const struct pmuskid_measurement *measurement,
					   enum pmuskid_format format, FILE *out);

/* Prints a trial as a line of CSV, or with NULL the header. */
PMUSKID_API void pmuskid_shot_print(const struct pmuskid_shot *shot, FILE *out);

/*
 * As pmuskid_measure(), and writes every trial to @path as CSV; "-" is standard output. The file is
 * replaced atomically, and only on success. Fails with -EINVAL if @path is a program, a recording or
 * one of the NULL-terminated @protected_paths, which may be NULL.
 */
PMUSKID_API int pmuskid_measure_to_file(const struct pmuskid_measure_options *options,
					const char *path, const char *const *protected_paths,
					struct pmuskid_measurement **measurement);

PMUSKID_API const char *pmuskid_label_name(enum pmuskid_label label);

struct pmuskid_sweep;

/*
 * Measures every combination of the NULL-terminated @axes, each "KEY=A,B,...": event, period, cpu,
 * precision, backend or probe. @options and the event named @event (NULL for the default) give
 * the rest. A setting that this machine cannot have gets a row that says why.
 */
PMUSKID_API int pmuskid_sweep_run(const struct pmuskid_measure_options *options, const char *event,
				  const char *const *axes, struct pmuskid_sweep **sweep);
PMUSKID_API void pmuskid_sweep_print(const struct pmuskid_sweep *sweep, enum pmuskid_format format,
				     FILE *out);
PMUSKID_API void pmuskid_sweep_free(struct pmuskid_sweep *sweep);

#endif
