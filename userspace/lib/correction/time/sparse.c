// SPDX-License-Identifier: LGPL-2.1-or-later
/* A sparse function has few landings and none that is hot, so no sample moves far. */
#include "correction/cfg/excerpt.h"
#include "model.h"
#include "sparse.h"

/* With fewer bytes of code for each landing, an excerpt would be most of the function. */
#define MIN_BYTES_PER_LANDING 48

/* A landing with this fraction of all samples is worth the complete function. */
#define HOT_FRACTION 0.002

/* Pairs, branch records and other events need paths that an excerpt lacks. */
static bool needs_complete_functions(const struct pmuskid_report *report,
				     const struct profile *profile)
{
	for_each_profile(other, report) {
		if (other != profile && other->samples)
			return true;
	}
	return !is_time_cause(profile->cause) || profile->has_lbr || report->pairs;
}

void decode_sparse_functions(struct pmuskid_report *report, const struct profile *profile,
			     const struct address_histogram *histogram)
{
	g_autoptr(GArray) landings = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	const struct address_bin *bin = histogram->bins;

	if (!bin || needs_complete_functions(report, profile))
		return;
	while (bin < histogram->bins + histogram->nr_bins) {
		struct location location = { report->data->dsos->pdata[bin_get_dso_index(bin)],
					     bin->address };
		const struct symbol *symbol = find_decodable_symbol(location);
		uint64_t max_count = 0;

		g_array_set_size(landings, 0);
		do {
			max_count = MAX(max_count, bin->count);
			g_array_append_val(landings, bin->address);
		} while (++bin < histogram->bins + histogram->nr_bins && symbol &&
			 bin_get_dso_index(bin) == location.dso->index &&
			 bin->address < symbol->end);
		if (symbol &&
		    (double)max_count <
			    MAX(SIGNIFICANT_SAMPLES, HOT_FRACTION * (double)profile->samples) &&
		    symbol->end - symbol->start >= (uint64_t)MIN_BYTES_PER_LANDING * landings->len)
			graph_get_excerpt(report->graph, location, (uint64_t *)landings->data,
					  landings->len);
	}
}
