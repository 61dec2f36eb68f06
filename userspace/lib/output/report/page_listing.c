// SPDX-License-Identifier: LGPL-2.1-or-later
#include "page_listing.h"
#include "correction/frames.h"
#include "correction/source_file.h"
#include "format.h"

#define CONTEXT_LINES 2

struct source_row {
	const char *file; /* interned */
	int line;
	struct sample_counts counts;
	const struct listing_line *hottest; /* of its listed instructions; or NULL */
};

static int compare_source_rows(gconstpointer left, gconstpointer right, gpointer)
{
	const struct source_row *a = left, *b = right;

	return a->file != b->file ? strcmp(a->file, b->file) : COMPARE(a->line, b->line);
}

static struct source_row *get_source_row(GTree *rows, const char *file, int line)
{
	struct source_row key = { .file = file, .line = line }, *row = g_tree_lookup(rows, &key);

	if (!row) {
		row = g_memdup2(&key, sizeof(key));
		g_tree_insert(rows, row, row);
	}
	return row;
}

/* The row of the user's own line for @location, or else of the outermost; NULL without lines. */
static struct source_row *get_row_of_instruction(GTree *rows, const struct profile *profile,
						 struct location location)
{
	const struct inline_frame *frame;
	struct inline_stack stack;
	const char *file;

	read_inline_stack(location, &stack);
	frame = stack.count ? find_user_frame(stack.frames, stack.count) ?:
			      &stack.frames[stack.count - 1] :
			      NULL;
	if (!frame || !frame->file || frame->line > INT_MAX - CONTEXT_LINES - 1)
		return NULL;
	file = profile_intern_string(profile, frame->file);
	for (int line = MAX(frame->line - CONTEXT_LINES, 1); line <= frame->line + CONTEXT_LINES;
	     line++)
		get_source_row(rows, file, line);
	return get_source_row(rows, file, frame->line);
}

static uint64_t get_corrected_events(const struct listing_line *line)
{
	return line->entry ? line->entry->corrected_events : 0;
}

/* A row's anchor is named after its hottest instruction, which no other row has. */
static void add_row_link(const struct page_context *context, char kind,
			 const struct source_row *row, char *text)
{
	g_autofree char *anchor = format_anchor(context, kind, row->hottest->location);
	g_autofree char *markup = g_strconcat("a href=#", anchor, NULL);

	add_owned_element(context->page, markup, text);
}

static void add_source_pane(const struct page_context *context, struct dso *dso, GTree *rows,
			    uint64_t full_scale)
{
	const struct source_row *previous = NULL;
	GString *page = context->page;

	html_table(page, (const char *[]){ ">Corrected", ">Raw", ">Line", "Source", NULL });
	for (GTreeNode *node = g_tree_node_first(rows); node; node = g_tree_node_next(node)) {
		const struct source_row *row = g_tree_node_key(node);
		g_autofree char *anchor =
			row->hottest ? format_anchor(context, 's', row->hottest->location) : NULL;
		g_autofree char *text =
			read_source_line(context->sources, dso, row->file, row->line);

		if (!*text && !anchor && !row->counts.raw && !row->counts.corrected)
			continue;
		if (!previous || previous->file != row->file) {
			html_row(page);
			html_element(page, "td colspan=4 class=file", "%s", row->file);
		}
		g_string_append_printf(page, "\n<tr%s%s>", anchor ? " id=" : "", anchor ?: "");
		add_count_cells(context, &row->counts, full_scale);
		g_string_append(page, "<td class=\"num dim\">");
		if (anchor)
			add_row_link(context, 'i', row, g_strdup_printf("%d", row->line));
		else
			g_string_append_printf(page, "%d", row->line);
		html_element(page, "td", "%s", text);
		previous = row;
	}
	html_table_end(page);
}

static void add_disassembly_pane(const struct page_context *context, const struct listing *listing,
				 struct source_row *const *row_of_line, uint64_t full_scale)
{
	GString *page = context->page;

	html_table(page, (const char *[]){ ">Corrected", ">Raw", ">Address", "Instruction",
					   "Source", "Evidence", NULL });
	for (guint i = 0; i < listing->lines->len; i++) {
		const struct listing_line *line =
			&g_array_index(listing->lines, struct listing_line, i);
		g_autofree char *anchor = format_anchor(context, 'i', line->location);
		struct sample_counts counts = {};

		if (line->follows_gap)
			g_string_append(
				page,
				"\n<tr><td colspan=2></td><td class=num>&vellip;</td><td colspan=3></td>");
		g_string_append_printf(page, "\n<tr id=%s>", anchor);
		counts_add_entry(&counts, line->entry);
		add_count_cells(context, &counts, full_scale);
		html_element(page, "td class=\"num dim\"", "%" PRIx64, line->location.address);
		add_owned_element(page, "td", format_instruction_with_target(line->location));
		g_string_append(page, "<td>");
		if (row_of_line[i])
			add_row_link(context, 's', row_of_line[i],
				     format_source_path(line->location));
		add_owned_element(page, "td class=dim", format_annotation(listing->profile, line));
	}
	html_table_end(page);
}

void add_listing(const struct page_context *context, const struct listing *listing)
{
	g_autoptr(GTree) rows = g_tree_new_full(compare_source_rows, NULL, g_free, NULL);
	g_autofree struct source_row **row_of_line =
		g_new0(struct source_row *, listing->lines->len);
	g_autofree char *anchor = format_anchor(context, 'f', listing->start);
	g_autofree char *heading = g_strconcat("h3 id=", anchor, NULL);
	g_autofree char *title = format_listing_title(listing);
	uint64_t full_scale = MAX(listing->counts.corrected_events, listing->counts.raw_events);

	for_each_pointer(const struct profile_entry, entry, listing->entries) {
		struct source_row *row =
			get_row_of_instruction(rows, listing->profile, entry->location);

		if (row)
			counts_add_entry(&row->counts, entry);
	}
	for (guint i = 0; i < listing->lines->len; i++) {
		const struct listing_line *line =
			&g_array_index(listing->lines, struct listing_line, i);
		struct source_row *row =
			get_row_of_instruction(rows, listing->profile, line->location);

		if (row && (!row->hottest ||
			    get_corrected_events(line) > get_corrected_events(row->hottest)))
			row->hottest = line;
		row_of_line[i] = row;
	}
	html_element(context->page, heading, "%s: %.1f%%", title,
		     to_percent(listing->counts.corrected_events, listing->profile->events));
	g_string_append(context->page, "<div class=code>");
	if (g_tree_nnodes(rows))
		add_source_pane(context, listing->start.dso, rows, full_scale);
	add_disassembly_pane(context, listing, row_of_line, full_scale);
	g_string_append(context->page, "</div>");
}
