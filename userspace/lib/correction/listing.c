// SPDX-License-Identifier: LGPL-2.1-or-later
#include "listing.h"
#include "binary/search.h"
#include "frames.h"
#include "notes.h"
#include "ranking.h"

/* In instructions: a function that is always listed whole, and the context in a longer one. */
#define SHORT_FUNCTION_LENGTH 48
#define ENTRY_CONTEXT 8
#define ADDRESS_CONTEXT 32

static void free_listing(gpointer pointer)
{
	struct listing *listing = pointer;

	g_ptr_array_unref(listing->entries);
	g_array_unref(listing->lines);
	g_free(listing);
}

GPtrArray *listings_new(void)
{
	return g_ptr_array_new_with_free_func(free_listing);
}

static int compare_addresses(gconstpointer left, gconstpointer right)
{
	const struct listing_line *a = left, *b = right;

	return COMPARE(a->location.address, b->location.address);
}

/* Lists the instructions of @function, and any sampled address up to @end that starts none of them. */
static void collect_lines(struct listing *listing, const struct function *function, uint64_t end)
{
	const struct profile *profile = listing->profile;
	struct location start = listing->start;

	for (uint32_t i = 0; function && i < function->nr_nodes; i++) {
		struct listing_line line = { .location = { start.dso,
							   function->nodes[i].insn.address } };
		const struct profile_entry *entry = profile_find_entry(profile, line.location);

		if (!entry || !(entry->raw || entry->corrected))
			g_array_append_val(listing->lines, line);
	}
	for_each_pointer(const struct profile_entry, entry, profile->sampled_entries) {
		struct listing_line line = { .location = entry->location, .entry = entry };

		if (line.location.dso != start.dso ||
		    line.location.address - start.address > end - start.address)
			continue;
		counts_add_entry(&listing->counts, entry);
		g_ptr_array_add(listing->entries, (gpointer)entry);
		g_array_append_val(listing->lines, line);
	}
	g_ptr_array_sort(listing->entries, compare_entry_ranks);
	g_array_sort(listing->lines, compare_addresses);
}

static void select_range(bool *is_selected, guint count, guint center, guint context)
{
	for (guint i = center - MIN(center, context); i < count && i <= center + context; i++)
		is_selected[i] = true;
}

/* Drops the lines outside @focus, and looks up the source positions of the others. */
static void select_lines(struct listing *listing, struct listing_focus focus)
{
	struct listing_line *lines = (struct listing_line *)listing->lines->data, previous = {};
	guint count = listing->lines->len, selected_count = 0;
	g_autofree bool *is_selected = g_new0(bool, count);

	if (listing->problem || count <= SHORT_FUNCTION_LENGTH ||
	    (!focus.address && !focus.file && !focus.min_events))
		select_range(is_selected, count, 0, count);
	for (guint i = 0; i < count; i++) {
		const struct profile_entry *entry = lines[i].entry;

		if (focus.address && lines[i].location.address <= *focus.address &&
		    (i + 1 == count || lines[i + 1].location.address > *focus.address))
			select_range(is_selected, count, i, ADDRESS_CONTEXT);
		if (focus.file && is_at_source_line(lines[i].location, focus.file, focus.line))
			select_range(is_selected, count, i, ENTRY_CONTEXT);
		if (entry && focus.min_events &&
		    MAX(entry->raw_events, entry->corrected_events) >= focus.min_events)
			select_range(is_selected, count, i, ENTRY_CONTEXT);
	}
	for (guint i = 0; i < count; i++) {
		struct listing_line line = lines[i];

		if (!is_selected[i])
			continue;
		dso_find_line(line.location.dso, line.location.address, &line.file, &line.line);
		line.follows_gap = i && !is_selected[i - 1];
		line.starts_source_line = line.file && (line.line != previous.line ||
							g_strcmp0(line.file, previous.file));
		lines[selected_count++] = previous = line;
	}
	g_array_set_size(listing->lines, selected_count);
}

void listings_add_function(GPtrArray *listings, const struct profile *profile,
			   struct location location, struct listing_focus focus)
{
	struct symbol *symbol = dso_find_symbol(location.dso, location.address);
	struct function *function = graph_get_function(profile->graph, location);
	struct location start = { location.dso, symbol ? symbol->start : location.address };
	struct listing *listing;

	for_each_pointer(const struct listing, other, listings) {
		if (other->profile == profile && other->start.dso == start.dso &&
		    other->start.address == start.address)
			return;
	}
	listing = g_new(struct listing, 1);
	*listing = (struct listing){
		.profile = profile,
		.start = start,
		.problem = function ? NULL : describe_missing_code(profile->graph, location),
		.entries = g_ptr_array_new(),
		.lines = g_array_new(FALSE, FALSE, sizeof(struct listing_line)),
	};
	collect_lines(listing, function, symbol ? symbol->end - 1 : start.address);
	select_lines(listing, focus);
	g_ptr_array_add(listings, listing);
}

void listings_add_hottest(GPtrArray *listings, const struct profile *profile, size_t top)
{
	size_t count = limit_count(profile->sampled_entries->len, top);
	struct listing_focus focus = {};

	while (count > 1 && !get_ranked_entry(profile, count - 1)->corrected)
		count--;
	if (count)
		focus.min_events = MAX(get_ranked_entry(profile, count - 1)->corrected_events, 1);
	for (size_t i = 0; i < count; i++)
		listings_add_function(listings, profile, get_ranked_entry(profile, i)->location,
				      focus);
}

/* The index of the listed instruction that contains @location, or -1. */
static ssize_t find_line(const struct listing *listing, struct location location)
{
	const struct listing_line *lines = (const struct listing_line *)listing->lines->data;
	const struct node *node;
	size_t count;

	if (location.dso != listing->start.dso || !listing->lines->len)
		return -1;
	count = count_keys_up_to(&lines->location.address, listing->lines->len, sizeof(*lines),
				 location.address);
	node = count ? graph_get_node(listing->profile->graph, lines[count - 1].location) : NULL;
	return node && location.address < node_get_end(node) ? (ssize_t)count - 1 : -1;
}

void listing_add_callee_events(struct listing *listing, struct stack_table *table)
{
	g_autofree const void **last_record = g_new0(const void *, listing->lines->len);
	struct call_stack stack;

	for (guint i = 0; table->has_callers && i < table->records->len; i++) {
		const struct stack_record *record = table->records->pdata[i];

		if (!stack_record_expand(table, record, listing->profile,
					 stack_record_get_leaf(record), &stack))
			continue;
		for (size_t depth = 1; depth < stack.depth; depth++) {
			ssize_t index = find_line(listing, stack.frames[depth]->location);

			if (index < 0 || last_record[index] == record)
				continue;
			last_record[index] = record;
			g_array_index(listing->lines, struct listing_line, index).callee_events +=
				record->events;
		}
	}
}
