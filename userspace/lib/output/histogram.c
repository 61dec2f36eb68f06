// SPDX-License-Identifier: LGPL-2.1-or-later
/* A distribution as text: its summary line and its histogram. */
#include <math.h>

#include "base/dist.h"
#include "line_wrap.h"

#define MAX_BAR_COUNT 24

void pmuskid_dist_print(struct pmuskid_dist *dist, const char *title, FILE *out)
{
	g_autofree char *unit = pmuskid_text_escape(pmuskid_dist_unit(dist));

	fprintf(out, "%s (%s):", title, unit);
	for (size_t i = 0; pmuskid_dist_count(dist) && i < G_N_ELEMENTS(summary_quantiles); i++) {
		int64_t value = pmuskid_dist_quantile(dist, summary_quantiles[i].q);

		if (value != PMUSKID_UNKNOWN)
			fprintf(out, " %s %" PRId64 ",", summary_quantiles[i].name, value);
	}
	fprintf(out, " %" PRIu64 " samples\n", pmuskid_dist_count(dist));
}

struct bar {
	char label[48];
	uint64_t count;
};

/*
 * Bars cover equal ranges up to the 95th percentile. Above it the range doubles, so that one
 * distant outlier cannot force all other samples into a single bar.
 */
static GArray *make_bars(struct pmuskid_dist *dist)
{
	GArray *bars = g_array_new(FALSE, FALSE, sizeof(struct bar));
	int64_t p95 = pmuskid_dist_quantile(dist, 0.95);
	const struct pmuskid_bin *bins;
	__int128 low, width;
	size_t bin_count, i = 0;

	bins = pmuskid_dist_bins(dist, &bin_count);
	if (!bin_count)
		return bars;
	if (p95 == PMUSKID_UNKNOWN)
		p95 = bins[bin_count - 1].value;
	low = bins[0].value;
	width = (p95 - low) / MAX_BAR_COUNT + 1;
	while (i < bin_count) {
		int64_t high = (int64_t)MIN(low + width - 1, bins[bin_count - 1].value);
		struct bar bar = {};

		for (; i < bin_count && bins[i].value <= high; i++)
			bar.count += bins[i].count;
		if (high == low)
			g_snprintf(bar.label, sizeof(bar.label), "%" PRId64, high);
		else
			g_snprintf(bar.label, sizeof(bar.label), "%" PRId64 "..%" PRId64,
				   (int64_t)low, high);
		if (bar.count || low <= p95)
			g_array_append_val(bars, bar);
		low += width;
		if (bars->len >= MAX_BAR_COUNT + MAX_BAR_COUNT / 4 || (low > p95 && !bar.count))
			width *= 2;
	}
	return bars;
}

void pmuskid_dist_draw(struct pmuskid_dist *dist, FILE *out)
{
	g_autoptr(GArray) bars = make_bars(dist);
	const struct bar *bar = (const struct bar *)bars->data;
	int label_width = 0, count_width, max_bar_length;
	uint64_t max_count = 1;

	for (guint i = 0; i < bars->len; i++) {
		label_width = MAX(label_width, (int)strlen(bar[i].label));
		max_count = MAX(max_count, bar[i].count);
	}
	count_width = g_snprintf(NULL, 0, "%" PRIu64, max_count);
	max_bar_length = CLAMP(pmuskid_text_get_width(out) - label_width - count_width - 15, 0, 50);
	for (guint i = 0; i < bars->len; i++) {
		double count = (double)bar[i].count;
		g_autofree char *marks =
			g_strnfill((gsize)ceil(count / (double)max_count * max_bar_length), '#');

		fprintf(out, "  %*s %*" PRIu64 " %5.1f%% |%s\n", label_width, bar[i].label,
			count_width, bar[i].count, 100 * count / (double)pmuskid_dist_count(dist),
			marks);
	}
}
