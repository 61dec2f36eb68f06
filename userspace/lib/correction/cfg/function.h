/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The instructions, basic blocks and edges of one function, and the sweep that decodes it. */
#ifndef PMUSKID_CORRECTION_CFG_FUNCTION_H
#define PMUSKID_CORRECTION_CFG_FUNCTION_H

#include "binary/dso.h"
#include "binary/insn.h"

#define NODE_INDEX_BITS 28

/* The bytes of code for each element of an offset index. No instruction is longer. */
#define OFFSET_INDEX_STRIDE 32

struct offset_index {
	uint32_t starts; /* bit i: an instruction starts at byte i */
	uint32_t end;	 /* 1 + the index of the last of those in its function */
};

/* One instruction. The nodes of a block are adjacent in memory. */
struct node {
	struct insn insn;
	uint32_t index : NODE_INDEX_BITS; /* dense, within the graph */
	bool observed : 1;		  /* a sample or a branch record shows that it ran */
	bool leader : 1;		  /* starts a block */
	bool in_table : 1;		  /* an indirect jump may lead here */
	bool open_in : 1;		  /* a predecessor is not among the nodes */
	union {
		struct block *block;
		/* In a struct sweep */
		struct {
			uint16_t encoding_id;
			uint8_t selection; /* private to excerpt.c */
		};
	};
};

enum edge_kind {
	EDGE_FALL,
	EDGE_JUMP, /* direct, or a conditional branch that is taken */
	EDGE_CALL,
	EDGE_TABLE, /* an indirect jump within its function, or from a PLT stub */
	EDGE_GUESS, /* from an indirect call or jump to a function without a direct caller */
	EDGE_RETURN,
	EDGE_OVER, /* from a call to its return address, which does not run next */
};

struct edge {
	struct block *from;
	struct block *to;
	struct edge *next_in;
	struct edge *next_out;
	uint32_t index;
	uint8_t kind;	  /* enum edge_kind */
	bool closes_loop; /* a back edge of the depth-first search from the function's entry */
};

struct block {
	struct function *function;
	struct node *first;
	struct node *last;
	struct edge *in;
	struct edge *out;
	uint32_t index;
	uint32_t visit; /* the mark of the traversal that last reached it */
	uint8_t flow;	/* that of @last, which is seldom in the CPU cache */
	bool ran;	/* it has an observed node, or the edges imply that it ran */
	bool passable;	/* for count/: it ran, or may be on the path to a block that did */
	bool open_in;	/* it may have a predecessor that the graph lacks */
	bool open_out;
	bool has_static_targets; /* its indirect jump is through a jump table or a PLT slot */
	bool on_stack;		 /* of the search for back edges */
};

/* A direct branch, or a fall-through, to another function. */
struct external_branch {
	struct node *node;
	uint64_t address;
	struct function *target; /* NULL until it is decoded */
	enum insn_flow flow;	 /* FLOW_NEXT for a fall-through */
};

/* A call that the unwound stack of a sample shows. @node is NULL if the graph lacks it. */
struct unwound_call {
	struct node *node;
	struct unwound_call *next;
};

struct function {
	struct dso *dso;
	struct symbol *symbol;
	struct node *nodes;
	struct block *blocks;
	struct offset_index *offset_index;
	struct external_branch *external_branches;
	struct unwound_call *unwound_calls; /* those that led to it; NULL without stack copies */
	GHashTable *jump_tables; /* while linking: from a table's address to its target nodes */
	uint64_t start;
	uint32_t size; /* of the code, in bytes */
	uint32_t nr_nodes;
	uint32_t nr_blocks;
	uint32_t nr_external_branches;
	uint32_t visit;
	bool sampled;
	bool is_callee; /* its returns are needed, and so are those of its tail calls */
	bool has_frame; /* the frame pointer addresses its stack */
	bool has_indirect_jump;
	bool has_unknown_exit; /* a tail call leads to code that the graph lacks */
	bool is_excerpt;       /* @nodes has only some blocks, and there is no @offset_index */
};

/* An instruction that is not sequential */
struct sweep_branch {
	struct node *node;
	struct node *target; /* NULL unless it is direct and in the same function */
};

/* The buffers of the function that was decoded last. They start zeroed. */
struct sweep {
	struct insn_cache *insn_cache;
	struct node *nodes;
	struct sweep_branch *branches;
	uint32_t nr_branches;
	uint32_t capacity;    /* of both arrays */
	bool has_seen_opaque; /* an INSN_OPAQUE instruction, in any function */
};

/*
 * Decodes the @function->size bytes at @code into @sweep, at whose nodes @function then points. Marks
 * the leaders that direct branches imply. Undecodable bytes become FLOW_STOP nodes.
 */
void function_decode(struct function *function, struct sweep *sweep, const uint8_t *code);

/* Frees the buffers. @sweep can be used again. */
void sweep_release_buffers(struct sweep *sweep);

/* The node that starts at @address, or NULL. @function may be NULL. */
struct node *function_find_node(const struct function *function, uint64_t address);

static inline bool function_contains(const struct function *function, uint64_t address)
{
	return address - function->start < function->size;
}

static inline uint64_t node_get_end(const struct node *node)
{
	return node->insn.address + node->insn.length;
}

/* Whether the next instruction in memory always runs next. */
static inline bool node_is_sequential(const struct node *node)
{
	return node->insn.flow == FLOW_NEXT || node->insn.flow == FLOW_SYSCALL;
}

static inline bool node_falls_through(const struct node *node)
{
	return node_is_sequential(node) || node->insn.flow == FLOW_COND;
}

static inline bool block_ends_in_call(const struct block *block)
{
	return block->flow == FLOW_CALL || block->flow == FLOW_INDIRECT_CALL;
}

static inline int block_get_length(const struct block *block)
{
	return (int)(block->last - block->first) + 1;
}

/* The block of the same function that starts where @block ends, or NULL. */
static inline struct block *block_get_adjacent(struct block *block)
{
	const struct function *function = block->function;

	if (block + 1 == function->blocks + function->nr_blocks ||
	    (function->is_excerpt && block[1].first->insn.address != node_get_end(block->last)))
		return NULL;
	return block + 1;
}

/* Whether callers enter here. An assembly label that code falls into is no entry. */
static inline bool block_is_entry(const struct block *block)
{
	if (block != block->function->blocks ||
	    block->first->insn.address != block->function->start)
		return false;
	for (const struct edge *edge = block->in; edge; edge = edge->next_in) {
		if (edge->kind == EDGE_FALL)
			return false;
	}
	return true;
}

/* @edge, or if it is an EDGE_OVER, the next in its list. A list has at most one. */
static inline struct edge *skip_call_edge_in(struct edge *edge)
{
	return edge && edge->kind == EDGE_OVER ? edge->next_in : edge;
}

static inline struct edge *skip_call_edge_out(struct edge *edge)
{
	return edge && edge->kind == EDGE_OVER ? edge->next_out : edge;
}

/* The only edge into @block, or NULL if there may be another. */
static inline struct edge *block_get_sole_edge(const struct block *block)
{
	struct edge *edge = skip_call_edge_in(block->in);

	return edge && !skip_call_edge_in(edge->next_in) && !block->open_in ? edge : NULL;
}

/* The edges along which one instruction runs directly after another. */
#define for_each_in(e, block) \
	for (struct edge *e = skip_call_edge_in((block)->in); e; e = skip_call_edge_in(e->next_in))
#define for_each_out(e, block)                                     \
	for (struct edge *e = skip_call_edge_out((block)->out); e; \
	     e = skip_call_edge_out(e->next_out))

#endif
