// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format.h"
#include "correction/attribution.h"
#include "correction/frames.h"
#include "correction/names.h"
#include "correction/pairs.h"
#include "correction/ranking.h"

#define SYMBOL_COLUMN_WIDTH 44
#define TITLE_WIDTH 100

char *format_address(struct location location)
{
	return g_strdup_printf("%s:0x%" PRIx64, location.dso->name, location.address);
}

char *format_symbol_offset(struct location location)
{
	struct symbol *symbol = dso_find_symbol(location.dso, location.address);
	g_autofree char *offset = NULL;
	g_autofree char *name = NULL;

	if (!symbol || !symbol_get_name(symbol))
		return g_strdup("");
	offset = g_strdup_printf("+0x%" PRIx64, location.address - symbol->start);
	name = shorten_function_name(symbol_get_name(symbol), SYMBOL_COLUMN_WIDTH - strlen(offset));
	return g_strconcat(name, offset, NULL);
}

char *format_instruction(struct location location)
{
	size_t size;
	const uint8_t *code = dso_get_code(location.dso, location.address, &size);

	return code ? insn_format(dso_get_machine(location.dso), code, size, location.address) :
		      NULL;
}

char *format_instruction_with_target(struct location location)
{
	g_autofree char *text = format_instruction(location);
	g_autofree char *name = NULL;
	struct symbol *target;
	struct insn insn;
	size_t size;
	const uint8_t *code = dso_get_code(location.dso, location.address, &size);

	if (!code ||
	    !insn_decode(dso_get_machine(location.dso), code, size, location.address, &insn) ||
	    !insn_has_target(&insn))
		return g_steal_pointer(&text);
	target = dso_find_symbol(location.dso, insn.target);
	if (!target || !symbol_get_name(target) ||
	    target == dso_find_symbol(location.dso, location.address))
		return g_steal_pointer(&text);
	name = shorten_function_name(symbol_get_name(target), SYMBOL_COLUMN_WIDTH);
	return g_strdup_printf("%s <%s>", text, name);
}

char *format_source_position(const char *file, int line)
{
	return file ? g_strdup_printf("%s:%d", basename(file), line) : g_strdup("");
}

char *format_source_path(struct location location)
{
	const struct inline_frame *user_frame;
	struct inline_stack stack;
	g_autofree char *innermost = NULL;

	read_inline_stack(location, &stack);
	if (!stack.count)
		return g_strdup("");
	innermost = format_source_position(stack.frames[0].file, stack.frames[0].line);
	user_frame = find_user_frame(stack.frames, stack.count);
	if (!user_frame || user_frame == stack.frames)
		return g_steal_pointer(&innermost);
	return g_strdup_printf("%s:%d > %s", basename(user_frame->file), user_frame->line,
			       innermost);
}

char *format_count(const struct profile *profile, uint64_t samples, uint64_t events)
{
	return g_strdup_printf("%" PRIu64 " %5.1f%%", samples, to_percent(events, profile->events));
}

static const char *get_separator(const GString *list, const char *separator)
{
	return list->len ? separator : "";
}

char *format_evidence(const uint64_t *evidence, uint64_t total)
{
	GString *text = g_string_new(NULL);

	for (int i = 0; i < PMUSKID_NR_EVIDENCE; i++) {
		double percent = to_percent(evidence[i], total);

		if (!evidence[i])
			continue;
		g_string_append_printf(text, "%s%s", get_separator(text, ", "),
				       pmuskid_evidence_name(i));
		if (percent < 1)
			g_string_append(text, " <1%");
		else if (evidence[i] < total)
			g_string_append_printf(text, " %.0f%%", MIN(percent, 99));
	}
	return g_string_free(text, FALSE);
}

char *format_pair_kinds(const struct gap_stats *gaps)
{
	GString *text = g_string_new(NULL);

	for (int kind = 0; kind < NR_PAIR_KINDS; kind++) {
		if (gaps->kinds[kind])
			g_string_append_printf(text, "%s%" PRIu64 " %s", get_separator(text, ", "),
					       gaps->kinds[kind], pair_kind_names[kind]);
	}
	return g_strdelimit(g_string_free(text, FALSE), "_", ' ');
}

static char *format_gap(const struct gap_stats *gaps)
{
	struct pmuskid_dist *dist = gaps->instructions ?: gaps->bytes ?: gaps->backward;
	int64_t min, max;

	if (!dist)
		return g_strdup("unknown");
	min = pmuskid_dist_quantile(dist, 0);
	max = pmuskid_dist_quantile(dist, 1);
	if (min == max)
		return g_strdup_printf("%" PRId64 " %s", min, pmuskid_dist_unit(dist));
	return g_strdup_printf("%" PRId64 " to %" PRId64 " %s, median %" PRId64, min, max,
			       pmuskid_dist_unit(dist), pmuskid_dist_quantile(dist, 0.5));
}

char *format_profile_totals(const struct profile *profile)
{
	return g_strdup_printf(
		"%" PRIu64 " samples: %" PRIu64 " attributed, %" PRIu64 " ambiguous (%.1f%%)",
		profile->samples, profile->samples - profile->ambiguous, profile->ambiguous,
		to_percent(profile->ambiguous_events, profile->events));
}

char *format_listing_title(const struct listing *listing)
{
	const char *name = get_symbol_name(listing->start);
	g_autofree char *short_name = name ? shorten_function_name(name, TITLE_WIDTH) : NULL;

	return name ? g_strdup_printf("%s in %s", short_name, listing->start.dso->name) :
		      format_address(listing->start);
}

static char *format_candidates(const struct profile_entry *entry)
{
	GString *text = g_string_new(entry->details->nr_candidates ? NULL : "none known");

	for (guint i = 0; i < entry->details->nr_candidates; i++) {
		struct location location = node_get_location(entry->details->candidates[i]);

		g_string_append(text, get_separator(text, ", "));
		if (location.dso != entry->location.dso)
			g_string_append_printf(text, "%s:", location.dso->name);
		g_string_append_printf(text, "0x%" PRIx64, location.address);
	}
	return g_string_free(text, FALSE);
}

char *format_annotation(const struct profile *profile, const struct listing_line *line)
{
	const struct profile_entry *entry = line->entry;
	g_autofree char *evidence =
		entry ? format_evidence(entry_get_evidence(entry).samples, entry->corrected) : NULL;
	g_autofree char *candidates =
		entry && entry->details->ambiguous ? format_candidates(entry) : NULL;
	g_autofree char *gap =
		entry && entry->details->gaps ? format_gap(entry->details->gaps) : NULL;
	GString *text = g_string_new(NULL);

	if (line->callee_events)
		g_string_printf(text, "callees %.1f%%",
				to_percent(line->callee_events, profile->events));
	if (evidence && *evidence)
		g_string_append_printf(text, "%s%s", get_separator(text, "; "), evidence);
	if (candidates)
		g_string_append_printf(text, "%s%" PRIu64 " ambiguous: %s",
				       get_separator(text, "; "), entry->details->ambiguous,
				       candidates);
	if (gap)
		g_string_append_printf(text, "%srecord gap %s", get_separator(text, "; "), gap);
	return g_string_free(text, FALSE);
}

void table_add_owned(struct table *table, char *text)
{
	table_add(table, "%s", text ?: "");
	g_free(text);
}

typedef uint64_t entry_metric_fn(const struct profile_entry *entry);

static int compare_metrics(gconstpointer left, gconstpointer right, gpointer context)
{
	entry_metric_fn *get_metric = *(entry_metric_fn **)context;
	uint64_t a = get_metric(*(struct profile_entry *const *)left);
	uint64_t b = get_metric(*(struct profile_entry *const *)right);

	return COMPARE(b, a) ?: compare_entry_ranks(left, right);
}

static void keep_top_entries(GPtrArray *entries, size_t top, entry_metric_fn *get_metric)
{
	g_ptr_array_sort_with_data(entries, compare_metrics, &get_metric);
	g_ptr_array_set_size(entries, (int)limit_count(entries->len, top));
}

/* The @top entries whose metric is not 0, in descending order. */
static GPtrArray *select_top_entries(const struct profile *profile, size_t top,
				     entry_metric_fn *get_metric)
{
	GPtrArray *entries = g_ptr_array_new();
	uint64_t min_metric = 1;

	for_each_pointer(struct profile_entry, entry, profile->sampled_entries) {
		if (get_metric(entry) < min_metric)
			continue;
		g_ptr_array_add(entries, entry);
		if (top && entries->len / 2 == top) {
			keep_top_entries(entries, top, get_metric);
			min_metric = get_metric(get_entry_at(entries, top - 1));
		}
	}
	keep_top_entries(entries, top, get_metric);
	return entries;
}

static uint64_t get_ambiguous_events(const struct profile_entry *entry)
{
	return entry->details->ambiguous_events;
}

struct table *build_ambiguous_table(const struct profile *profile, size_t top)
{
	g_autoptr(GPtrArray) entries = select_top_entries(profile, top, get_ambiguous_events);
	struct table *table = table_new(">Ambiguous|Landing|-Symbol|Candidates");

	for_each_pointer(const struct profile_entry, entry, entries) {
		table_add_owned(table, format_count(profile, entry->details->ambiguous,
						    entry->details->ambiguous_events));
		table_add_owned(table, format_address(entry->location));
		table_add_owned(table, format_symbol_offset(entry->location));
		table_add_owned(table, format_candidates(entry));
	}
	return table;
}

static uint64_t get_pair_count(const struct profile_entry *entry)
{
	return entry->details->gaps ? entry->details->gaps->count : 0;
}

struct table *build_pair_table(const struct profile *profile, size_t top)
{
	g_autoptr(GPtrArray) entries = select_top_entries(profile, top, get_pair_count);
	struct table *table = table_new(">Pairs|Address|-Symbol|Record gap|Landings");

	for_each_pointer(const struct profile_entry, entry, entries) {
		table_add(table, "%" PRIu64, entry->details->gaps->count);
		table_add_owned(table, format_address(entry->location));
		table_add_owned(table, format_symbol_offset(entry->location));
		table_add_owned(table, format_gap(entry->details->gaps));
		table_add_owned(table, format_pair_kinds(entry->details->gaps));
	}
	return table;
}
