/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The user back end: sampling through perf_event_open(), without the module. */
#ifndef PMUSKID_SESSION_USER_H
#define PMUSKID_SESSION_USER_H

#include "context.h"

[[nodiscard]] int user_session_open(struct pmuskid_session *session);
[[nodiscard]] int user_session_get_stats(struct pmuskid_session *session,
					 struct pmuskid_stats *stats);

/* Gives each clock event a new random period. */
void user_session_randomize_clocks(struct pmuskid_session *session);

struct record_counts {
	uint64_t samples, throttles, others;
};

/* Counts the records in the @size bytes at @ring's tail. */
struct record_counts user_session_count_records(const struct ring *ring, size_t size);

/* Adds the flags and the overshoot that the module would have put in @sample. */
void user_session_complete_sample(struct pmuskid_session *session, struct pmuskid_sample *sample);

#endif
