// SPDX-License-Identifier: LGPL-2.1-or-later
#include "page_context.h"
#include "format.h"

char *format_anchor(const struct page_context *context, char kind, struct location location)
{
	return g_strdup_printf("%c%u-%u-%" PRIx64, kind, context->profile->index,
			       location.dso->index, location.address);
}

void add_owned_element(GString *page, const char *markup, char *text)
{
	html_element(page, markup, "%s", text ?: "");
	g_free(text);
}

static void add_count_cell(const struct page_context *context, const char *class, uint64_t samples,
			   uint64_t events, uint64_t full_scale)
{
	g_autofree char *markup = g_strdup_printf("td class=%s style=--bar:%.0f%%", class,
						  MIN(to_percent(events, full_scale), 100));

	add_owned_element(context->page, samples ? markup : "td",
			  samples ? format_count(context->profile, samples, events) : NULL);
}

void add_count_cells(const struct page_context *context, const struct sample_counts *counts,
		     uint64_t full_scale)
{
	add_count_cell(context, "corrected", counts->corrected, counts->corrected_events,
		       full_scale);
	add_count_cell(context, "raw", counts->raw, counts->raw_events, full_scale);
}

void begin_function_link(const struct page_context *context, const struct symbol *symbol,
			 const char *attributes, const char *title)
{
	const struct listing *listing = g_hash_table_lookup(context->listed, symbol);
	g_autofree char *anchor = listing ? format_anchor(context, 'f', listing->start) : NULL;

	g_string_append_printf(context->page, "<a %s%s %s title=\"", anchor ? "href=#" : "",
			       anchor ?: "", attributes);
	html_text(context->page, title);
	g_string_append(context->page, "\">");
}
