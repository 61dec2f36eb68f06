// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reading jump tables, and linking indirect jumps to their targets. */
#include "binary/search.h"
#include "jump_table.h"

#define MAX_TABLE_ENTRIES 4096

/* Entries may lead to the function's cold part, which is another symbol. This many end a table. */
#define MAX_EXTERNAL_ENTRIES 4

/*
 * In a threaded interpreter every jump may lead to every handler. To keep memory linear, a function
 * gets at most this many table edges for each of its instructions.
 */
#define MAX_EDGES_PER_NODE 8

/* A table holds addresses, or in position-independent code 32-bit offsets from its own start. */
static uint64_t read_entry(uint64_t table, const uint8_t *bytes, size_t width, bool relative)
{
	uint64_t value = 0;

	memcpy(&value, bytes, width);
	return relative ? table + (int32_t)value : value;
}

/* An excerpt does not know where most of its function's instructions start. */
static bool may_be_target(const struct function *function, uint64_t address)
{
	return function->is_excerpt ? function_contains(function, address) :
				      !!function_find_node(function, address);
}

/* Adds the targets of the table at @table, which ends by @limit. Returns false if it is no table. */
static bool read_table(const struct function *function, uint64_t table, uint64_t limit,
		       GPtrArray *targets)
{
	const size_t pointer_size = dso_get_machine(function->dso) == EM_386 ? 4 : 8;
	struct node *target = function_find_node(function, table);
	const uint8_t *bytes;
	size_t size;

	/* The address is that of a label, which is a table of one target. */
	if (target) {
		if (target != function->nodes)
			g_ptr_array_add(targets, target);
		return targets->len;
	}
	bytes = dso_get_bytes(function->dso, table, &size);
	if (!bytes || size < 2 * pointer_size)
		return false;
	for (int relative = 0; relative < 2; relative++) {
		size_t width = relative ? 4 : pointer_size;
		size_t entry_count = MIN(MIN(size, limit - table) / width, MAX_TABLE_ENTRIES);
		int external_count = 0;

		if (!may_be_target(function, read_entry(table, bytes, width, relative)) &&
		    !may_be_target(function, read_entry(table, bytes + width, width, relative)))
			continue;
		for (size_t i = 0; i < entry_count && external_count < MAX_EXTERNAL_ENTRIES; i++) {
			uint64_t address = read_entry(table, bytes + i * width, width, relative);

			target = function_find_node(function, address);
			external_count =
				target || may_be_target(function, address) ? 0 : external_count + 1;
			if (target && target != function->nodes &&
			    (target->in_table || !function->is_excerpt))
				g_ptr_array_add(targets, target);
		}
		return targets->len || function->is_excerpt;
	}
	return false;
}

/* Any address that an instruction refers to may be a table, which ends at the next such address. */
static void read_tables(struct function *function, GArray *references)
{
	const uint64_t *addresses = (const uint64_t *)references->data;

	g_array_sort(references, compare_keys);
	function->jump_tables =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	for (guint i = 0; i < references->len; i++) {
		uint64_t limit = i + 1 < references->len ? addresses[i + 1] : UINT64_MAX;
		g_autoptr(GPtrArray) targets = NULL;

		if (limit == addresses[i])
			continue;
		targets = g_ptr_array_new();
		if (!read_table(function, addresses[i], limit, targets))
			continue;
		for_each_pointer(struct node, target, targets) {
			target->leader = true;
			target->in_table = true;
		}
		g_hash_table_insert(function->jump_tables, GSIZE_TO_POINTER(addresses[i]),
				    g_steal_pointer(&targets));
	}
}

/*
 * Code that follows a jump and its padding is a leader too: if no direct branch leads there, an
 * indirect one does. That covers tables that cannot be read.
 */
void mark_jump_table_targets(struct function *function)
{
	g_autoptr(GArray) references = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	bool follows_jump = false;

	for_each_item(node, function->nodes, function->nr_nodes) {
		uint64_t reference = insn_get_reference(&node->insn);
		int flow = node->insn.flow;

		if (reference)
			g_array_append_val(references, reference);
		if (follows_jump && (node->insn.traits & INSN_NOP) && !node->observed)
			continue;
		node->leader |= follows_jump;
		follows_jump = flow == FLOW_JUMP || flow == FLOW_INDIRECT_JUMP ||
			       flow == FLOW_RETURN || flow == FLOW_STOP;
	}
	read_tables(function, references);
}

/* Adds an edge to each of @targets that does not have the mark @visit. */
static void link_targets(struct graph *graph, struct block *jump, const GPtrArray *targets,
			 uint32_t visit)
{
	for_each_pointer(struct node, target, targets) {
		if (target->block->visit != visit)
			graph_add_edge(graph, jump, target->block, EDGE_TABLE);
		target->block->visit = visit;
	}
}

static const GPtrArray *get_table(const struct function *function, const struct node *node)
{
	return g_hash_table_lookup(function->jump_tables,
				   GSIZE_TO_POINTER(insn_get_reference(&node->insn)));
}

/*
 * Counts the edges of @jump, and adds them unless @graph is NULL. A jump whose block refers to
 * tables leads to their targets, and any other to @all_targets.
 */
static size_t link_jump(struct graph *graph, struct block *jump, const GPtrArray *all_targets)
{
	uint32_t visit = graph ? graph_new_visit_mark(graph) : 0;
	size_t edge_count = 0;

	for (const struct node *node = jump->first; node <= jump->last; node++) {
		const GPtrArray *targets = get_table(jump->function, node);

		edge_count += targets ? targets->len : 0;
		jump->has_static_targets |= !!targets;
		if (targets && graph)
			link_targets(graph, jump, targets, visit);
	}
	if (jump->has_static_targets)
		return edge_count;
	/* A jump through a variable is a tail call, or a computed goto whose label was stored. */
	jump->open_out |= insn_get_reference(&jump->last->insn) != 0;
	if (graph)
		link_targets(graph, jump, all_targets, visit);
	return all_targets->len;
}

void link_jump_tables(struct graph *graph, struct function *function)
{
	g_autoptr(GPtrArray) jumps = g_ptr_array_new();
	g_autoptr(GPtrArray) targets = g_ptr_array_new();
	size_t edge_count = 0;

	for_each_item(block, function->blocks, function->nr_blocks) {
		if (block->flow == FLOW_INDIRECT_JUMP)
			g_ptr_array_add(jumps, block);
		if (block != function->blocks &&
		    (block->first->in_table || (!block->in && block->ran)))
			g_ptr_array_add(targets, block->first);
	}
	for_each_pointer(struct block, jump, jumps)
		edge_count += link_jump(NULL, jump, targets);
	if (edge_count <= (size_t)MAX_EDGES_PER_NODE * function->nr_nodes + MAX_TABLE_ENTRIES) {
		for_each_pointer(struct block, jump, jumps)
			link_jump(graph, jump, targets);
	} else {
		for_each_pointer(struct node, target, targets)
			target->block->open_in = true;
	}
	g_clear_pointer(&function->jump_tables, g_hash_table_unref);
}
