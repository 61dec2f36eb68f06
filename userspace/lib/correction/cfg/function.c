// SPDX-License-Identifier: LGPL-2.1-or-later
/* The linear sweep that decodes a function, and the look-up of its instructions. */
#include "function.h"
#include "binary/search.h"

#define MAX_INSN_LENGTH 15U

#define MIN_SWEEP_CAPACITY (1U << 19)

/* Each function is read once, from a page that is seldom in the CPU cache. */
#define CODE_PREFETCH_BYTES 512

/* How many nodes before undecodable bytes are searched for a branch that skips them. */
#define TARGET_SEARCH_NODES 64U

/*
 * The offset of an instruction boundary after the undecodable x86 instruction at @offset.
 *
 * That instruction is 1 to MAX_INSN_LENGTH bytes long, so one of the sweeps that start at those
 * distances is the true one. The first offset that all sweeps reach is therefore a boundary. The
 * result is at most @limit, which is a known boundary.
 */
static size_t find_boundary(int machine, const uint8_t *code, size_t offset, size_t limit)
{
	constexpr uint32_t any_length = (1U << (MAX_INSN_LENGTH + 1)) - 2;
	uint32_t sweeps = any_length; /* bit i: a sweep continues at @offset + i */

	while (++offset < limit && (sweeps >>= 1) != 1) {
		struct insn insn;

		if (!(sweeps & 1))
			continue;
		if (insn_decode(machine, code + offset, limit - offset, 0, &insn))
			sweeps |= 1U << insn.length;
		else
			sweeps |= any_length;
	}
	return offset;
}

/* The offset at which decoding resumes after the undecodable instruction at @offset. */
static size_t find_resume_offset(const struct function *function, const uint8_t *code,
				 size_t offset)
{
	int machine = dso_get_machine(function->dso);
	size_t limit = function->size;

	if (machine == EM_AARCH64)
		return offset + 4;
	for (uint32_t i = function->nr_nodes - MIN(function->nr_nodes, TARGET_SEARCH_NODES);
	     i < function->nr_nodes; i++) {
		const struct insn *insn = &function->nodes[i].insn;

		if (insn_has_target(insn) && insn->target - function->start > offset)
			limit = MIN(limit, insn->target - function->start);
	}
	return find_boundary(machine, code, offset, limit);
}

static void mark_leaders(struct function *function, const struct sweep *sweep)
{
	function->nodes[0].leader = true;
	for_each_item(branch, sweep->branches, sweep->nr_branches) {
		struct node *node = branch->node;

		function->has_indirect_jump |= node->insn.flow == FLOW_INDIRECT_JUMP;
		if (node + 1 < function->nodes + function->nr_nodes)
			node[1].leader = true;
		branch->target = insn_has_target(&node->insn) ?
					 function_find_node(function, node->insn.target) :
					 NULL;
		if (branch->target)
			branch->target->leader = true;
	}
}

void sweep_release_buffers(struct sweep *sweep)
{
	g_clear_pointer(&sweep->nodes, g_free);
	g_clear_pointer(&sweep->branches, g_free);
	sweep->capacity = 0;
}

/* Every byte may be an instruction. */
static void reserve_buffers(struct function *function, struct sweep *sweep)
{
	if (function->size > sweep->capacity) {
		sweep_release_buffers(sweep);
		/* Only the part that is touched costs memory, and each new buffer is faulted in again. */
		sweep->capacity = MAX(function->size, MIN_SWEEP_CAPACITY);
		sweep->nodes = g_new(struct node, sweep->capacity + 1);
		sweep->branches = g_new(struct sweep_branch, sweep->capacity);
	}
	sweep->nodes[0] = (struct node){};
	function->nodes = sweep->nodes;
	function->offset_index =
		g_new0(struct offset_index, function->size / OFFSET_INDEX_STRIDE + 1);
}

/* The ends of the lists that a sweep appends to, which thus stay in registers. */
struct sweep_cursor {
	struct node *node;
	struct sweep_branch *branch;
	struct offset_index *offset_index;
	uint32_t node_count;
};

/*
 * This runs for millions of instructions, so it appends to the lists without branching. It also
 * initializes the flags of the next node.
 */
static inline void append_node(struct sweep_cursor *cursor, size_t offset)
{
	struct offset_index *index = &cursor->offset_index[offset / OFFSET_INDEX_STRIDE];

	index->starts |= 1U << offset % OFFSET_INDEX_STRIDE;
	index->end = ++cursor->node_count;
	cursor->branch->node = cursor->node;
	cursor->branch += !node_is_sequential(cursor->node);
	*++cursor->node = (struct node){};
}

/* Appends nodes for the undecodable bytes at @offset, and returns the offset after them. */
static inline size_t append_undecodable(struct function *function, struct sweep_cursor *cursor,
					const uint8_t *code, size_t offset)
{
	size_t end;

	function->nr_nodes = cursor->node_count;
	end = MIN(find_resume_offset(function, code, offset), function->size);
	for (; offset < end; offset += MAX_INSN_LENGTH) {
		cursor->node->insn = (struct insn){ .address = function->start + offset,
						    .length = MIN(end - offset, MAX_INSN_LENGTH),
						    .flow = FLOW_STOP };
		append_node(cursor, offset);
	}
	cursor->node->open_in = true;
	return end;
}

void function_decode(struct function *function, struct sweep *sweep, const uint8_t *code)
{
	const int machine = dso_get_machine(function->dso);
	const uint64_t start = function->start, size = function->size;
	struct insn_cache *cache = sweep->insn_cache;
	struct sweep_cursor cursor;
	unsigned int traits = 0;

	reserve_buffers(function, sweep);
	cursor = (struct sweep_cursor){ sweep->nodes, sweep->branches, function->offset_index, 0 };
	for (size_t offset = 0; offset < size;) {
		unsigned int length = insn_decode_cached(
			cache, machine, code + offset, size - offset, start + offset,
			&cursor.node->insn, &cursor.node->encoding_id);

		if (G_UNLIKELY(!length)) {
			offset = append_undecodable(function, &cursor, code, offset);
			continue;
		}
		__builtin_prefetch(code + offset + CODE_PREFETCH_BYTES);
		traits |= cursor.node->insn.traits;
		append_node(&cursor, offset);
		offset += length;
	}
	function->nr_nodes = cursor.node_count;
	function->has_frame = traits & INSN_SETS_FRAME;
	sweep->nr_branches = cursor.branch - sweep->branches;
	sweep->has_seen_opaque |= traits & INSN_OPAQUE;
	mark_leaders(function, sweep);
}

/* Without -mpopcnt, __builtin_popcount() is a call into libgcc. */
static uint32_t count_bits(uint32_t bits)
{
	bits -= bits >> 1 & 0x55555555;
	bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

struct node *function_find_node(const struct function *function, uint64_t address)
{
	const struct offset_index *index;
	uint32_t later_starts;

	if (!function || !function_contains(function, address))
		return NULL;
	if (function->is_excerpt) {
		size_t count = count_keys_up_to(function->nodes, function->nr_nodes,
						sizeof(struct node), address);

		return count && function->nodes[count - 1].insn.address == address ?
			       &function->nodes[count - 1] :
			       NULL;
	}
	index = &function->offset_index[(address - function->start) / OFFSET_INDEX_STRIDE];
	later_starts = index->starts >> (address - function->start) % OFFSET_INDEX_STRIDE;
	return later_starts & 1 ? &function->nodes[index->end - count_bits(later_starts)] : NULL;
}
