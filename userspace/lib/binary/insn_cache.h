/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A cache of x86-64 instruction encodings, for decoding much code.
 *
 * The bytes before an instruction's displacement and immediate, its prefix, determine everything but
 * its target, and a large program has only some thousands of prefixes. A hash table holds those that
 * Zydis has decoded.
 *
 * A look-up needs the prefix's length, and the next instruction cannot be started without this one's
 * length. Both are predicted from the opcode and ModRM bytes and then verified, so that the CPU can
 * overlap the look-ups of successive instructions. That path is inline, since a call would add a third.
 */
#ifndef PMUSKID_BINARY_INSN_CACHE_H
#define PMUSKID_BINARY_INSN_CACHE_H

#include "insn_x86.h"

/* Past this many, new encodings are decoded but not cached. */
#define NR_ENCODING_IDS (1 << 15)

/* A key is the prefix, with its length in the last byte. */
#define MAX_PREFIX_LENGTH 7

/* The bytes that a look-up may read, whatever the instruction's length */
#define LOOKUP_READ_SIZE 16

struct cached_encoding {
	uint64_t key;
	struct x86_encoding encoding;
};

/* Of the latest instruction with the same opcode and ModRM bytes, not counting a REX prefix */
struct predicted_lengths {
	uint8_t prefix : 4;
	uint8_t total : 4;
};

/* It starts zeroed. Ids count from 1 in order of first use, so common encodings share cache lines. */
struct insn_cache {
	uint16_t id_table[1 << 16];		       /* the hash table; 0 in a free slot */
	struct predicted_lengths predictions[2 << 16]; /* the second half follows an escape byte */
	struct cached_encoding encodings[NR_ENCODING_IDS]; /* by id */
	unsigned int encoding_count;
};

/* Fills the LOOKUP_READ_SIZE bytes at @code with the encoding @id, whose other fields become 0. */
void insn_cache_get_code(const struct insn_cache *cache, uint16_t id, uint8_t *code);

/* As x86_decode_cached(), without the prediction, which it updates. */
unsigned int x86_decode_unpredicted(struct insn_cache *cache, const uint8_t *code, size_t size,
				    uint64_t address, struct insn *insn, uint16_t *encoding_id);

static inline uint64_t make_encoding_key(uint64_t bytes, unsigned int prefix_length)
{
	return (bytes & ((1ULL << 8 * prefix_length) - 1)) | (uint64_t)prefix_length << 56;
}

/* The slot that has the id of @key, or else a free one. */
static inline uint16_t *find_id_slot(struct insn_cache *cache, uint64_t key)
{
	uint16_t index = key * 0x9e3779b97f4a7c15 >> 48;

	while (G_UNLIKELY(cache->encodings[cache->id_table[index]].key != key &&
			  cache->id_table[index]))
		index++;
	return &cache->id_table[index];
}

static inline bool has_rex_prefix(uint64_t bytes)
{
	return (bytes & 0xf0) == 0x40;
}

static inline struct predicted_lengths *get_predicted_lengths(struct insn_cache *cache,
							      uint64_t bytes)
{
	const uint32_t opcode = bytes >> 8 * has_rex_prefix(bytes);
	const bool has_escape = (uint8_t)opcode == 0x0f;

	/* The opcode is the upper byte, so that the common opcodes fit in the first-level cache. */
	return &cache->predictions[has_escape << 16 | __builtin_bswap16(opcode >> 8 * has_escape)];
}

/* Without branches, since the operand kinds of successive instructions are unpredictable. */
static inline void fill_cached_insn(struct x86_encoding encoding, const uint8_t *code,
				    uint64_t address, struct insn *insn)
{
	uint32_t field;

	memcpy(&field, code + encoding.prefix_length, sizeof(field));
	*insn = (struct insn){
		.address = address,
		.target = ((address + encoding.length) & encoding.end_mask) +
			  (((int32_t)(field << encoding.field_shift) >> encoding.field_shift) &
			   encoding.field_mask),
		.length = encoding.length,
		.flow = encoding.flow,
		.traits = encoding.traits,
	};
}

/*
 * Returns the instruction's length, or 0 if it is invalid. Instructions get the same @encoding_id if
 * they differ only in their displacement and immediate. It is 0 for one that is not cached.
 */
static inline unsigned int x86_decode_cached(struct insn_cache *cache, const uint8_t *code,
					     size_t size, uint64_t address, struct insn *insn,
					     uint16_t *encoding_id)
{
	struct predicted_lengths predicted;
	const struct x86_encoding *encoding;
	unsigned int length, id;
	uint64_t bytes;

	if (G_UNLIKELY(size < LOOKUP_READ_SIZE))
		return x86_decode_unpredicted(cache, code, size, address, insn, encoding_id);
	memcpy(&bytes, code, sizeof(bytes));
	predicted = *get_predicted_lengths(cache, bytes);
	length = predicted.total + has_rex_prefix(bytes);
	id = *find_id_slot(cache,
			   make_encoding_key(bytes, (predicted.prefix + has_rex_prefix(bytes)) &
							    MAX_PREFIX_LENGTH));
	encoding = &cache->encodings[id].encoding;
	if (G_UNLIKELY(!id || encoding->length - has_rex_prefix(bytes) != predicted.total))
		return x86_decode_unpredicted(cache, code, size, address, insn, encoding_id);
	fill_cached_insn(*encoding, code, address, insn);
	*encoding_id = id;
	return length;
}

#endif
