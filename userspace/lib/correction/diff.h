/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The changes between two profiles of one event. */
#ifndef PMUSKID_CORRECTION_DIFF_H
#define PMUSKID_CORRECTION_DIFF_H

#include "stacks.h"

enum diff_side {
	DIFF_OLD,
	DIFF_NEW,
	NR_DIFF_SIDES,
};

/* A function, or a source line. Ambiguous samples count at their recorded address. */
struct diff_row {
	const char *symbol;
	const char *dso;
	const char *file; /* NULL in the row of a function */
	struct diff_measurement {
		uint64_t samples;
		uint64_t events;
		double squared_events; /* the variance of @events */
		int line;	       /* 0 without samples, and in the row of a function */
	} sides[NR_DIFF_SIDES];
	bool is_significant; /* the change exceeds sampling error */
};

/* The profile of @report for the same event as @profile, or NULL. */
const struct profile *find_matching_profile(const struct pmuskid_report *report,
					    const struct profile *profile);

/*
 * An array of struct diff_row *, largest change first, to g_ptr_array_unref(). Both parameters are
 * indexed by enum diff_side. With @by_line, a sample counts at the innermost line of the user's own
 * code in as much of its stack as @tables hold.
 */
GPtrArray *compute_diff(const struct profile *const *profiles, struct stack_table *const *tables,
			bool by_line);

#endif
