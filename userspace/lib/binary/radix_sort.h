/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stable sort by an integer key, which on 100,000 elements beats qsort() severalfold. */
#ifndef PMUSKID_BINARY_RADIX_SORT_H
#define PMUSKID_BINARY_RADIX_SORT_H

#include "base/huge_page_alloc.h"

#define RADIX_BITS 11
#define RADIX (1U << RADIX_BITS)

/* Always inlined, so that @size and @get_key are constants. */
static __always_inline void radix_sort(void *elements, size_t count, size_t size,
				       uint64_t (*get_key)(const void *element))
{
	huge_page_autofree char *buffer = NULL;
	char *from = elements, *to;
	uint64_t varying_bits = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying_bits |= get_key(from + i * size) ^ get_key(from);
		is_sorted &= get_key(from + i * size) >= get_key(from + (i - 1) * size);
	}
	if (is_sorted)
		return;
	buffer = huge_page_alloc0(count * size);
	to = buffer;
	for (unsigned int shift = 0; shift < 64; shift += RADIX_BITS) {
		size_t next_index[RADIX + 1] = {};
		char *sorted = to;

		if (!((varying_bits >> shift) % RADIX))
			continue;
		for (size_t i = 0; i < count; i++)
			next_index[(get_key(from + i * size) >> shift) % RADIX + 1]++;
		for (size_t digit = 0; digit < RADIX; digit++)
			next_index[digit + 1] += next_index[digit];
		for (size_t i = 0; i < count; i++)
			memcpy(to + next_index[(get_key(from + i * size) >> shift) % RADIX]++ *
					       size,
			       from + i * size, size);
		to = from;
		from = sorted;
	}
	if (from != elements)
		memcpy(elements, from, count * size);
}

#endif
