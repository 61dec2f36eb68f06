// SPDX-License-Identifier: LGPL-2.1-or-later
#include "address_histogram.h"
#include "binary/radix_sort.h"

#define INITIAL_BITS 10

static inline struct address_bin *find_slot(struct address_bin *slots, unsigned int bits,
					    const struct address_bin *bin)
{
	for (size_t index = hash_bin(bin, bits);; index = (index + 1) & ((1UL << bits) - 1)) {
		struct address_bin *slot = &slots[index];

		if ((slot->address == bin->address && slot->context == bin->context) ||
		    !slot->count)
			return slot;
	}
}

static void grow_table(struct address_histogram *histogram)
{
	huge_page_autofree struct address_bin *old_bins = histogram->bins;
	size_t old_capacity = old_bins ? 1UL << histogram->bits : 0;

	histogram->bits = old_bins ? histogram->bits + 1 : INITIAL_BITS;
	histogram->bins = huge_page_new0(struct address_bin, 1UL << histogram->bits);
	for (size_t i = 0; i < old_capacity; i++) {
		if (old_bins[i].count)
			*find_slot(histogram->bins, histogram->bits, &old_bins[i]) = old_bins[i];
	}
}

void address_histogram_insert_pending(struct address_histogram *histogram)
{
	const struct address_bin *end = histogram->pending + histogram->nr_pending;
	struct address_bin *slots;
	size_t new_count = 0;
	unsigned int bits;

	if (histogram->nr_bins + histogram->nr_pending > (1UL << histogram->bits) / 4 * 3)
		grow_table(histogram);
	slots = histogram->bins;
	bits = histogram->bits;
	for (const struct address_bin *bin = histogram->pending; bin < end; bin++) {
		struct address_bin *slot = find_slot(slots, bits, bin);

		new_count += !slot->count++;
		slot->address = bin->address;
		slot->context = bin->context;
		slot->after_kernel_count += bin->after_kernel_count;
		slot->events += bin->events;
	}
	histogram->nr_bins += new_count;
	histogram->nr_pending = 0;
}

static uint64_t get_address_key(const void *bin)
{
	return ((const struct address_bin *)bin)->address;
}

static uint64_t get_dso_key(const void *bin)
{
	return bin_get_dso_index(bin);
}

void address_histogram_sort(struct address_histogram *histogram)
{
	if (histogram->nr_pending)
		address_histogram_insert_pending(histogram);
	if (!histogram->bins)
		return;
	for (size_t from = 0, to = 0; to < histogram->nr_bins; from++) {
		histogram->bins[to] = histogram->bins[from];
		to += histogram->bins[from].count != 0;
	}
	radix_sort(histogram->bins, histogram->nr_bins, sizeof(*histogram->bins), get_dso_key);
	/* The addresses of one DSO differ in few bits, so they take fewer passes. */
	for (size_t first = 0, end = 0; first < histogram->nr_bins; first = end) {
		struct address_bin *bins = &histogram->bins[first];

		while (end < histogram->nr_bins &&
		       get_dso_key(&histogram->bins[end]) == get_dso_key(bins))
			end++;
		radix_sort(bins, end - first, sizeof(*bins), get_address_key);
	}
}
