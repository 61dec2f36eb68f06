/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The order in which a profile's entries are reported. */
#ifndef PMUSKID_CORRECTION_RANKING_H
#define PMUSKID_CORRECTION_RANKING_H

#include "profile.h"

/*
 * The sampled entries by descending corrected events, then by descending raw events, then by
 * location. @index is below @profile->sampled_entries->len.
 */
struct profile_entry *get_ranked_entry(const struct profile *profile, size_t index);

/* That order, for g_ptr_array_sort(). */
int compare_entry_ranks(gconstpointer left, gconstpointer right);

#endif
