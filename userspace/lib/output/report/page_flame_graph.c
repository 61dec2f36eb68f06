// SPDX-License-Identifier: LGPL-2.1-or-later
#include "page_flame_graph.h"
#include "correction/call_tree.h"
#include "correction/names.h"

/* Positions are integers in these parts of the width, because the locale may have a decimal comma. */
#define WIDTH_UNITS 10000

/* A narrower frame would be less than two pixels wide. */
#define MIN_FRAME_UNITS 12

/* The characters that fit in the whole width, and the fewest in which a name keeps its scopes. */
#define FULL_WIDTH_CHARACTERS 180
#define MIN_QUALIFIED_CHARACTERS 40
#define MAX_TITLE_CHARACTERS 400

static void add_frame(const struct page_context *context, const struct call_tree *node, int left,
		      int width, int depth)
{
	const int capacity = width * FULL_WIDTH_CHARACTERS / WIDTH_UNITS;
	g_autofree char *label =
		capacity < MIN_QUALIFIED_CHARACTERS && strlen(node->name) > (size_t)capacity ?
			get_unqualified_name(node->name) :
			shorten_function_name(node->name, capacity);
	g_autofree char *name = shorten_function_name(node->name, MAX_TITLE_CHARACTERS);
	g_autofree char *title =
		g_strdup_printf("%s%s: %.1f%%", name, node->is_inlined ? " (inlined)" : "",
				to_percent(node->total_events, context->profile->events));
	g_autofree char *attributes =
		g_strdup_printf("style=--left:%d;--width:%d;--depth:%d;--hue:%u", left, width,
				depth, (node->is_inlined ? 180 : 10) + g_str_hash(node->name) % 40);

	begin_function_link(context, node->symbol, attributes, title);
	html_text(context->page, label);
	g_string_append(context->page, "</a>\n");
}

/* Adds the descendants of @node, which starts after @offset events. Returns the rows in use. */
static int add_children(const struct page_context *context, const struct call_tree *node,
			uint64_t offset, double units_per_event, int depth)
{
	int row_count = depth;

	for_each_pointer(const struct call_tree, child, node->children) {
		int width = (int)((double)child->total_events * units_per_event), child_row_count;

		if (width >= MIN_FRAME_UNITS) {
			add_frame(context, child, (int)((double)offset * units_per_event), width,
				  depth);
			child_row_count =
				add_children(context, child, offset, units_per_event, depth + 1);
			row_count = MAX(row_count, child_row_count);
		}
		offset += child->total_events;
	}
	return row_count;
}

void add_flame_graph(const struct page_context *context, struct stack_table *stacks)
{
	g_autoptr(call_tree) root = call_tree_build(context->profile, stacks);
	int row_count;

	html_element(context->page, "h3", "Flame graph");
	html_element(
		context->page, "p class=dim",
		"Callers are above their callees, and inlined functions are blue.%s",
		stacks->has_callers ?
			"" :
			" The recording has no call chains: record with -g or --call-graph dwarf.");
	g_string_append(context->page, "<div class=flame>");
	row_count =
		add_children(context, root, 0, WIDTH_UNITS / (double)MAX(root->total_events, 1), 0);
	g_string_append_printf(context->page, "<div style=--depth:%d></div></div>\n", row_count);
}
