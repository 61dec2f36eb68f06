// SPDX-License-Identifier: LGPL-2.1-or-later
#include "target.h"
#include "base/text.h"
#include "frames.h"
#include "names.h"
#include "ranking.h"

#define MAX_SUGGESTIONS 8
#define SUGGESTION_WIDTH 60

static void add_event_listings(GPtrArray *listings, struct pmuskid_report *report,
			       struct location location, struct listing_focus focus)
{
	for_each_profile(profile, report) {
		if (profile->samples)
			listings_add_function(listings, profile, location, focus);
	}
}

static int add_address(GPtrArray *listings, struct pmuskid_report *report, const char *dso_name,
		       uint64_t address)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	struct dso *match = NULL;

	for (guint i = 0; i < report->data->dsos->len; i++) {
		struct location location = { report->data->dsos->pdata[i], address };
		bool is_sampled = false;

		g_ptr_array_add(names, (char *)location.dso->name);
		if (strcmp(dso_name, location.dso->name) != 0 &&
		    strcmp(dso_name, location.dso->path) != 0)
			continue;
		match = location.dso;
		for_each_profile(profile, report)
			is_sampled |= !!profile_find_entry(profile, location);
		if (is_sampled || dso_find_symbol(match, address))
			add_event_listings(listings, report, location,
					   (struct listing_focus){ .address = &address });
	}
	if (!match) {
		pmuskid_fail_unknown("program or library", dso_name,
				     (const char *const *)names->pdata);
		return -ENOENT;
	}
	if (!listings->len)
		return fail(-ENOENT, "nothing to show at 0x%" PRIx64 ": %s %s", address,
			    match->path, dso_get_problem(match) ?: "has no function there");
	return 0;
}

/* The first entry of each function that has samples of any event, hottest first. */
static GPtrArray *collect_sampled_functions(struct pmuskid_report *report)
{
	g_autoptr(GHashTable) symbols = g_hash_table_new(NULL, NULL);
	GPtrArray *entries = g_ptr_array_new();

	for_each_profile(profile, report) {
		g_hash_table_remove_all(symbols);
		for (guint i = 0; i < profile->sampled_entries->len; i++) {
			struct profile_entry *entry = get_ranked_entry(profile, i);
			struct symbol *symbol =
				dso_find_symbol(entry->location.dso, entry->location.address);

			if (symbol && g_hash_table_add(symbols, symbol))
				g_ptr_array_add(entries, entry);
		}
	}
	return entries;
}

static enum name_match match_symbol(struct symbol *symbol, const char *query)
{
	if (!symbol->raw_name)
		return MATCH_NONE;
	return strcmp(symbol->raw_name, query) ?
		       match_function_name(symbol_get_name(symbol), query) :
		       MATCH_EXACT;
}

/* Adds those of @functions that match @query most closely. */
static void add_sampled_functions(GPtrArray *listings, const GPtrArray *functions,
				  const char *query)
{
	enum name_match best = MATCH_UNQUALIFIED;

	for_each_pointer(const struct profile_entry, entry, functions) {
		enum name_match match = match_symbol(
			dso_find_symbol(entry->location.dso, entry->location.address), query);

		if (match > best)
			g_ptr_array_set_size(listings, 0);
		best = MAX(best, match);
		if (match == best)
			listings_add_function(listings, entry->profile, entry->location,
					      (struct listing_focus){});
	}
}

/* Adds the functions that have samples in an inlined copy of the function called @query. */
static void add_inlining_functions(GPtrArray *listings, struct pmuskid_report *report,
				   const char *query)
{
	struct inline_stack stack;

	for_each_profile(profile, report) {
		for (guint i = 0; i < profile->sampled_entries->len; i++) {
			struct location location = get_ranked_entry(profile, i)->location;

			read_inline_stack(location, &stack);
			for (size_t j = 0; j + 1 < stack.count; j++) {
				if (match_function_name(stack.frames[j].function ?: "", query) >=
				    MATCH_UNQUALIFIED)
					listings_add_function(listings, profile, location,
							      (struct listing_focus){});
			}
		}
	}
}

/* Adds the first function called @query in the DSOs that hold @functions. */
static void add_unsampled_function(GPtrArray *listings, struct pmuskid_report *report,
				   const GPtrArray *functions, const char *query)
{
	g_autoptr(GHashTable) searched_dsos = g_hash_table_new(NULL, NULL);

	for_each_pointer(const struct profile_entry, entry, functions) {
		struct dso *dso = entry->location.dso;
		size_t count = 0;
		struct symbol *symbols = !listings->len && g_hash_table_add(searched_dsos, dso) ?
						 dso_get_symbols(dso, &count) :
						 NULL;

		for (size_t j = 0; j < count && !listings->len; j++) {
			if (match_symbol(&symbols[j], query) == MATCH_EXACT)
				add_event_listings(listings, report,
						   (struct location){ dso, symbols[j].start },
						   (struct listing_focus){});
		}
	}
}

/* Suggests the functions whose names contain @query; else a similar name; else the hottest. */
static int fail_unknown_function(const struct pmuskid_report *report, const GPtrArray *functions,
				 const char *query)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	g_autoptr(GPtrArray) matches = g_ptr_array_new();
	g_autoptr(GString) list = g_string_new(NULL);
	const GPtrArray *candidates;
	const char *nearest;

	for_each_pointer(const struct profile_entry, entry, functions) {
		const char *name = get_symbol_name(entry->location);

		if (name)
			g_ptr_array_add(names, (char *)name);
		if (name && match_function_name(name, query))
			g_ptr_array_add(matches, (char *)name);
	}
	nearest = names->len && !matches->len ?
			  find_nearest_name(query, (const char *const *)names->pdata) :
			  NULL;
	if (nearest)
		return fail(-ENOENT, "no function '%s' in %s; did you mean '%s'?", query,
			    report->data->name, nearest);
	candidates = matches->len ? matches : names;
	for (guint i = 0; i < MIN(candidates->len, MAX_SUGGESTIONS); i++) {
		g_autofree char *name =
			shorten_function_name(candidates->pdata[i], SUGGESTION_WIDTH);

		g_string_append_printf(list, "%s'%s'", i ? ", " : "candidates are ", name);
	}
	return fail(-ENOENT, "no function '%s' in %s; %s", query, report->data->name,
		    list->len ? list->str : "DSO:0xADDR selects code by address");
}

static int add_symbol(GPtrArray *listings, struct pmuskid_report *report, const char *query)
{
	g_autoptr(GPtrArray) functions = collect_sampled_functions(report);

	add_sampled_functions(listings, functions, query);
	if (!listings->len)
		add_inlining_functions(listings, report, query);
	if (!listings->len)
		add_unsampled_function(listings, report, functions, query);
	return listings->len ? 0 : fail_unknown_function(report, functions, query);
}

static bool has_source_line(const struct function *function, const char *file, int line)
{
	for (uint32_t i = 0; function && i < function->nr_nodes; i++) {
		if (is_at_source_line(
			    (struct location){ function->dso, function->nodes[i].insn.address },
			    file, line))
			return true;
	}
	return false;
}

/* Adds the functions that have samples in @file and code for @line. */
static int add_source_line(GPtrArray *listings, struct pmuskid_report *report, const char *file,
			   int line)
{
	g_autoptr(GHashTable) searched = g_hash_table_new(NULL, NULL);
	bool has_file = false;

	for_each_profile(profile, report) {
		g_hash_table_remove_all(searched);
		for (guint i = 0; i < profile->sampled_entries->len; i++) {
			struct location location = get_ranked_entry(profile, i)->location;
			struct symbol *symbol = dso_find_symbol(location.dso, location.address);

			if (g_hash_table_contains(searched, symbol) ||
			    !is_at_source_line(location, file, 0))
				continue;
			has_file = true;
			g_hash_table_add(searched, symbol);
			if (has_source_line(graph_get_function(report->graph, location), file,
					    line))
				listings_add_function(
					listings, profile, location,
					(struct listing_focus){ .file = file, .line = line });
		}
	}
	if (!has_file)
		return fail(-ENOENT, "%s has no samples in a source file called '%s'",
			    report->data->name, file);
	return listings->len ? 0 :
			       fail(-ENOENT, "no function with samples has code for line %d of %s",
				    line, file);
}

int listings_add_target(GPtrArray *listings, struct pmuskid_report *report, const char *target)
{
	const char *colon = strrchr(target, ':'), *offset = g_strrstr(target, "+0x");
	g_autofree char *prefix = colon ? g_strndup(target, colon - target) : NULL;
	g_autofree char *name = offset ? g_strndup(target, offset - target) : NULL;
	guint64 number;

	if (colon && g_str_has_prefix(colon, ":0x")) {
		if (!g_ascii_string_to_unsigned(colon + 3, 16, 0, UINT64_MAX, &number, NULL))
			return fail(-EINVAL, "'%s' is not a hexadecimal address", colon + 1);
		return add_address(listings, report, prefix, number);
	}
	/* The name of a JIT-compiled function can end in a line number too. */
	if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, INT_MAX, &number, NULL)) {
		g_autoptr(GPtrArray) functions = collect_sampled_functions(report);

		add_sampled_functions(listings, functions, target);
		return listings->len ? 0 : add_source_line(listings, report, prefix, (int)number);
	}
	return add_symbol(listings, report, name ?: target);
}
