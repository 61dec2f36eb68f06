/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The cells and links that the sections of a page share. */
#ifndef PMUSKID_OUTPUT_REPORT_PAGE_CONTEXT_H
#define PMUSKID_OUTPUT_REPORT_PAGE_CONTEXT_H

#include "correction/profile.h"
#include "output/html.h"

/* The part of a page that is about one event. */
struct page_context {
	GString *page;
	const struct profile *profile;
	GHashTable *listed; /* from each symbol and entry that has an anchor to its listing */
	GHashTable *sources;
};

/* The id of a function ('f') or an instruction ('i') at @location; to g_free(). */
char *format_anchor(const struct page_context *context, char kind, struct location location);

/* As html_element() for @text, which may be NULL, and is freed. */
void add_owned_element(GString *page, const char *markup, char *text);

/* The corrected and the raw count, each over a bar that @full_scale events would fill. */
void add_count_cells(const struct page_context *context, const struct sample_counts *counts,
		     uint64_t full_scale);

/*
 * Opens an "a" element with @attributes, and @title as its tooltip. It links to the listing of
 * @symbol if the page has one.
 */
void begin_function_link(const struct page_context *context, const struct symbol *symbol,
			 const char *attributes, const char *title);

#endif
