// SPDX-License-Identifier: LGPL-2.1-or-later
/* The report as one HTML page. */
#include "correction/count/calibration.h"
#include "correction/ranking.h"
#include "correction/source_file.h"
#include "format.h"
#include "page_flame_graph.h"
#include "page_listing.h"
#include "totals.h"

#define DEFAULT_TOP 25
#define FUNCTION_NAME_WIDTH 110

/* A long function is listed around the instructions that have this percentage of its events. */
#define MIN_LISTED_PERCENT 2

static void add_histogram(GString *page, struct pmuskid_dist *dist, const char *title)
{
	if (dist && pmuskid_dist_count(dist))
		html_histograms(page, &dist, &title, 1);
}

static void add_histograms(GString *page, const struct pmuskid_report *report,
			   const struct profile *profile)
{
	bool has_overshoot =
		pmuskid_dist_count(profile->overshoot) && !is_time_cause(profile->cause);
	g_autoptr(pmuskid_dist) distances = NULL;

	if (!profile->gaps.count && !profile->calibration && !has_overshoot)
		distances = measure_attribution_distances(report, profile);
	add_histogram(page, distances, "From the attributed instruction to the recorded address");
	add_histogram(page, profile->overshoot, "Overshoot");
	add_histogram(page, profile->calibration ? profile->calibration->skid : NULL,
		      "Calibrated skid");
	add_histogram(page, profile->gaps.instructions, "Record gap");
	add_histogram(page, profile->gaps.bytes, "Record gap without the code");
	add_histogram(page, profile->gaps.backward, "Record gap of backward pairs");
}

static void add_functions(const struct page_context *context, const GPtrArray *rows, size_t top)
{
	const struct totals_row *hottest = rows->pdata[0];
	GString *page = context->page;

	html_element(page, "h3", "Functions");
	html_table(page,
		   (const char *[]){ ">Corrected", ">Raw", ">Ambiguous", "DSO", "Function", NULL });
	for (size_t i = 0; i < limit_count(rows->len, top); i++) {
		const struct totals_row *row = rows->pdata[i];
		g_autofree char *name =
			format_row_function(context->profile, &row->key, FUNCTION_NAME_WIDTH);

		html_row(page);
		add_count_cells(context, &row->counts, hottest->counts.corrected_events);
		add_owned_element(page, "td class=num",
				  row->counts.ambiguous ?
					  format_count(context->profile, row->counts.ambiguous,
						       row->counts.ambiguous_events) :
					  NULL);
		html_element(page, "td", "%s", row->key.dso->name);
		g_string_append(page, "<td class=name>");
		begin_function_link(
			context, row->key.symbol, "",
			get_function_label(context->profile, row->key.dso, row->key.symbol));
		html_text(page, name);
		g_string_append(page, "</a>");
	}
	html_table_end(page);
}

static void add_instructions(const struct page_context *context, size_t top)
{
	const struct profile *profile = context->profile;
	GString *page = context->page;

	html_element(page, "h3", "Instructions");
	html_table(page, (const char *[]){ ">Corrected", ">Raw", "Evidence", "Address", "Symbol",
					   "Instruction", "Source", NULL });
	for (size_t i = 0; i < limit_count(profile->sampled_entries->len, top); i++) {
		const struct profile_entry *entry = get_ranked_entry(profile, i);
		g_autofree char *anchor = format_anchor(context, 'i', entry->location);
		g_autofree char *link = g_strconcat("a href=#", anchor, NULL);
		struct sample_counts counts = {};

		html_row(page);
		counts_add_entry(&counts, entry);
		add_count_cells(context, &counts, get_ranked_entry(profile, 0)->corrected_events);
		html_element(page, "td", "%s", entry_get_evidence_name(entry));
		g_string_append(page, "<td>");
		add_owned_element(page,
				  g_hash_table_contains(context->listed, entry) ? link : "span",
				  format_address(entry->location));
		add_owned_element(page, "td class=name", format_symbol_offset(entry->location));
		g_string_append(page, "<td>");
		add_owned_element(page, "code", format_instruction(entry->location));
		add_owned_element(page, "td class=name", format_source_path(entry->location));
	}
	html_table_end(page);
}

static void add_and_free_table(GString *page, const char *title, struct table *table)
{
	if (table->cells->len) {
		html_element(page, "h3", "%s", title);
		table_append_html(table, page);
	}
	table_free(table);
}

static struct table *build_evidence_table(const struct profile *profile)
{
	struct table *table = table_new(">Samples|Evidence|Meaning");

	for (int i = 0; i < PMUSKID_NR_EVIDENCE; i++) {
		if (!profile->evidence[i])
			continue;
		table_add(table, "%" PRIu64, profile->evidence[i]);
		table_add(table, "%s", pmuskid_evidence_name(i));
		table_add(table, "%s", get_evidence_description(i));
	}
	return table;
}

/* The listings of the @top functions, and of the functions of the @top instructions. */
static GPtrArray *select_listings(const struct page_context *context, const GPtrArray *rows,
				  size_t top)
{
	const struct profile *profile = context->profile;
	size_t last = limit_count(profile->sampled_entries->len, top) - 1;
	uint64_t last_events = get_ranked_entry(profile, last)->corrected_events;
	GPtrArray *listings = listings_new();

	for (size_t i = 0; i < limit_count(rows->len, top); i++) {
		const struct totals_row *row = rows->pdata[i];
		uint64_t min_events =
			MIN(row->counts.corrected_events / 100 * MIN_LISTED_PERCENT, last_events);

		if (row->key.symbol)
			listings_add_function(
				listings, profile,
				(struct location){ row->key.dso, row->key.symbol->start },
				(struct listing_focus){ .min_events = MAX(min_events, 1) });
	}
	listings_add_hottest(listings, profile, top);
	for (guint i = listings->len; i--;) {
		struct listing *listing = listings->pdata[i];

		/* The notes say why there is no code, and the tables have all that is known. */
		if (listing->problem) {
			g_ptr_array_remove_index(listings, i);
			continue;
		}
		g_hash_table_insert(context->listed,
				    dso_find_symbol(listing->start.dso, listing->start.address),
				    listing);
		for_each_element(const struct listing_line, line, listing->lines) {
			if (line->entry)
				g_hash_table_insert(context->listed, (gpointer)line->entry,
						    listing);
		}
	}
	return listings;
}

static void add_profile(GString *page, struct stack_table *stacks, const struct profile *profile,
			size_t top)
{
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) sources = source_cache_new();
	struct page_context context = { page, profile, listed, sources };
	g_autoptr(GPtrArray) rows =
		compute_totals(profile, NULL, &(struct totals_request){ .keys = SORT_SYMBOL });
	g_autoptr(GPtrArray) listings = select_listings(&context, rows, top);

	html_element(page, "h2", "%s", profile->event->name);
	add_owned_element(page, "p", format_profile_totals(profile));
	add_functions(&context, rows, top);
	add_flame_graph(&context, stacks);
	add_instructions(&context, top);
	for_each_pointer(struct listing, listing, listings) {
		listing_add_callee_events(listing, stacks);
		add_listing(&context, listing);
	}
	add_and_free_table(page, "Evidence", build_evidence_table(profile));
	if (profile->landing_model)
		html_element(page, "p", "Landing model: %s", profile->landing_model);
	add_histograms(page, stacks->report, profile);
	add_and_free_table(page, "Ambiguous landings", build_ambiguous_table(profile, top));
	add_and_free_table(page, "Record gap by instruction", build_pair_table(profile, top));
	if (profile->gaps.count)
		add_owned_element(page, "p", format_pair_kinds(&profile->gaps));
}

int pmuskid_report_html(struct pmuskid_report *report, size_t top, const char *path)
{
	g_autofree char *title =
		g_strconcat("Where the events happened: ", report->data->name, NULL);
	g_autoptr(GPtrArray) inputs = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	g_autoptr(stack_table) stacks = NULL;
	GString *page;
	int err = stack_table_build(report, STACK_CORRECTED, &stacks);

	if (err)
		return err;
	page = html_begin(title);
	html_origin(page, report->machine);
	html_element(
		page, "p",
		"Raw counts are where samples were recorded, as perf shows them. Corrected counts are the same samples on the instructions that caused them.");
	for_each_pointer(const char, note, report->notes)
		html_element(page, "p class=note", "%s", note);
	for_each_profile(profile, report) {
		if (profile->samples)
			add_profile(page, stacks, profile, top ?: DEFAULT_TOP);
		if (profile->calibration)
			g_ptr_array_add(inputs, profile->calibration->path);
	}
	return html_commit(page, &(struct output_file_options){
					 .path = path,
					 .protected_paths = (const char *const *)inputs->pdata,
					 .source = &report->data->file_status });
}
