// SPDX-License-Identifier: LGPL-2.1-or-later
/* Selecting the nodes of an excerpt. */
#include "excerpt.h"
#include "jump_table.h"

enum selection {
	DROPPED,
	KEPT,
	KEPT_WITH_PREDECESSORS
};

static void keep_node(struct node *node)
{
	node->selection = MAX(node->selection, KEPT);
}

/* Keeps the whole block around @node, and returns its leader. */
static struct node *keep_block(const struct function *function, struct node *node)
{
	const struct node *end = function->nodes + function->nr_nodes;

	for (struct node *later = node + 1; later < end && !later->leader; later++)
		keep_node(later);
	for (; !node->leader; node--)
		keep_node(node);
	keep_node(node);
	return node;
}

static bool reaches_next(const struct node *node)
{
	return node_falls_through(node) || node->insn.flow == FLOW_CALL ||
	       node->insn.flow == FLOW_INDIRECT_CALL;
}

/* Whether @node leaves the function: a caller's return edges start from these. */
static bool is_exit(const struct function *function, const struct node *node)
{
	switch (node->insn.flow) {
	case FLOW_RETURN:
		return true;
	case FLOW_JUMP:
		return !function_contains(function, node->insn.target);
	case FLOW_INDIRECT_JUMP:
		return !function->jump_tables || !g_hash_table_size(function->jump_tables);
	default:
		return node_get_end(node) == function->start + function->size;
	}
}

/* Returns whether a landing may directly follow an indirect jump. */
static bool keep_landings(struct function *function, const uint64_t *landings, size_t landing_count)
{
	bool needs_indirect_jumps = false;

	for (size_t i = 0; i < landing_count; i++) {
		struct node *landing = function_find_node(function, landings[i]), *leader;

		if (!landing)
			continue;
		leader = keep_block(function, landing);
		needs_indirect_jumps |= leader->in_table && landing <= leader + 1;
		leader->selection = KEPT_WITH_PREDECESSORS;
		if (leader != function->nodes && reaches_next(leader - 1))
			keep_block(function, leader - 1);
	}
	return needs_indirect_jumps;
}

static void keep_branches(struct function *function, const struct sweep *sweep)
{
	struct node *last = &function->nodes[function->nr_nodes - 1];

	keep_node(function->nodes);
	if (node_is_sequential(last))
		keep_node(last);
	for_each_item(branch, sweep->branches, sweep->nr_branches) {
		struct node *node = branch->node;

		if ((branch->target && branch->target->selection == KEPT_WITH_PREDECESSORS) ||
		    (node->insn.flow == FLOW_INDIRECT_JUMP && function->has_indirect_jump))
			keep_block(function, node);
		else if (is_exit(function, node))
			keep_node(node);
	}
}

/* Removes the nodes that are not kept, and marks the kept nodes that lose a predecessor. */
static void compact_nodes(struct function *function, const struct sweep *sweep)
{
	struct node *end = function->nodes + function->nr_nodes, *output = function->nodes;

	for_each_item(branch, sweep->branches, sweep->nr_branches) {
		if (branch->target)
			branch->target->open_in |= branch->node->selection == DROPPED;
	}
	for (struct node *node = function->nodes; node < end; node++) {
		if (node->selection == DROPPED)
			continue;
		node->open_in |= node->in_table && !function->has_indirect_jump;
		if (node != function->nodes && node[-1].selection == DROPPED) {
			node->open_in |= reaches_next(node - 1);
			node->leader = true;
		}
		*output++ = *node;
	}
	function->nr_nodes = output - function->nodes;
	function->is_excerpt = true;

	g_clear_pointer(&function->offset_index, g_free);
}

struct function *graph_get_excerpt(struct graph *graph, struct location location,
				   const uint64_t *landings, size_t landing_count)
{
	struct function *function = graph_find_function(graph, location);

	graph->has_excerpts = true;
	if (function)
		return function;
	function = graph_begin_function(graph, location);
	if (!function)
		return NULL;
	if (function->has_indirect_jump)
		mark_jump_table_targets(function);
	function->has_indirect_jump = keep_landings(function, landings, landing_count);
	keep_branches(function, &graph->sweep);
	compact_nodes(function, &graph->sweep);
	g_clear_pointer(&function->jump_tables, g_hash_table_unref);
	graph_commit_function(graph, function);
	return function;
}
