// SPDX-License-Identifier: LGPL-2.1-or-later
/* The changes between two reports. */
#include "correction/diff.h"
#include "base/log.h"
#include "correction/names.h"
#include "correction/totals.h"
#include "csv.h"
#include "format.h"
#include "json.h"
#include "row_list.h"
#include "text.h"

#define DEFAULT_TOP 10

struct diff_printer {
	struct stack_table *tables[NR_DIFF_SIDES];
	unsigned int keys; /* SORT_SYMBOL or a line; both only by default */
	size_t top;
	FILE *out;
};

/* Sets @profiles to @old_profile and its counterpart. Returns false unless both have samples. */
static bool pair_profiles(const struct diff_printer *printer, const struct profile *old_profile,
			  const struct profile **profiles)
{
	profiles[DIFF_OLD] = old_profile;
	profiles[DIFF_NEW] = find_matching_profile(printer->tables[DIFF_NEW]->report, old_profile);
	return old_profile->samples && profiles[DIFF_NEW];
}

/* Clock events are nanoseconds. */
static char *format_events(const struct profile *profile, double events, const char *sign)
{
	if (profile->cause == PMUSKID_CAUSE_CLOCK)
		return g_strdup_printf("%s%.1f ms", sign, events / 1e6);
	return g_strdup_printf("%s%.0f", sign, events);
}

static char *format_line(const struct diff_row *row)
{
	int old_line = row->sides[DIFF_OLD].line, new_line = row->sides[DIFF_NEW].line;
	g_autofree char *position = format_source_position(row->file, new_line ?: old_line);

	if (old_line && old_line != new_line)
		return g_strdup_printf(new_line ? "%s (was %d)" : "%s (old)", position, old_line);
	return g_steal_pointer(&position);
}

static void print_table(const struct diff_printer *printer, const struct profile *const *profiles,
			bool by_line)
{
	g_autoptr(GPtrArray) rows = compute_diff(profiles, printer->tables, by_line);
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	struct table *table =
		table_new(">Old|>New|>Change|>Of old total|Significant|-DSO|-Line|Function");
	size_t top = printer->top ?: DEFAULT_TOP;

	/* After the table of functions, a row without a line would repeat one of those. */
	for_each_pointer(const struct diff_row, row, rows) {
		if (row->file || !by_line || !(printer->keys & SORT_SYMBOL))
			g_ptr_array_add(shown, (gpointer)row);
	}
	for (size_t i = 0; i < limit_count(shown->len, top); i++) {
		const struct diff_row *row = shown->pdata[i];
		double old_events = (double)row->sides[DIFF_OLD].events,
		       new_events = (double)row->sides[DIFF_NEW].events;

		table_add_owned(table, format_events(profiles[DIFF_OLD], old_events, ""));
		table_add_owned(table, format_events(profiles[DIFF_OLD], new_events, ""));
		table_add_owned(table, format_events(profiles[DIFF_OLD], new_events - old_events,
						     new_events > old_events ? "+" : ""));
		table_add(table, "%+.1f%%",
			  100 * (new_events - old_events) / (double)profiles[DIFF_OLD]->events);
		table_add(table, "%s", row->is_significant ? "yes" : "no");
		table_add(table, "%s", by_line ? "" : row->dso);
		table_add_owned(table, format_line(row));
		table_add_owned(table,
				shorten_function_name(row->symbol, get_name_width(printer->out)));
	}
	print_and_free_table(table, printer->out);
	print_omitted_count(shown->len, top, printer->out);
}

static void print_text(const struct diff_printer *printer)
{
	const struct profile *profiles[NR_DIFF_SIDES];

	for (int side = 0; side < NR_DIFF_SIDES; side++) {
		fputs(side == DIFF_OLD ? "Old\n" : "\nNew\n", printer->out);
		print_report_header(printer->tables[side]->report, printer->out);
	}
	for_each_profile(profile, printer->tables[DIFF_OLD]->report) {
		g_autofree char *old_total = NULL;
		g_autofree char *new_total = NULL;

		if (!pair_profiles(printer, profile, profiles))
			continue;
		old_total = format_events(profile, (double)profile->events, "");
		new_total = format_events(profile, (double)profiles[DIFF_NEW]->events, "");
		fputc('\n', printer->out);
		print_escaped_line(printer->out, "%s: %s -> %s (%+.1f%%)", profile->event->name,
				   old_total, new_total,
				   to_percent(profiles[DIFF_NEW]->events, profile->events) - 100);
		if (printer->keys & SORT_SYMBOL)
			print_table(printer, profiles, false);
		if (printer->keys & SORT_ANY_LINE)
			print_table(printer, profiles, true);
	}
}

static void put_fields(struct row *out, const struct profile *profile, const struct diff_row *row,
		       bool by_line)
{
	const struct diff_measurement *old_side = &row->sides[DIFF_OLD],
				      *new_side = &row->sides[DIFF_NEW];

	row_text(out, "event", profile->event->name);
	row_text(out, "dso", row->dso);
	row_text(out, "symbol", row->symbol);
	if (by_line) {
		row_text(out, "file", row->file);
		row_signed(out, "line", row->file, new_side->line ?: old_side->line);
		row_signed(out, "old_line", old_side->line, old_side->line);
		row_signed(out, "new_line", new_side->line, new_side->line);
	}
	row_number(out, "old_samples", true, old_side->samples);
	row_number(out, "new_samples", true, new_side->samples);
	row_number(out, "old_events", true, old_side->events);
	row_number(out, "new_events", true, new_side->events);
	row_flag(out, "significant", true, row->is_significant);
}

static void print_rows(const struct diff_printer *printer, enum pmuskid_format format)
{
	struct pmuskid_report *old_report = printer->tables[DIFF_OLD]->report,
			      *new_report = printer->tables[DIFF_NEW]->report;
	const struct profile *profiles[NR_DIFF_SIDES];
	bool by_line = !(printer->keys & SORT_SYMBOL);
	json_t *object = NULL;
	struct row_list list;

	if (format == PMUSKID_FORMAT_JSON) {
		object = result_new("diff", json_incref(new_report->machine));
		json_object_set_new(object, "old", report_to_json(old_report, "report"));
		json_object_set_new(object, "new", report_to_json(new_report, "report"));
	}
	list = row_list_begin(format, object, printer->out);
	if (format == PMUSKID_FORMAT_CSV) {
		log_notes(old_report);
		log_notes(new_report);
		put_fields(row_list_add_header(&list), old_report->profiles, &(struct diff_row){},
			   by_line);
	}
	for_each_profile(profile, old_report) {
		g_autoptr(GPtrArray) rows = NULL;

		if (!pair_profiles(printer, profile, profiles))
			continue;
		rows = compute_diff(profiles, printer->tables, by_line);
		for (size_t i = 0; i < limit_count(rows->len, printer->top); i++)
			put_fields(row_list_add(&list), profile, rows->pdata[i], by_line);
	}
	row_list_end(&list);
}

static int check_common_event(const struct pmuskid_report *old_report,
			      const struct pmuskid_report *new_report)
{
	bool has_common_event = false;

	for_each_profile(profile, old_report) {
		const struct profile *match =
			profile->samples ? find_matching_profile(new_report, profile) : NULL;

		has_common_event |= !!match;
		if (profile->samples && !match)
			log_info("%s has no samples of %s", new_report->data->name,
				 profile->event->name);
		else if (match &&
			 (match->event->attr.exclude_kernel !=
				  profile->event->attr.exclude_kernel ||
			  match->event->attr.exclude_user != profile->event->attr.exclude_user))
			log_info("%s and %s cover different privilege levels", profile->event->name,
				 match->event->name);
	}
	if (!has_common_event)
		return fail(-ENODATA, "%s and %s have no samples of a common event",
			    old_report->data->name, new_report->data->name);
	return 0;
}

/* Callers that only one recording has would make its lines appear to have changed. */
static enum stack_detail select_common_detail(const struct pmuskid_report *old_report,
					      const struct pmuskid_report *new_report)
{
	if (report_get_stack_fields(old_report) == report_get_stack_fields(new_report))
		return STACK_CORRECTED;
	log_info(
		"the recordings have different kinds of call chain, so lines are compared without their callees");
	return STACK_LEAF;
}

int pmuskid_report_print_diff(struct pmuskid_report *old_report, struct pmuskid_report *new_report,
			      const struct pmuskid_totals_options *options,
			      enum pmuskid_format format, FILE *out)
{
	struct diff_printer printer = { .top = options->top, .out = out };
	g_autoptr(stack_table) old_table = NULL;
	g_autoptr(stack_table) new_table = NULL;
	int err = parse_sort_keys(options->sort ?: "sym", &printer.keys);
	enum stack_detail detail = STACK_LEAF;

	if (err)
		return err;
	if (options->children || options->callers ||
	    (printer.keys != SORT_SYMBOL && printer.keys != SORT_SOURCE_LINE &&
	     printer.keys != SORT_APPLICATION_LINE))
		return fail(-EINVAL, "profiles are compared by one of sym, srcline and userline");
	if (!options->sort && format == PMUSKID_FORMAT_TEXT)
		printer.keys |= SORT_APPLICATION_LINE;
	if (printer.keys & SORT_APPLICATION_LINE)
		detail = select_common_detail(old_report, new_report);
	err = check_common_event(old_report, new_report);
	if (!err)
		err = stack_table_build(old_report, detail, &old_table);
	if (!err)
		err = stack_table_build(new_report, detail, &new_table);
	if (err)
		return err;
	printer.tables[DIFF_OLD] = old_table;
	printer.tables[DIFF_NEW] = new_table;
	if (format == PMUSKID_FORMAT_TEXT)
		print_text(&printer);
	else
		print_rows(&printer, format);
	return 0;
}
