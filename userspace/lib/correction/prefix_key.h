/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Hash tables of structures whose leading members are their key. */
#ifndef PMUSKID_CORRECTION_PREFIX_KEY_H
#define PMUSKID_CORRECTION_PREFIX_KEY_H

#include "base/common.h"

static inline guint hash_words(const void *key, size_t size)
{
	uint64_t hash = 0, word;

	for (size_t offset = 0; offset < size; offset += sizeof(word)) {
		memcpy(&word, (const char *)key + offset, sizeof(word));
		hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
	}
	return hash >> 32;
}

/* The member of @set that equals @key. If there is none, adds a copy of @size bytes, also to @list. */
static inline void *intern_key(GHashTable *set, const void *key, size_t size, GPtrArray *list)
{
	void *member = g_hash_table_lookup(set, key);

	if (member)
		return member;
	member = g_memdup2(key, size);
	g_hash_table_add(set, member);
	g_ptr_array_add(list, member);
	return member;
}

/* Defines hash_NAME() and are_equal_NAME() on the first @size bytes, which must have no padding. */
#define DEFINE_PREFIX_KEY(name, size)                                      \
	static_assert((size) % sizeof(uint64_t) == 0);                     \
	static guint hash_##name(gconstpointer key)                        \
	{                                                                  \
		return hash_words(key, size);                              \
	}                                                                  \
	static gboolean are_equal_##name(gconstpointer a, gconstpointer b) \
	{                                                                  \
		return !memcmp(a, b, size);                                \
	}

#endif
