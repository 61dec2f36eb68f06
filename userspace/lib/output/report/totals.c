// SPDX-License-Identifier: LGPL-2.1-or-later
#include "totals.h"
#include "base/log.h"
#include "correction/names.h"
#include "correction/source_file.h"
#include "csv.h"
#include "format.h"
#include "json.h"
#include "row_list.h"
#include "text.h"

#define DEFAULT_TOP 20
#define MAX_PRINTED_CALLERS 5

static const char *get_row_symbol(const struct row_key *key)
{
	return key->symbol ? symbol_get_name(key->symbol) : key->inlined_function;
}

static const char *get_row_comm(const struct totals_row *row)
{
	return row->main_record ? row->main_record->comm : NULL;
}

char *format_row_function(const struct profile *profile, const struct row_key *key, size_t width)
{
	const char *suffix = key->inlined_function ? " (inlined)" : "";
	g_autofree char *name = shorten_function_name(
		key->inlined_function ?: get_function_label(profile, key->dso, key->symbol),
		width - strlen(suffix));

	return g_strconcat(name, suffix, NULL);
}

/* The last column: the source text of a line, or else the function. */
static char *format_row_code(const struct profile *profile, const struct totals_row *row,
			     unsigned int keys, GHashTable *sources, size_t width)
{
	const struct row_key *key = &row->key;
	g_autofree char *text = NULL;

	if (!(keys & (SORT_SYMBOL | SORT_ANY_LINE)))
		return NULL;
	if ((keys & SORT_SYMBOL) || !key->file)
		return format_row_function(profile, key, width);
	text = read_source_line(sources, row->source_dso, key->file, (int)key->line);
	return g_strdup_printf("%.*s", (int)width, g_strchug(text));
}

/* The cells from Command to Line of a row. Columns without any text are not printed. */
static void add_key_cells(struct table *table, const struct totals_row *row, unsigned int keys)
{
	const struct row_key *key = &row->key;

	table_add(table, "%s",
		  keys & (SORT_COMM | SORT_PID | SORT_TID) ? get_row_comm(row) ?: "?" : "");
	table_add_owned(table,
			keys & (SORT_PID | SORT_TID) ? g_strdup_printf("%d", key->pid) : NULL);
	table_add_owned(table, keys & SORT_TID ? g_strdup_printf("%d", key->tid) : NULL);
	table_add(table, "%s", key->dso ? key->dso->name : "");
	table_add_owned(table, format_source_position(key->file, (int)key->line));
}

static void add_caller_rows(struct table *table, const struct profile *profile,
			    const GPtrArray *callers, size_t width)
{
	for (guint i = 0; callers && i < MIN(callers->len, MAX_PRINTED_CALLERS); i++) {
		const struct totals_row *caller = callers->pdata[i];
		g_autofree char *name =
			format_row_function(profile, &caller->key, width - strlen("  <- "));

		table_add_owned(table, NULL);
		table_add(table, "%.1f%%", to_percent(caller->total_events, profile->events));
		table_add_owned(table, NULL);
		table_add_owned(table, NULL);
		add_key_cells(table, caller, 0);
		table_add(table, "  <- %s", name);
	}
}

void print_totals_table(const struct profile *profile, struct stack_table *stacks,
			const struct totals_request *request, size_t top, FILE *out)
{
	g_autoptr(GPtrArray) rows = compute_totals(profile, stacks, request);
	g_autoptr(GHashTable) sources = source_cache_new();
	g_autofree char *columns =
		g_strconcat(">Total|>Corrected|>Raw|>Ambiguous|Command|>PID|>TID|-DSO|-Line|",
			    request->keys & SORT_SYMBOL ? "Function" : "Code", NULL);
	struct table *table = table_new(columns);

	for (size_t i = 0; i < limit_count(rows->len, top); i++) {
		const struct totals_row *row = rows->pdata[i];
		const struct sample_counts *counts = &row->counts;

		table_add_owned(table,
				request->children ?
					g_strdup_printf("%.1f%%", to_percent(row->total_events,
									     profile->events)) :
					NULL);
		table_add_owned(table,
				format_count(profile, counts->corrected, counts->corrected_events));
		table_add_owned(table, format_count(profile, counts->raw, counts->raw_events));
		table_add_owned(table, counts->ambiguous ? format_count(profile, counts->ambiguous,
									counts->ambiguous_events) :
							   NULL);
		add_key_cells(table, row, request->keys);
		table_add_owned(table, format_row_code(profile, row, request->keys, sources,
						       get_name_width(out)));
		add_caller_rows(table, profile, row->callers, get_name_width(out));
	}
	print_and_free_table(table, out);
	print_omitted_count(rows->len, top, out);
}

static void put_key(struct row *out, const struct totals_row *row, unsigned int keys)
{
	const struct row_key *key = &row->key;

	if (keys & (SORT_COMM | SORT_PID | SORT_TID))
		row_text(out, "comm", get_row_comm(row));
	if (keys & (SORT_PID | SORT_TID))
		row_signed(out, "pid", true, key->pid);
	if (keys & SORT_TID)
		row_signed(out, "tid", true, key->tid);
	if (keys & (SORT_DSO | SORT_SYMBOL | SORT_ANY_LINE)) {
		row_text(out, "dso", key->dso ? key->dso->name : NULL);
		row_text(out, "path", key->dso ? key->dso->path : NULL);
	}
	if (keys & (SORT_SYMBOL | SORT_ANY_LINE)) {
		row_text(out, "symbol", get_row_symbol(key));
		row_address(out, "address", key->symbol, key->symbol ? key->symbol->start : 0);
	}
	if (keys & SORT_ANY_LINE) {
		row_text(out, "file", key->file);
		row_signed(out, "line", key->file, key->line);
	}
}

static void put_callers(struct row *out, const GPtrArray *callers)
{
	row_key(out, "callers", true);
	row_puts(out, "[");
	for (guint i = 0; callers && i < callers->len; i++) {
		const struct totals_row *caller = callers->pdata[i];

		row_puts(out, i ? ",{" : "{");
		out->first = true;
		put_key(out, caller, SORT_SYMBOL | SORT_APPLICATION_LINE);
		row_number(out, "events", true, caller->total_events);
		row_puts(out, "}");
	}
	row_puts(out, "]");
}

static void put_fields(struct row *out, const struct profile *profile, const struct totals_row *row,
		       const struct totals_request *request)
{
	row_text(out, "event", profile->event->name);
	put_key(out, row, request->keys);
	row_number(out, "raw", true, row->counts.raw);
	row_number(out, "corrected", true, row->counts.corrected);
	row_number(out, "ambiguous", true, row->counts.ambiguous);
	row_number(out, "raw_events", true, row->counts.raw_events);
	row_number(out, "corrected_events", true, row->counts.corrected_events);
	row_number(out, "ambiguous_events", true, row->counts.ambiguous_events);
	if (request->children)
		row_number(out, "total_events", true, row->total_events);
	if (request->children && (request->keys & SORT_SYMBOL))
		row_flag(out, "is_inlined", true, row->key.inlined_function);
	if (request->callers)
		put_callers(out, row->callers);
}

static void print_rows(struct pmuskid_report *report, struct stack_table *stacks,
		       const struct totals_request *request, size_t top, enum pmuskid_format format,
		       FILE *out)
{
	struct row_list list = row_list_begin(
		format, format == PMUSKID_FORMAT_JSON ? report_to_json(report, "report") : NULL,
		out);

	if (format == PMUSKID_FORMAT_CSV) {
		log_notes(report);
		put_fields(row_list_add_header(&list), report->profiles, &(struct totals_row){},
			   request);
	}
	for_each_profile(profile, report) {
		g_autoptr(GPtrArray) rows = compute_totals(profile, stacks, request);

		for (size_t i = 0; i < limit_count(rows->len, top); i++)
			put_fields(row_list_add(&list), profile, rows->pdata[i], request);
	}
	row_list_end(&list);
}

int pmuskid_report_print_totals(struct pmuskid_report *report,
				const struct pmuskid_totals_options *options,
				enum pmuskid_format format, FILE *out)
{
	struct totals_request request = { .children = options->children,
					  .callers = options->callers };
	g_autoptr(stack_table) stacks = NULL;
	int err = parse_sort_keys(options->sort ?: "sym", &request.keys);

	if (err)
		return err;
	if (request.callers && format == PMUSKID_FORMAT_CSV)
		return fail(-EINVAL,
			    "callers are nested rows, which CSV cannot hold; use text or JSON");
	err = build_stacks_for_totals(report, &request, &stacks);
	if (err)
		return err;
	if ((request.children || request.callers) && !stacks->has_callers)
		log_info(
			"%s has no call chains, so callers are unknown; record with -g or --call-graph dwarf",
			report->data->name);
	if (format != PMUSKID_FORMAT_TEXT) {
		print_rows(report, stacks, &request, options->top, format, out);
		return 0;
	}
	print_report_header(report, out);
	for_each_profile(profile, report) {
		if (!profile->samples)
			continue;
		print_profile_header(profile, out);
		print_totals_table(profile, stacks, &request, options->top ?: DEFAULT_TOP, out);
	}
	return 0;
}
