// SPDX-License-Identifier: LGPL-2.1-or-later
#include "array.h"
#include "dist.h"

const struct named_quantile summary_quantiles[] = {
	{ "min", 0 },
	{ "p50", 0.5 },
	{ "p99", 0.99 },
	{ "max", 1 },
};

struct pmuskid_dist {
	char *unit;
	uint64_t count;
	GHashTable *counts; /* values and counts are stored in the pointers themselves */
	GArray *bins;	    /* sorted on demand; empty when stale */
};

static_assert(sizeof(gpointer) == sizeof(uint64_t));

struct pmuskid_dist *pmuskid_dist_new(const char *unit)
{
	struct pmuskid_dist *dist = g_new0(struct pmuskid_dist, 1);

	dist->unit = g_strdup(unit);
	dist->counts = g_hash_table_new(NULL, NULL);
	dist->bins = g_array_new(FALSE, FALSE, sizeof(struct pmuskid_bin));
	return dist;
}

void pmuskid_dist_free(struct pmuskid_dist *dist)
{
	if (!dist)
		return;
	g_array_unref(dist->bins);
	g_hash_table_unref(dist->counts);
	g_free(dist->unit);
	g_free(dist);
}

void pmuskid_dist_add(struct pmuskid_dist *dist, int64_t value, uint64_t count)
{
	gpointer key = GSIZE_TO_POINTER(value);

	if (!count)
		return;
	dist->count += count;
	count += GPOINTER_TO_SIZE(g_hash_table_lookup(dist->counts, key));
	g_hash_table_insert(dist->counts, key, GSIZE_TO_POINTER(count));
	g_array_set_size(dist->bins, 0);
}

uint64_t pmuskid_dist_count(const struct pmuskid_dist *dist)
{
	return dist->count;
}

const char *pmuskid_dist_unit(const struct pmuskid_dist *dist)
{
	return dist->unit;
}

static void append_bin(gpointer value, gpointer count, gpointer bins)
{
	struct pmuskid_bin bin = { (int64_t)GPOINTER_TO_SIZE(value), GPOINTER_TO_SIZE(count) };

	g_array_append_val(bins, bin);
}

static int compare_bins(gconstpointer left, gconstpointer right)
{
	const struct pmuskid_bin *a = left, *b = right;

	return COMPARE(a->value, b->value);
}

const struct pmuskid_bin *pmuskid_dist_bins(struct pmuskid_dist *dist, size_t *bin_count)
{
	if (!dist->bins->len) {
		g_hash_table_foreach(dist->counts, append_bin, dist->bins);
		g_array_sort(dist->bins, compare_bins);
	}
	*bin_count = dist->bins->len;
	return (const struct pmuskid_bin *)dist->bins->data;
}

int64_t pmuskid_dist_quantile(struct pmuskid_dist *dist, double q)
{
	/* 0.99 is not exact as a double: without @epsilon, p99 of 100 samples would be the maximum. */
	const double epsilon = 1e-6, total = (double)dist->count;
	const struct pmuskid_bin *bins;
	uint64_t cumulative_count = 0;
	size_t bin_count, i;

	bins = pmuskid_dist_bins(dist, &bin_count);
	if (!bin_count || (q > 0.5 && q < 1 && total * (1 - q) < 1 - epsilon))
		return PMUSKID_UNKNOWN;
	/* Beyond 2^53 samples, a double cannot represent the count, so index the maximum directly. */
	for (i = q < 1 ? 0 : bin_count - 1; i < bin_count - 1; i++) {
		cumulative_count += bins[i].count;
		if ((double)cumulative_count >= q * total - epsilon)
			break;
	}
	return bins[i].value;
}
