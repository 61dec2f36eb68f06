// SPDX-License-Identifier: LGPL-2.1-or-later
/* Raw and corrected counts beside the disassembly and the source. */
#include "correction/source_file.h"
#include "correction/target.h"
#include "csv.h"
#include "format.h"
#include "json.h"
#include "output/line_wrap.h"
#include "output/result/print.h"
#include "text.h"

#define DEFAULT_TOP 5
#define MIN_HIGHLIGHT_PERCENT 5
#define INSTRUCTION_WIDTH 36
#define MIN_ANNOTATION_WIDTH 15

static void print_line(const struct profile *profile, const struct listing_line *line,
		       int count_width, FILE *out)
{
	const struct profile_entry *entry = line->entry;
	g_autofree char *raw =
		entry && entry->raw ? format_count(profile, entry->raw, entry->raw_events) : NULL;
	g_autofree char *corrected =
		entry && entry->corrected ?
			format_count(profile, entry->corrected, entry->corrected_events) :
			NULL;
	g_autofree char *instruction = format_instruction_with_target(line->location);
	g_autofree char *annotation = format_annotation(profile, line);
	bool is_highlighted =
		entry && is_colour_enabled(out) &&
		to_percent(entry->corrected_events, profile->events) >= MIN_HIGHLIGHT_PERCENT;
	g_autofree char *text = NULL;
	g_autofree char *printable = NULL;
	int column, width;

	fputs(is_highlighted ? "\033[1;31m" : "", out);
	column = fprintf(out, "%*s  %*s  %8" PRIx64 ":  ", count_width, raw ?: "", count_width,
			 corrected ?: "", line->location.address);
	width = CLAMP(pmuskid_text_get_width(out) - column - MIN_ANNOTATION_WIDTH, 0,
		      INSTRUCTION_WIDTH);
	text = g_strdup_printf("%-*s  %s%s", width, instruction ?: "", *annotation ? "# " : "",
			       annotation);
	printable = pmuskid_text_escape(g_strchomp(text));
	pmuskid_text_wrap(out, printable, column, column + 2, get_terminal_width(out) ?: INT_MAX);
	fputs(is_highlighted ? "\033[0m" : "", out);
}

static void print_listing(const struct listing *listing, GHashTable *sources, FILE *out)
{
	const struct profile *profile = listing->profile;
	const struct sample_counts *counts = &listing->counts;
	int count_width = MAX(g_snprintf(NULL, 0, "%" PRIu64, profile->samples) + 7, 9);
	g_autofree char *title = format_listing_title(listing);

	fputc('\n', out);
	print_escaped_line(out, "%s, %s: raw %" PRIu64 " (%.1f%%), corrected %" PRIu64 " (%.1f%%)",
			   title, profile->event->name, counts->raw,
			   to_percent(counts->raw_events, profile->events), counts->corrected,
			   to_percent(counts->corrected_events, profile->events));
	if (listing->problem)
		print_escaped_line(out, "No disassembly: %s %s.", listing->start.dso->path,
				   listing->problem);
	fprintf(out, "%*s  %*s  %8s\n", count_width, "Raw", count_width, "Corrected", "Address");
	for_each_element(const struct listing_line, line, listing->lines) {
		if (line->follows_gap)
			fprintf(out, "%*s\n", 2 * count_width + 12, "...");
		if (line->starts_source_line) {
			g_autofree char *position = format_source_path(line->location);
			g_autofree char *text = read_source_line(sources, line->location.dso,
								 line->file, line->line);

			print_escaped_line(out, "%*s%s  %s", 2 * count_width + 4, "", position,
					   g_strchug(text));
		}
		print_line(profile, line, count_width, out);
	}
}

static json_t *listing_to_json(const struct listing *listing, GHashTable *sources)
{
	json_t *instructions = json_array();
	json_t *json =
		json_pack("{sosososo}", "event", json_from_text(listing->profile->event->name),
			  "dso", json_from_text(listing->start.dso->name), "address",
			  json_from_address(listing->start.address), "symbol",
			  json_from_text(get_symbol_name(listing->start)));

	for_each_element(const struct listing_line, line, listing->lines) {
		json_t *instruction =
			instruction_to_json(listing->profile, line->location, line->entry);
		g_autofree char *text = line->file ? read_source_line(sources, line->location.dso,
								      line->file, line->line) :
						     NULL;

		json_object_set_new(instruction, "source",
				    json_from_text(text && *text ? text : NULL));
		json_object_set_new(instruction, "callee_events",
				    json_integer((json_int_t)line->callee_events));
		json_array_append_new(instructions, instruction);
	}
	json_add_counts(json, &listing->counts);
	json_object_set_new(json, "problem", json_from_text(listing->problem));
	json_object_set_new(json, "instructions", instructions);
	return json;
}

static void print_listings_csv(const struct pmuskid_report *report, const GPtrArray *listings,
			       FILE *out)
{
	struct row_list list = begin_instruction_csv(report, out);

	for_each_pointer(const struct listing, listing, listings) {
		for_each_element(const struct listing_line, line, listing->lines)
			put_instruction_csv(row_list_add(&list), listing->profile, line->location,
					    line->entry);
	}
	row_list_end(&list);
}

int pmuskid_report_annotate(struct pmuskid_report *report, const char *target,
			    enum pmuskid_format format, size_t top, FILE *out)
{
	g_autoptr(GHashTable) sources = source_cache_new();
	g_autoptr(GPtrArray) listings = listings_new();
	g_autoptr(stack_table) stacks = NULL;
	int err = target ? listings_add_target(listings, report, target) : 0;

	if (!err && format != PMUSKID_FORMAT_CSV && report_get_stack_fields(report))
		err = stack_table_build(report, STACK_CORRECTED, &stacks);
	if (err)
		return err;
	for_each_profile(profile, report) {
		if (!target)
			listings_add_hottest(listings, profile, top ?: DEFAULT_TOP);
	}
	for (guint i = 0; stacks && i < listings->len; i++)
		listing_add_callee_events(listings->pdata[i], stacks);
	if (format == PMUSKID_FORMAT_JSON) {
		json_t *json = report_to_json(report, "annotate"), *functions = json_array();

		for_each_pointer(const struct listing, listing, listings)
			json_array_append_new(functions, listing_to_json(listing, sources));
		json_object_set_new(json, "functions", functions);
		result_print(json, out);
	} else if (format == PMUSKID_FORMAT_CSV) {
		print_listings_csv(report, listings, out);
	} else {
		print_report_header(report, out);
		for_each_pointer(const struct listing, listing, listings)
			print_listing(listing, sources, out);
	}
	return 0;
}
