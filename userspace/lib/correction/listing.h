/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The instructions of a function, selected for annotation. */
#ifndef PMUSKID_CORRECTION_LISTING_H
#define PMUSKID_CORRECTION_LISTING_H

#include "stacks.h"

struct listing_line {
	struct location location;
	const struct profile_entry *entry; /* NULL without samples */
	const char *file;		   /* NULL without line information */
	uint64_t callee_events;		   /* set by listing_add_callee_events() */
	int line;
	bool follows_gap; /* the instruction before it is omitted */
	bool starts_source_line;
};

/* A function, or the selected parts of it, for one event. */
struct listing {
	const struct profile *profile;
	struct location start;
	const char *problem; /* why there is no disassembly, or NULL */
	struct sample_counts counts;
	GPtrArray *entries; /* all those of the function that have samples, listed or not */
	GArray *lines;	    /* struct listing_line */
};

/*
 * Which parts of a long function to list: those around @address, around the code of @file and @line,
 * or around the entries that have @min_events. With none of them, all of it.
 */
struct listing_focus {
	const uint64_t *address;
	const char *file;
	int line;
	uint64_t min_events;
};

/* An empty array of struct listing *. Release it with g_ptr_array_unref(). */
GPtrArray *listings_new(void);

/* Adds the function around @location, unless @listings has it already. */
void listings_add_function(GPtrArray *listings, const struct profile *profile,
			   struct location location, struct listing_focus focus);

/* Adds the code around the @top entries of @profile. */
void listings_add_hottest(GPtrArray *listings, const struct profile *profile, size_t top);

/* Sets callee_events of the listed lines. A recursive call gets each sample once. */
void listing_add_callee_events(struct listing *listing, struct stack_table *table);

#endif
