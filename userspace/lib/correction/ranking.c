// SPDX-License-Identifier: LGPL-2.1-or-later
/* Most reports show only the first few of many entries, so the others are sorted on demand. */
#include "ranking.h"

/* The entries that are ranked first have at least one part in this many of all events. */
#define HOT_SHARE_DIVISOR 4096

int compare_entry_ranks(gconstpointer left, gconstpointer right)
{
	const struct profile_entry *a = *(struct profile_entry *const *)left,
				   *b = *(struct profile_entry *const *)right;

	if (a->corrected_events != b->corrected_events)
		return a->corrected_events < b->corrected_events ? 1 : -1;
	if (a->raw_events != b->raw_events)
		return a->raw_events < b->raw_events ? 1 : -1;
	return compare_locations(&a->location, &b->location);
}

static void rank_entries(const struct profile *profile, uint64_t min_events)
{
	g_ptr_array_set_size(profile->ranking, 0);
	for_each_pointer(struct profile_entry, entry, profile->sampled_entries) {
		if (entry->corrected_events >= min_events)
			g_ptr_array_add(profile->ranking, entry);
	}
	g_ptr_array_sort(profile->ranking, compare_entry_ranks);
}

struct profile_entry *get_ranked_entry(const struct profile *profile, size_t index)
{
	if (!profile->ranking->len)
		rank_entries(profile, profile->events / HOT_SHARE_DIVISOR);
	if (index >= profile->ranking->len)
		rank_entries(profile, 0);
	return get_entry_at(profile->ranking, index);
}
