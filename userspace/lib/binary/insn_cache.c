// SPDX-License-Identifier: LGPL-2.1-or-later
#include "insn_cache.h"

/* Tries each prefix length, and then Zydis. 0 if the instruction is invalid or not cacheable. */
static uint16_t search_encoding(struct insn_cache *cache, const uint8_t *code, uint64_t bytes)
{
	struct x86_encoding encoding;
	struct insn insn = {};
	uint64_t key;

	for (unsigned int length = 1; length <= MAX_PREFIX_LENGTH; length++) {
		uint16_t id = *find_id_slot(cache, make_encoding_key(bytes, length));

		if (id)
			return id;
	}
	if (cache->encoding_count == NR_ENCODING_IDS - 1 ||
	    !x86_decode(true, code, LOOKUP_READ_SIZE, &insn, &encoding) ||
	    !encoding.prefix_length || encoding.prefix_length > MAX_PREFIX_LENGTH)
		return 0;
	key = make_encoding_key(bytes, encoding.prefix_length);
	cache->encodings[++cache->encoding_count] = (struct cached_encoding){ key, encoding };
	*find_id_slot(cache, key) = cache->encoding_count;
	return cache->encoding_count;
}

void insn_cache_get_code(const struct insn_cache *cache, uint16_t id, uint8_t *code)
{
	memset(code, 0, LOOKUP_READ_SIZE);
	memcpy(code, &cache->encodings[id].key, MAX_PREFIX_LENGTH);
}

unsigned int x86_decode_unpredicted(struct insn_cache *cache, const uint8_t *code, size_t size,
				    uint64_t address, struct insn *insn, uint16_t *encoding_id)
{
	uint8_t padded[LOOKUP_READ_SIZE] = {};
	const struct x86_encoding *encoding;
	uint64_t bytes;

	memcpy(padded, code, MIN(size, sizeof(padded)));
	memcpy(&bytes, padded, sizeof(bytes));
	*encoding_id = search_encoding(cache, padded, bytes);
	encoding = &cache->encodings[*encoding_id].encoding;
	if (!*encoding_id || encoding->length > size) {
		*insn = (struct insn){ .address = address };
		*encoding_id = 0;
		return x86_decode(true, code, size, insn, NULL) ? insn->length : 0;
	}
	*get_predicted_lengths(cache, bytes) =
		(struct predicted_lengths){ encoding->prefix_length - has_rex_prefix(bytes),
					    encoding->length - has_rex_prefix(bytes) };
	fill_cached_insn(*encoding, padded, address, insn);
	return insn->length;
}
