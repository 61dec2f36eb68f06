// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/mman.h>

#include "huge_page_alloc.h"

#define HUGE_PAGE_SIZE (2UL << 20)

/* Stored just below the address that the caller gets. */
struct mapping {
	void *start;
	size_t size;
};

void huge_page_advise(void *memory, size_t size)
{
	size_t skipped_size = -(uintptr_t)memory % HUGE_PAGE_SIZE;

	if (size >= skipped_size + HUGE_PAGE_SIZE)
		madvise(memory + skipped_size,
			(size - skipped_size) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE, MADV_HUGEPAGE);
}

void *huge_page_alloc0(size_t size)
{
	struct mapping mapping = { .size = size + HUGE_PAGE_SIZE };
	const size_t remainder = size % HUGE_PAGE_SIZE;
	struct mapping *memory;

	mapping.start = mmap(NULL, mapping.size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mapping.start == MAP_FAILED)
		g_error("cannot allocate %zu bytes", size);
	memory = mapping.start + HUGE_PAGE_SIZE - (uintptr_t)mapping.start % HUGE_PAGE_SIZE;
	huge_page_advise(memory, size);
	/* A page of the remainder that is first read and then written would fault twice. */
	madvise((char *)memory + size - remainder, remainder, MADV_POPULATE_WRITE);
	memory[-1] = mapping;
	return memory;
}

void huge_page_free(void *memory)
{
	const struct mapping *mapping = memory;

	if (memory)
		munmap(mapping[-1].start, mapping[-1].size);
}
