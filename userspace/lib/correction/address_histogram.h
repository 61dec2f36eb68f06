/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Counts of the samples whose only evidence is their address. */
#ifndef PMUSKID_CORRECTION_ADDRESS_HISTOGRAM_H
#define PMUSKID_CORRECTION_ADDRESS_HISTOGRAM_H

#include "base/huge_page_alloc.h"

#define NR_PENDING_BINS 32

/* The low bits of a bin's context. They are all that classification reads of a sample's misc field. */
#define BIN_CPU_MODE_MASK 7
#define BIN_IS_EXACT 8
#define BIN_DSO_SHIFT 4

struct address_bin {
	uint64_t address;
	uint32_t context; /* those bits, and above them the DSO's index */
	uint32_t after_kernel_count;
	uint64_t count; /* 0 in a free slot */
	uint64_t events;
};

static inline unsigned int bin_get_dso_index(const struct address_bin *bin)
{
	return bin->context >> BIN_DSO_SHIFT;
}

/*
 * A hash table with open addressing, so that a sample costs one cache miss where a GHashTable takes
 * three. It starts zeroed, and @bins is released with huge_page_free().
 */
struct address_histogram {
	struct address_bin *bins;
	size_t nr_bins;	   /* in use */
	unsigned int bits; /* log2 of the capacity */
	/* Samples are inserted in batches, by which time their slots have been prefetched. */
	struct address_bin pending[NR_PENDING_BINS];
	unsigned int nr_pending;
};

void address_histogram_insert_pending(struct address_histogram *histogram);

static inline size_t hash_bin(const struct address_bin *bin, unsigned int bits)
{
	return (bin->address + ((uint64_t)bin->context << 36)) * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/* Adds one sample of @events events to the bin that has @address and @context. */
static inline void address_histogram_add(struct address_histogram *histogram, uint64_t address,
					 uint32_t context, uint64_t events, bool follows_kernel)
{
	const struct address_bin bin = { address, context, follows_kernel, 1, events };

	if (histogram->bins)
		__builtin_prefetch(&histogram->bins[hash_bin(&bin, histogram->bits)]);
	histogram->pending[histogram->nr_pending++] = bin;
	if (histogram->nr_pending == NR_PENDING_BINS)
		address_histogram_insert_pending(histogram);
}

/* Moves the bins in use to the front, by DSO and address. Nothing can be added afterwards. */
void address_histogram_sort(struct address_histogram *histogram);

#endif
