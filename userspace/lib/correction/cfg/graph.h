/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The control-flow graph of the code that a profile touches, across functions and libraries.
 * Functions are decoded when they are first looked up. graph_link() then adds blocks and edges.
 */
#ifndef PMUSKID_CORRECTION_CFG_GRAPH_H
#define PMUSKID_CORRECTION_CFG_GRAPH_H

#include "base/huge_page_alloc.h"
#include "function.h"
#include "perfdata/perfdata.h"

/* How many elements ahead a pass over a large graph prefetches. */
#define PREFETCH_DISTANCE 8

struct graph {
	GPtrArray *functions; /* by a symbol's function_id - 1 */
	GPtrArray *blocks;
	GArray *encoding_ids; /* uint16_t, by node index; see x86_decode_cached() */
	struct sweep sweep;   /* of the function that is not yet committed */
	uint64_t code_region; /* from which code was last read */
	/* An arena, so that a compiler's millions of nodes are in the order of their creation. */
	GPtrArray *chunks;
	char *free_memory;
	size_t free_size;
	uint32_t nr_nodes;
	uint32_t nr_edges;
	uint32_t visit;
	bool has_excerpts;			      /* see excerpt.h */
	struct insn_timing *timings[NR_ENCODING_IDS]; /* for time/; NULL until used */
};

struct graph *graph_new(void);
void graph_free(struct graph *graph);

bool dso_has_decoder(struct dso *dso);

/* NULL if the DSO has no code to decode. Its symbols are then not loaded until they are shown. */
struct symbol *find_decodable_symbol(struct location location);

/* The complete function around @location, or NULL if its code or its bounds are not known. */
struct function *graph_get_function(struct graph *graph, struct location location);

/* The function or excerpt around @location if it is already decoded, or NULL. */
struct function *graph_find_function(struct graph *graph, struct location location);

/* The two steps of graph_get_function(). Between them the caller may remove nodes. */
struct function *graph_begin_function(struct graph *graph, struct location location);
void graph_commit_function(struct graph *graph, struct function *function);

/* The instruction that starts at @location, or NULL. */
struct node *graph_get_node(struct graph *graph, struct location location);

/* As graph_get_node(), and records that the instruction ran. An excerpt is not completed. */
struct node *graph_mark_observed(struct graph *graph, struct location location);

void graph_add_edge(struct graph *graph, struct block *from, struct block *to, enum edge_kind kind);

/* The instructions on the shortest path from @from to @to, or -1 if that exceeds @limit. */
int graph_compute_distance(struct graph *graph, const struct node *from, const struct node *to,
			   int limit);

/* Zeroed memory that lasts as long as the graph. @size is a multiple of 8. */
void *graph_alloc(struct graph *graph, size_t size);

/* A traversal mark that no block or function has yet. */
static inline uint32_t graph_new_visit_mark(struct graph *graph)
{
	return ++graph->visit;
}

/* For a pass in ascending order of @index. It prefetches what the next blocks point to. */
static inline struct block *graph_get_block(const struct graph *graph, guint index)
{
	struct block **blocks = (struct block **)graph->blocks->pdata;

	if (index + 2 * PREFETCH_DISTANCE < graph->blocks->len) {
		const struct block *later = blocks[index + PREFETCH_DISTANCE];

		__builtin_prefetch(blocks[index + 2 * PREFETCH_DISTANCE]);
		__builtin_prefetch(later->in);
		__builtin_prefetch(later->out);
	}
	return blocks[index];
}

static inline uint16_t graph_get_encoding_id(const struct graph *graph, const struct node *node)
{
	return g_array_index(graph->encoding_ids, uint16_t, node->index);
}

/* By DSO, then by address. */
static inline int compare_locations(gconstpointer left, gconstpointer right)
{
	const struct location *a = left, *b = right;

	return COMPARE(a->dso->index, b->dso->index) ?: COMPARE(a->address, b->address);
}

static inline struct location node_get_location(const struct node *node)
{
	return (struct location){ node->block->function->dso, node->insn.address };
}

#endif
