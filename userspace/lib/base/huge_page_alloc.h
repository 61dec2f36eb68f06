/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Memory for large tables, where page faults and TLB misses would dominate the run time. */
#ifndef PMUSKID_BASE_HUGE_PAGE_ALLOC_H
#define PMUSKID_BASE_HUGE_PAGE_ALLOC_H

#include "common.h"

/* Zeroed, and backed by transparent huge pages as far as @size fills them and the kernel has them. */
void *huge_page_alloc0(size_t size);
void huge_page_free(void *memory);

/* Requests huge pages for the aligned part of an untouched buffer from g_malloc(). */
void huge_page_advise(void *memory, size_t size);

#define huge_page_new0(type, count) ((type *)huge_page_alloc0(sizeof(type) * (count)))

static inline void huge_page_cleanup(void *variable)
{
	huge_page_free(*(void **)variable);
}

/* As g_autofree, for such memory. */
#define huge_page_autofree __attribute__((cleanup(huge_page_cleanup)))

#endif
