/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Binary search for the range that contains a key, which bsearch() cannot do. */
#ifndef PMUSKID_SEARCH_H
#define PMUSKID_SEARCH_H

#include "base/array.h"

/* How many of @count ascending keys, @stride bytes apart, are at most @key. */
static inline size_t count_keys_up_to(const void *keys, size_t count, size_t stride, uint64_t key)
{
	/* The keys of a packed structure are aligned to only four bytes. */
	typedef const uint64_t __attribute__((aligned(4))) key_type;
	size_t low = 0;

	/* The halves overlap, so that the loop needs no unpredictable branch. */
	for (; count > 1; count -= count / 2) {
		size_t middle = low + count / 2;

		low = *(key_type *)((const char *)keys + middle * stride) <= key ? middle : low;
	}
	return low + (count && *(key_type *)((const char *)keys + low * stride) <= key);
}

/* A comparison function for structures whose first member is a uint64_t key */
static inline int compare_keys(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

#endif
