// SPDX-License-Identifier: LGPL-2.1-or-later
#include "call_tree.h"
#include "prefix_key.h"

DEFINE_PREFIX_KEY(node, offsetof(struct call_tree, symbol))

/* The child of @key.parent called @key.name. Names are interned, so their addresses are compared. */
static struct call_tree *get_child(GHashTable *nodes, const struct profile *profile,
				   struct call_tree key)
{
	struct call_tree *child;

	key.name = profile_intern_string(profile, key.name);
	child = intern_key(nodes, &key, sizeof(key), key.parent->children);
	if (!child->children)
		child->children = g_ptr_array_new_with_free_func((GDestroyNotify)call_tree_free);
	return child;
}

/* Descends from @node through the function of @frame, and the functions inlined at that address. */
static struct call_tree *descend_frame(GHashTable *nodes, const struct profile *profile,
				       struct call_tree *node, struct code_frame *frame)
{
	size_t count;
	const struct inline_frame *inlined = code_frame_get_inlined(frame, &count);
	struct call_tree key = { .parent = node,
				 .name = get_function_label(profile, frame->location.dso,
							    frame->symbol),
				 .symbol = frame->symbol };

	node = get_child(nodes, profile, key);
	key.is_inlined = true;
	for (size_t i = count; i > 1; i--) {
		key.parent = node;
		key.name = inlined[i - 2].function ?: "[inlined]";
		node = get_child(nodes, profile, key);
	}
	return node;
}

static int compare_names(gconstpointer left, gconstpointer right)
{
	return strcmp((*(struct call_tree *const *)left)->name,
		      (*(struct call_tree *const *)right)->name);
}

static void sum_and_sort(struct call_tree *node)
{
	node->total_events = node->self_events;
	g_ptr_array_sort(node->children, compare_names);
	for_each_pointer(struct call_tree, child, node->children) {
		sum_and_sort(child);
		node->total_events += child->total_events;
	}
}

struct call_tree *call_tree_build(const struct profile *profile, struct stack_table *table)
{
	g_autoptr(GHashTable) nodes = g_hash_table_new(hash_node, are_equal_node);
	struct call_tree *root = g_new0(struct call_tree, 1);
	struct call_stack stack;

	root->children = g_ptr_array_new_with_free_func((GDestroyNotify)call_tree_free);
	for_each_pointer(const struct stack_record, record, table->records) {
		struct call_tree *node;

		if (!stack_record_expand(table, record, profile, stack_record_get_leaf(record),
					 &stack))
			continue;
		node = get_child(
			nodes, profile,
			(struct call_tree){ .parent = root, .name = record->comm ?: "[unknown]" });
		while (stack.depth--)
			node = descend_frame(nodes, profile, node, stack.frames[stack.depth]);
		node->self_events += record->events;
	}
	sum_and_sort(root);
	return root;
}

void call_tree_free(struct call_tree *tree)
{
	g_ptr_array_unref(tree->children);
	g_free(tree);
}
