/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sampling a program, a process or whole CPUs into a perf.data file. */
#ifndef PMUSKID_RECORD_H
#define PMUSKID_RECORD_H

#include <pmuskid/session.h>

struct pmuskid_record_options {
	/*
	 * What to sample, and how. With neither pid nor cpu_wide it is the command. The fields
	 * threads, inherit, on_exec and sideband are set as that takes.
	 */
	struct pmuskid_session_options session;
	const char *output;
	char *const *command; /* recording ends when it does; may be NULL with another target */
	char *const *command_line; /* kept in the header; may be NULL */
	uint64_t reserved[8];	   /* zero */
};

struct pmuskid_record_result {
	enum pmuskid_backend backend;
	struct pmuskid_stats stats;
	uint64_t size;	      /* of the file, without its features */
	int64_t accounted;    /* the samples' periods added up; PMUSKID_UNKNOWN if not comparable */
	int command_status;   /* as a shell gives it; -1 if there was none, or it was cut short */
	uint64_t reserved[8]; /* zero */
};

/*
 * Records until the command or the process ends, or pmuskid_interrupt() is called. An earlier file
 * of that name becomes NAME.old, but only once sampling has begun. If writing fails, the command is
 * left to finish, and the file stays readable as far as it got.
 */
PMUSKID_API int pmuskid_record(const struct pmuskid_record_options *options,
			       struct pmuskid_record_result *result);

/* What was written, what was not, and whether the samples add up to the count. */
PMUSKID_API void pmuskid_record_print(const struct pmuskid_record_options *options,
				      const struct pmuskid_record_result *result, FILE *out);

#endif
