/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Monitoring of the module's sessions. It takes no access to the device. */
#ifndef PMUSKID_STATUS_H
#define PMUSKID_STATUS_H

#include <pmuskid/base.h>

struct pmuskid_session_status {
	uint64_t id;
	char kind[16];
	enum pmuskid_backend backend; /* PMUSKID_BACKEND_AUTO for a kind that has none */
	enum pmuskid_state state;
	enum pmuskid_reason reason;

	/* The rest is given only to the session's own user and to CAP_PERFMON. */
	bool detailed;
	pid_t pid;
	uid_t uid;
	char comm[16];
	pid_t target; /* -1 for whole CPUs */
	struct pmuskid_counter counter;
	uint64_t period;
	uint64_t age; /* nanoseconds */
	struct pmuskid_stats stats;
	uint64_t reserved[8]; /* zero */
};

/* Every session, oldest first, in an array to free(). */
PMUSKID_API int pmuskid_status_list(struct pmuskid_session_status **sessions, size_t *count);

/*
 * Tells @on_change of each change until pmuskid_interrupt(), or until it gives other than 0. It is
 * first called with NULL, once it is subscribed, and again after each reload of the module.
 */
typedef int (*pmuskid_change_fn)(enum pmuskid_change change,
				 const struct pmuskid_session_status *session, void *context);
PMUSKID_API int pmuskid_status_follow(pmuskid_change_fn on_change, void *context);

/* A table or a JSON object; and one line of text or of JSON. */
PMUSKID_API void pmuskid_status_print(const struct pmuskid_session_status *sessions, size_t count,
				      enum pmuskid_format format, FILE *out);
PMUSKID_API void pmuskid_change_print(enum pmuskid_change change,
				      const struct pmuskid_session_status *session,
				      enum pmuskid_format format, FILE *out);

#endif
