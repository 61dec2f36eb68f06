// SPDX-License-Identifier: LGPL-2.1-or-later
/* Linking PLT stubs, indirect calls and returns. */
#include "calls.h"
#include "plt_stub.h"

/* With more edges than these, no source could be told from another. */
#define MAX_GUESS_EDGES 16384
#define MAX_EXITS 256

void link_plt_stubs(struct graph *graph, const GArray *export_tables)
{
	for_each_pointer(struct function, stub, graph->functions) {
		g_autoptr(GArray) targets = NULL;

		if (!function_is_plt_stub(stub) || stub->blocks->flow != FLOW_INDIRECT_JUMP)
			continue;
		stub->blocks->has_static_targets = true;
		targets = find_stub_targets(graph, export_tables, stub);
		for_each_element(struct location, target, targets) {
			const struct function *function = graph_find_function(graph, *target);

			if (function)
				graph_add_edge(graph, stub->blocks, function->blocks, EDGE_TABLE);
		}
		stub->blocks->open_out = !stub->blocks->out;
	}
}

static bool has_direct_caller(const struct block *entry)
{
	for_each_in(edge, entry) {
		if (edge->from->function != entry->function &&
		    (edge->from->ran || edge->from->function->sampled))
			return true;
	}
	return false;
}

static void link_unwound_calls(struct graph *graph, struct block *entry)
{
	for (const struct unwound_call *call = entry->function->unwound_calls; call;
	     call = call->next) {
		if (call->node && call->node->insn.flow == FLOW_INDIRECT_CALL)
			graph_add_edge(graph, call->node->block, entry, EDGE_GUESS);
	}
}

/*
 * A function that has samples, but no direct caller that has any, may have been called by any
 * indirect call that ran. Its caller may also be code without a sample, so the entry stays open.
 * If the samples have unwound stacks, only the calls that those show are linked.
 */
void link_indirect_calls(struct graph *graph)
{
	g_autoptr(GPtrArray) sources = g_ptr_array_new();
	g_autoptr(GPtrArray) entries = g_ptr_array_new();
	bool has_unwound_stacks = false;

	for_each_pointer(struct block, block, graph->blocks) {
		int flow = block->flow;

		if (flow == FLOW_INDIRECT_CALL ||
		    (flow == FLOW_INDIRECT_JUMP && !block->out && !block->has_static_targets)) {
			block->open_out = true;
			if (block->ran)
				g_ptr_array_add(sources, block);
		}
	}
	for_each_pointer(struct function, function, graph->functions) {
		struct block *block = function->blocks;
		bool is_open;

		if (!block_is_entry(block))
			continue;
		is_open = !has_direct_caller(block);
		block->open_in |= is_open;
		has_unwound_stacks |= !!function->unwound_calls;
		link_unwound_calls(graph, block);
		if (is_open && function->sampled && !function_is_plt_stub(function))
			g_ptr_array_add(entries, block);
	}
	if (has_unwound_stacks || (size_t)sources->len * entries->len > MAX_GUESS_EDGES)
		return;
	for_each_pointer(struct block, from, sources) {
		for_each_pointer(struct block, to, entries) {
			if (dso_is_kernel(from->function->dso) ==
				    dso_is_kernel(to->function->dso) &&
			    from->function != to->function)
				graph_add_edge(graph, from, to, EDGE_GUESS);
		}
	}
}

/* The returns that can end a call of @callee, through its tail calls too. */
static GPtrArray *find_exits(struct graph *graph, struct function *callee)
{
	g_autoptr(GPtrArray) work = g_ptr_array_new();
	GPtrArray *exits = g_ptr_array_new();
	uint32_t visit = graph_new_visit_mark(graph);

	callee->visit = visit;
	g_ptr_array_add(work, callee);
	while (work->len) {
		struct function *function = g_ptr_array_steal_index_fast(work, work->len - 1);
		uint32_t block_count = function_is_plt_stub(function) ? 1 : function->nr_blocks;

		for_each_item(block, function->blocks, block_count) {
			if (block->flow == FLOW_RETURN) {
				g_ptr_array_add(exits, block);
				continue;
			}
			if (block_ends_in_call(block))
				continue;
			callee->has_unknown_exit |= block->open_out && block->flow != FLOW_COND;
			for_each_out(edge, block) {
				if (edge->to->function->visit != visit)
					g_ptr_array_add(work, edge->to->function);
				edge->to->function->visit = visit;
			}
		}
	}
	return exits;
}

/* Adds @exits to @found; with @only_executed, only those that ran. */
static void add_exits(GPtrArray *found, const GPtrArray *exits, bool only_executed, uint32_t visit)
{
	for_each_pointer(struct block, exit, exits) {
		if (found->len > MAX_EXITS)
			return;
		if (exit->visit != visit && (exit->ran || !only_executed)) {
			exit->visit = visit;
			g_ptr_array_add(found, exit);
		}
	}
}

static void link_return(struct graph *graph, struct block *call, GHashTable *exits_by_callee,
			GPtrArray *found)
{
	struct block *return_site = call + 1;
	uint32_t visit = graph_new_visit_mark(graph);

	return_site->open_in |= call->open_out;
	g_ptr_array_set_size(found, 0);
	for_each_out(edge, call) {
		struct function *callee = edge->to->function;
		GPtrArray *exits = g_hash_table_lookup(exits_by_callee, callee);

		if (!exits) {
			exits = find_exits(graph, callee);
			g_hash_table_insert(exits_by_callee, callee, exits);
		}
		return_site->open_in |= callee->has_unknown_exit;
		if (call->ran || return_site->ran)
			add_exits(found, exits,
				  callee->has_unknown_exit || edge->kind == EDGE_GUESS, visit);
	}
	if (found->len > MAX_EXITS) {
		return_site->open_in = true;
		return;
	}
	for_each_pointer(struct block, exit, found) {
		graph_add_edge(graph, exit, return_site, EDGE_RETURN);
		exit->open_out |= exit->function->blocks->open_in;
	}
}

/* The graph is context-insensitive: a return leads to the return address of every caller. */
void link_returns(struct graph *graph)
{
	g_autoptr(GHashTable) exits_by_callee =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GPtrArray) found = g_ptr_array_new();

	for_each_pointer(struct block, block, graph->blocks) {
		if (block_ends_in_call(block) && block_get_adjacent(block))
			link_return(graph, block, exits_by_callee, found);
	}
}
