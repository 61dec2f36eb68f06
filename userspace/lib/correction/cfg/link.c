// SPDX-License-Identifier: LGPL-2.1-or-later
/* Basic blocks, their direct edges and back edges, and the inference of which blocks ran. */
#include "link.h"
#include "calls.h"
#include "excerpt.h"
#include "jump_table.h"
#include "plt_stub.h"

/* How many blocks before a join are searched for its dominator. */
#define MAX_DOMINATOR_DEPTH 8

/* How many tail calls and PLT stubs deep a callee is followed to find its returns. */
#define MAX_TAIL_CALLS 5

/*
 * A time sample leads back into a callee only from the return address, or after a mispredicted
 * return from the next instruction. An excerpt has too few samples to show a misprediction.
 */
static bool is_return_observed(const struct function *function, const struct node *call)
{
	const struct node *end = function->nodes + function->nr_nodes;

	return (call + 1 < end && call[1].observed) ||
	       (call + 2 < end && call[2].observed && !function->is_excerpt);
}

static struct function *decode_neighbour(struct graph *graph, struct location location)
{
	return graph->has_excerpts ? graph_get_excerpt(graph, location, NULL, 0) :
				     graph_get_function(graph, location);
}

static void decode_callee(struct graph *graph, struct location location)
{
	struct function *function = decode_neighbour(graph, location);

	if (function)
		function->is_callee = true;
}

/* Appends the targets that are needed but not yet decoded to @missing_callees. */
static void find_branch_targets(struct graph *graph, const struct function *function,
				bool follow_calls, bool all_callees, GArray *missing_callees)
{
	/* Assemblers emit local labels as symbols, and code falls through from one to the next. */
	if (function->nodes[0].observed)
		decode_neighbour(graph, (struct location){ function->dso, function->start - 1 });
	for_each_item(branch, function->external_branches, function->nr_external_branches) {
		struct location target = { function->dso, branch->address };
		bool is_needed = all_callees || (branch->flow == FLOW_JUMP &&
						 (!graph->has_excerpts || function->is_callee));

		if (branch->flow == FLOW_CALL)
			is_needed = follow_calls &&
				    (all_callees || is_return_observed(function, branch->node));
		if (!is_needed)
			continue;
		branch->target = graph_find_function(graph, target);
		if (branch->target)
			branch->target->is_callee = true;
		else
			g_array_append_val(missing_callees, target);
	}
}

static void decode_stub_targets(struct graph *graph, const GArray *export_tables,
				const struct function *stub)
{
	g_autoptr(GArray) targets = find_stub_targets(graph, export_tables, stub);

	for_each_element(struct location, target, targets)
		decode_callee(graph, *target);
}

static void decode_callees(struct graph *graph, const GArray *export_tables, bool all_callees)
{
	guint done = 0;

	for (int depth = 0; depth <= MAX_TAIL_CALLS; depth++) {
		g_autoptr(GArray) missing_callees =
			g_array_new(FALSE, FALSE, sizeof(struct location));

		for (guint end = graph->functions->len; done < end; done++) {
			const struct function *function = graph->functions->pdata[done];

			if (!function_is_plt_stub(function))
				find_branch_targets(graph, function, !depth, all_callees,
						    missing_callees);
			else if (all_callees || function->is_callee)
				decode_stub_targets(graph, export_tables, function);
		}
		/* In this order, each page of a large file is mapped once. */
		g_array_sort(missing_callees, compare_locations);
		for_each_element(struct location, callee, missing_callees)
			decode_callee(graph, *callee);
	}
}

/* Finds the targets among the decoded functions, and marks them as leaders. */
static void resolve_external_branches(struct graph *graph, struct function *function)
{
	for_each_item(branch, function->external_branches, function->nr_external_branches) {
		struct location location = { function->dso, branch->address };
		struct node *target;

		if (!branch->target)
			branch->target = graph_find_function(graph, location);
		/* The first node is a leader already, and seldom in the CPU cache. */
		if (!branch->target || branch->address == branch->target->start)
			continue;
		target = function_find_node(branch->target, branch->address);
		if (target)
			target->leader = true;
	}
}

static void create_blocks(struct graph *graph, struct function *function)
{
	struct block *block;
	uint32_t block_count = 1, block_index = graph->blocks->len;

	for (uint32_t i = 1; i < function->nr_nodes; i++)
		block_count += function->nodes[i].leader;
	function->blocks = graph_alloc(graph, block_count * sizeof(*block));
	g_ptr_array_set_size(graph->blocks, (int)(block_index + block_count));
	for_each_item(node, function->nodes, function->nr_nodes) {
		function->nr_blocks += node->leader;
		block = &function->blocks[function->nr_blocks - 1];
		if (node->leader) {
			block->function = function;
			block->first = node;
			block->open_in = node->open_in;
			block->index = block_index++;
			graph->blocks->pdata[block->index] = block;
		}
		block->last = node;
		block->flow = node->insn.flow;
		block->ran |= node->observed;
		node->block = block;
	}
}

static void link_target(struct graph *graph, struct block *block, struct block *target)
{
	graph_add_edge(graph, block, target, block_ends_in_call(block) ? EDGE_CALL : EDGE_JUMP);
}

/* The block that starts at the target of @branch, or NULL. Most targets need no search of the nodes. */
static struct block *find_target_block(const struct external_branch *branch)
{
	const struct node *node;

	if (branch->target && branch->address == branch->target->start)
		return branch->target->blocks;
	node = function_find_node(branch->target, branch->address);
	return node ? node->block : NULL;
}

static void link_external_branch(struct graph *graph, const struct external_branch *branch)
{
	struct block *target = find_target_block(branch);

	if (!target)
		branch->node->block->open_out = true;
	else if (branch->flow == FLOW_NEXT)
		graph_add_edge(graph, branch->node->block, target, EDGE_FALL);
	else
		link_target(graph, branch->node->block, target);
}

/* Whether @block is unreachable NOPs that align the next block. */
static bool is_padding(const struct block *block)
{
	if (block->in || block->ran || block->first->in_table || block->open_in ||
	    block_is_entry(block))
		return false;
	for (const struct node *node = block->first; node <= block->last; node++) {
		if (!(node->insn.traits & INSN_NOP))
			return false;
	}
	return true;
}

static void link_adjacent(struct graph *graph, struct block *block)
{
	struct block *next = block_get_adjacent(block);

	if (!next || is_padding(block))
		return;
	/* The kernel continues after a HLT, and after the UD2 of a warning. */
	if (node_falls_through(block->last) ||
	    (block->flow == FLOW_STOP && dso_is_kernel(block->function->dso) && !next->in &&
	     next->first->observed))
		graph_add_edge(graph, block, next, EDGE_FALL);
	else if (block_ends_in_call(block))
		graph_add_edge(graph, block, next, EDGE_OVER);
}

/* The scan that is at @scan_index has yet to reach the later blocks. */
static void mark_executed(GPtrArray *work, struct block *block, uint32_t scan_index)
{
	if (!block->ran && block->index < scan_index)
		g_ptr_array_add(work, block);
	block->ran = true;
}

static struct block *get_sole_predecessor(const struct block *block)
{
	bool is_sole =
		block->in && !block->in->next_in && !block->open_in && !block_is_entry(block);

	return is_sole ? block->in->from : NULL;
}

static bool is_dominated_by(const struct block *block, const struct block *dominator)
{
	for (int depth = 0; block && block != dominator; depth++)
		block = depth < MAX_DOMINATOR_DEPTH ? get_sole_predecessor(block) : NULL;
	return block;
}

/* The nearest block on every path to @block, such as the condition of an if statement; or NULL. */
static struct block *find_dominator(const struct block *block)
{
	struct block *dominator = NULL;
	int depth = 0;

	if (block->open_in || block_is_entry(block))
		return NULL;
	for (const struct edge *edge = block->in; edge; edge = edge->next_in) {
		if (is_dominated_by(edge->from, block))
			continue;
		dominator = dominator ?: edge->from;
		while (dominator && !is_dominated_by(edge->from, dominator))
			dominator = depth++ < MAX_DOMINATOR_DEPTH ?
					    get_sole_predecessor(dominator) :
					    NULL;
		if (!dominator)
			break;
	}
	return dominator;
}

/* A block ran if it is the only successor of one that did, or dominates one. */
static void mark_implied_blocks(GPtrArray *work, const struct block *block, uint32_t scan_index)
{
	struct block *dominator = find_dominator(block);

	for (struct edge *edge = block->out; edge && block->flow != FLOW_COND;
	     edge = edge->next_out) {
		if (edge->kind != EDGE_TABLE ||
		    (edge == block->out && !edge->next_out && !block->open_out))
			mark_executed(work, edge->to, scan_index);
	}
	if (dominator)
		mark_executed(work, dominator, scan_index);
}

static void propagate_execution(struct graph *graph)
{
	g_autoptr(GPtrArray) work = g_ptr_array_new();

	for (guint i = 0; i < graph->blocks->len; i++) {
		const struct block *block = graph_get_block(graph, i);

		if (block->ran)
			mark_implied_blocks(work, block, i);
		while (work->len)
			mark_implied_blocks(work, g_ptr_array_steal_index_fast(work, work->len - 1),
					    i);
	}
}

/* A depth-first search. An edge to a block that is still on the stack closes a loop. */
static void find_back_edges(struct graph *graph, struct function *function)
{
	g_autofree struct edge **path = g_new(struct edge *, function->nr_blocks);
	struct edge entry = { .to = function->blocks }, *edge = &entry;
	uint32_t visit = graph_new_visit_mark(graph), depth = 0;

	while (edge || depth) {
		if (!edge) {
			edge = path[--depth];
			edge->to->on_stack = false;
		} else if (edge->kind != EDGE_CALL && edge->to->function == function) {
			edge->closes_loop = edge->to->on_stack;
			if (edge->to->visit != visit) {
				edge->to->visit = visit;
				edge->to->on_stack = true;
				path[depth++] = edge;
				edge = edge->to->out;
				continue;
			}
		}
		edge = edge->next_out;
	}
}

static void link_function(struct graph *graph, struct function *function)
{
	function->has_indirect_jump &= !function_is_plt_stub(function);
	if (function->has_indirect_jump)
		mark_jump_table_targets(function);
	create_blocks(graph, function);
	for_each_item(block, function->blocks, function->nr_blocks) {
		const struct insn *last = &block->last->insn;
		const struct node *target =
			insn_has_target(last) ? function_find_node(function, last->target) : NULL;

		if (target)
			link_target(graph, block, target->block);
	}
	for_each_item(block, function->blocks, function->nr_blocks)
		link_adjacent(graph, block);
	if (function->has_indirect_jump)
		link_jump_tables(graph, function);
	find_back_edges(graph, function);
}

void graph_link(struct graph *graph, bool all_callees)
{
	g_autoptr(GArray) export_tables = collect_export_tables(graph);

	decode_callees(graph, export_tables, all_callees);
	sweep_release_buffers(&graph->sweep);
	for_each_pointer(struct function, function, graph->functions)
		resolve_external_branches(graph, function);
	for_each_pointer(struct function, function, graph->functions)
		link_function(graph, function);
	for_each_pointer(const struct function, function, graph->functions) {
		for_each_item(branch, function->external_branches, function->nr_external_branches)
			link_external_branch(graph, branch);
	}
	link_plt_stubs(graph, export_tables);
	propagate_execution(graph);
	link_indirect_calls(graph);
	link_returns(graph);
}
