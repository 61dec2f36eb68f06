/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The counts of a profile, added up by function, source line, DSO or task. */
#ifndef PMUSKID_CORRECTION_TOTALS_H
#define PMUSKID_CORRECTION_TOTALS_H

#include "stacks.h"

enum sort_key {
	SORT_COMM = 1 << 0,
	SORT_PID = 1 << 1,
	SORT_TID = 1 << 2,
	SORT_DSO = 1 << 3,
	SORT_SYMBOL = 1 << 4,
	SORT_SOURCE_LINE = 1 << 5, /* the innermost line */
	SORT_APPLICATION_LINE =
		1 << 6, /* the innermost line of the stack that is in the user's own code */
};

#define SORT_ANY_LINE (SORT_SOURCE_LINE | SORT_APPLICATION_LINE)

struct totals_request {
	unsigned int keys; /* enum sort_key */
	bool children;	   /* fill in total_events, and sort by it */
	bool callers;
};

/* The members that are not requested are zero. Without a line, the function takes its place. */
struct row_key {
	const struct totals_row *callee; /* in a row of callers */
	const char *comm;
	struct dso *dso;
	struct symbol *symbol;
	const char *inlined_function; /* in place of @symbol, for a function that was inlined */
	const char *file;
	int64_t line;
	int32_t pid, tid;
};

struct totals_row {
	struct row_key key;
	struct sample_counts counts;
	struct dso *source_dso; /* a DSO whose debug information names @key.file, if that is set */
	uint64_t total_events;	/* of the samples that have this row anywhere in their stack */
	GPtrArray *callers;	/* struct totals_row *, by descending total_events; or NULL */
	/* The row's record with the most events, which names a task; NULL without a stack table. */
	const struct stack_record *main_record;
	const struct stack_record *last_record; /* private */
};

/* Parses comma-separated key names, such as "comm,sym". */
[[nodiscard]] int parse_sort_keys(const char *text, unsigned int *keys);

/* Builds the stack table that @request needs. It leaves @table alone if the entries suffice. */
[[nodiscard]] int build_stacks_for_totals(struct pmuskid_report *report,
					  const struct totals_request *request,
					  struct stack_table **table);

/* An array of struct totals_row *, largest first, to g_ptr_array_unref(). @table must outlive it. */
GPtrArray *compute_totals(const struct profile *profile, struct stack_table *table,
			  const struct totals_request *request);

#endif
