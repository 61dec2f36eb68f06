// SPDX-License-Identifier: LGPL-2.1-or-later
/* The set of decoded functions: their memory, look-up by address, and shortest paths. */
#include "binary/image.h"
#include "graph.h"

/* A symbol this large is a segment of data or generated code rather than a function. */
#define MAX_FUNCTION_BYTES (4 << 20)

/* The range of a node's index, less the capacity for one more function. */
#define MAX_NODES ((1 << NODE_INDEX_BITS) - MAX_FUNCTION_BYTES)

/* A page fault can map a whole folio of this size. */
#define CODE_REGION_SHIFT 21

#define ARENA_CHUNK_BYTES (16UL << 20)

/* Returns the memory that the next graph_alloc() of at most @size bytes will return. */
static void *reserve_memory(struct graph *graph, size_t size)
{
	if (size > graph->free_size) {
		graph->free_size = MAX(size, ARENA_CHUNK_BYTES);
		graph->free_memory = huge_page_alloc0(graph->free_size);
		g_ptr_array_add(graph->chunks, graph->free_memory);
	}
	return graph->free_memory;
}

void *graph_alloc(struct graph *graph, size_t size)
{
	void *memory = reserve_memory(graph, size);

	graph->free_memory += size;
	graph->free_size -= size;
	return memory;
}

struct graph *graph_new(void)
{
	struct graph *graph = g_new0(struct graph, 1);

	graph->functions = g_ptr_array_new();
	graph->blocks = g_ptr_array_new();
	graph->encoding_ids = g_array_new(FALSE, FALSE, sizeof(uint16_t));
	graph->chunks = g_ptr_array_new_with_free_func(huge_page_free);
	graph->sweep.insn_cache = graph_alloc(graph, sizeof(struct insn_cache));
	return graph;
}

void graph_free(struct graph *graph)
{
	for_each_pointer(struct function, function, graph->functions)
		g_free(function->offset_index);
	g_ptr_array_unref(graph->functions);
	g_ptr_array_unref(graph->blocks);
	g_array_unref(graph->encoding_ids);
	sweep_release_buffers(&graph->sweep);
	g_ptr_array_unref(graph->chunks);
	g_free(graph);
}

bool dso_has_decoder(struct dso *dso)
{
	int machine = dso_get_machine(dso);

	return machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64;
}

struct symbol *find_decodable_symbol(struct location location)
{
	return dso_has_decoder(location.dso) ? dso_find_symbol(location.dso, location.address) :
					       NULL;
}

struct function *graph_find_function(struct graph *graph, struct location location)
{
	const struct symbol *symbol = find_decodable_symbol(location);

	return symbol && symbol->function_id ? graph->functions->pdata[symbol->function_id - 1] :
					       NULL;
}

/*
 * Code is read mostly in address order, so the pages of a large file are unmapped whenever reading
 * moves on to another region of it.
 */
static void track_code_read(struct graph *graph, struct location location)
{
	const uint64_t region = location.address >> CODE_REGION_SHIFT;

	/* Small files stay mapped, and so does any whose functions are all decoded whole. */
	if (!region || !graph->has_excerpts || region == graph->code_region)
		return;
	dso_release_pages(location.dso);
	graph->code_region = region;
}

struct function *graph_begin_function(struct graph *graph, struct location location)
{
	struct symbol *symbol = find_decodable_symbol(location);
	struct function *function;
	const uint8_t *code;
	size_t size;

	code = symbol ? dso_get_code(location.dso, symbol->start, &size) : NULL;
	if (!code || !size || symbol->end - symbol->start > MAX_FUNCTION_BYTES ||
	    graph->nr_nodes >= MAX_NODES)
		return NULL;

	function = graph_alloc(graph, sizeof(*function));
	function->dso = location.dso;
	function->symbol = symbol;
	function->start = symbol->start;
	function->size = MIN(size, symbol->end - symbol->start);
	track_code_read(graph, location);
	function_decode(function, &graph->sweep, code);
	return function;
}

static void add_external_branch(struct function *function, struct node *node, uint64_t address,
				enum insn_flow flow)
{
	function->external_branches[function->nr_external_branches++] =
		(struct external_branch){ .node = node, .address = address, .flow = flow };
}

void graph_commit_function(struct graph *graph, struct function *function)
{
	const uint64_t end = function->start + function->size;
	const size_t size = function->nr_nodes * sizeof(struct node);

	function->nodes = memcpy(graph_alloc(graph, size), function->nodes, size);
	function->external_branches =
		reserve_memory(graph, (function->nr_nodes + 1) * sizeof(struct external_branch));
	g_array_set_size(graph->encoding_ids, graph->nr_nodes + function->nr_nodes);
	for (struct node *node = function->nodes; node < function->nodes + function->nr_nodes;
	     node++) {
		g_array_index(graph->encoding_ids, uint16_t, graph->nr_nodes) = node->encoding_id;
		node->index = graph->nr_nodes++;
		node->block = NULL;
		if (insn_has_target(&node->insn) && !function_contains(function, node->insn.target))
			add_external_branch(function, node, node->insn.target, node->insn.flow);
		/* Padding before the next function is not executed. */
		if (node_get_end(node) == end && node_falls_through(node) &&
		    !(node->insn.traits & INSN_NOP))
			add_external_branch(function, node, end, FLOW_NEXT);
	}
	graph_alloc(graph, function->nr_external_branches * sizeof(struct external_branch));
	g_ptr_array_add(graph->functions, function);
	/* A complete function may replace an excerpt. */
	function->symbol->function_id = graph->functions->len;
}

struct function *graph_get_function(struct graph *graph, struct location location)
{
	struct function *function = graph_find_function(graph, location);

	if (function && !function->is_excerpt)
		return function;
	function = graph_begin_function(graph, location);
	if (function)
		graph_commit_function(graph, function);
	return function;
}

struct node *graph_get_node(struct graph *graph, struct location location)
{
	return function_find_node(graph_find_function(graph, location), location.address) ?:
		       function_find_node(graph_get_function(graph, location), location.address);
}

struct node *graph_mark_observed(struct graph *graph, struct location location)
{
	struct function *function =
		graph_find_function(graph, location) ?: graph_get_function(graph, location);
	struct node *node = function_find_node(function, location.address);

	if (function && node) {
		node->observed = true;
		function->sampled = true;
	}
	return node;
}

void graph_add_edge(struct graph *graph, struct block *from, struct block *to, enum edge_kind kind)
{
	struct edge *edge = graph_alloc(graph, sizeof(*edge));

	*edge = (struct edge){ .from = from,
			       .to = to,
			       .next_in = to->in,
			       .next_out = from->out,
			       .index = graph->nr_edges++,
			       .kind = kind };
	to->in = edge;
	from->out = edge;
}

/* Dijkstra's algorithm with a bucket queue. The buckets are lists through one array. */
struct search {
	GArray *buckets; /* by distance to a block's end: 1 + an index into @queue, or 0 */
	GArray *queue;
	uint32_t visit;
	int limit;
};

struct queued_block {
	const struct block *block;
	uint32_t next;
};

static void enqueue_block(struct search *search, const struct block *block, int steps)
{
	struct queued_block queued = { .block = block };

	if (steps > search->limit)
		return;
	if ((guint)steps >= search->buckets->len)
		g_array_set_size(search->buckets, steps + 1);
	queued.next = g_array_index(search->buckets, uint32_t, steps);
	g_array_append_val(search->queue, queued);
	g_array_index(search->buckets, uint32_t, steps) = search->queue->len;
}

/* Returns whether @goal is a successor of @block. If not, enqueues the unvisited successors. */
static bool visit_successors(struct search *search, const struct block *block,
			     const struct block *goal, int steps)
{
	for_each_out(edge, block) {
		if (edge->to == goal)
			return true;
		if (edge->to->visit != search->visit)
			enqueue_block(search, edge->to, steps + block_get_length(edge->to));
		edge->to->visit = search->visit;
	}
	return false;
}

/* A return or an entry has an edge for each caller, so this stops at the shorter list. */
static bool has_edge(const struct block *from, const struct block *to)
{
	for (const struct edge *out = from->out, *in = to->in; out && in;
	     out = out->next_out, in = in->next_in) {
		if ((out->to == to && out->kind != EDGE_OVER) ||
		    (in->from == from && in->kind != EDGE_OVER))
			return true;
	}
	return false;
}

static int search_shortest_path(struct graph *graph, const struct block *from,
				const struct block *goal, int steps, int limit)
{
	g_autoptr(GArray) buckets = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(struct queued_block));
	struct search search = { buckets, queue, graph_new_visit_mark(graph), limit };

	for (enqueue_block(&search, from, steps); (guint)steps < buckets->len; steps++) {
		struct queued_block queued = { .next = g_array_index(buckets, uint32_t, steps) };

		while (queued.next) {
			queued = g_array_index(queue, struct queued_block, queued.next - 1);
			if (visit_successors(&search, queued.block, goal, steps))
				return steps;
		}
	}
	return -1;
}

int graph_compute_distance(struct graph *graph, const struct node *from, const struct node *to,
			   int limit)
{
	int steps;

	if (!from || !to || !from->block || !to->block)
		return -1;
	if (from->block == to->block && from <= to)
		return (int)(to - from);
	steps = (int)(from->block->last - from) + 1;
	if (steps > limit || !has_edge(from->block, to->block))
		steps = search_shortest_path(graph, from->block, to->block, steps, limit);
	return steps < 0 ? -1 : steps + (int)(to - to->block->first);
}
