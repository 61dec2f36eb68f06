// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/format.h"
#include "base/text.h"
#include "html.h"
#include "line_wrap.h"
#include "table.h"

#define MAX_PARAGRAPH_WIDTH 96
#define COLUMN_GAP 2

/* The widths of a column that may be cut: in any case, and on a narrow terminal. */
#define MAX_TRUNCATED_WIDTH 44
#define MIN_TRUNCATED_WIDTH 18

struct table *table_new(const char *columns)
{
	struct table *table = g_new0(struct table, 1);

	table->columns = g_strsplit(columns, "|", 0);
	table->cells = g_ptr_array_new_with_free_func(g_free);
	return table;
}

void table_free(struct table *table)
{
	g_strfreev(table->columns);
	g_ptr_array_unref(table->cells);
	g_free(table);
}

/* An argument may contain '|' too, so a cell's end is found by formatting a prefix of @format. */
void table_add(struct table *table, const char *format, ...)
{
	size_t prefix_length = 0, cell_offset = 0;

	do {
		g_autofree char *prefix = NULL, *text = NULL;

		prefix_length += strcspn(format + prefix_length, "|");
		prefix = g_strndup(format, prefix_length);
/* The compiler has checked the arguments against the whole of @format. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
		text = FORMAT_ARGUMENTS(prefix);
#pragma GCC diagnostic pop
		g_ptr_array_add(table->cells, pmuskid_text_escape(text + cell_offset));
		cell_offset = strlen(text) + 1;
	} while (format[prefix_length++]);
}

void table_add_known(struct table *table, int64_t value)
{
	table_add(table, value == PMUSKID_UNKNOWN ? "-" : "%" PRId64, value);
}

void table_add_figures(struct table *table, struct pmuskid_dist *dist)
{
	table_add_known(table, dist ? (int64_t)pmuskid_dist_count(dist) : PMUSKID_UNKNOWN);
	for (size_t i = 0; i < G_N_ELEMENTS(summary_quantiles); i++)
		table_add_known(table, dist ? pmuskid_dist_quantile(dist, summary_quantiles[i].q) :
					      PMUSKID_UNKNOWN);
}

static bool is_right_aligned(const struct table *table, guint column)
{
	return *table->columns[column] == '>';
}

static bool is_truncatable(const struct table *table, guint column)
{
	return *table->columns[column] == '-';
}

/* The headings count as the first @column_count cells. */
static const char *get_cell(const struct table *table, guint column_count, guint index)
{
	if (index >= column_count)
		return table->cells->pdata[index - column_count];
	return table->columns[index] +
	       (is_right_aligned(table, index) || is_truncatable(table, index));
}

/* Each width includes the gap before it. A column with only empty cells gets 0 and is omitted. */
static void measure_columns(const struct table *table, guint column_count, int *widths)
{
	for (guint i = column_count + table->cells->len; i--;) {
		int length = (int)g_utf8_strlen(get_cell(table, column_count, i), -1);

		if (is_truncatable(table, i % column_count))
			length = MIN(length, MAX_TRUNCATED_WIDTH);
		if (i >= column_count ? length : widths[i] || !table->cells->len)
			widths[i % column_count] =
				MAX(widths[i % column_count], COLUMN_GAP + length);
	}
}

/* Shrinks the widest truncatable columns until the table fits; if it cannot fit, changes nothing. */
static void shrink_columns(const struct table *table, guint column_count, int *widths,
			   int available_width)
{
	for (int limit = COLUMN_GAP + MAX_TRUNCATED_WIDTH;
	     limit >= COLUMN_GAP + MIN_TRUNCATED_WIDTH; limit--) {
		int total = 0;

		for (guint i = 0; i < column_count; i++)
			total += is_truncatable(table, i) ? MIN(widths[i], limit) : widths[i];
		if (total > available_width)
			continue;
		for (guint i = 0; i < column_count; i++)
			widths[i] = is_truncatable(table, i) ? MIN(widths[i], limit) : widths[i];
		return;
	}
}

static void append_cell(GString *line, const char *text, int width, bool right)
{
	int padding = width - (int)g_utf8_strlen(text, -1), head_length = width / 2 - 1;

	if (padding >= 0)
		g_string_append_printf(line, "%*s%s%*s", COLUMN_GAP + (right ? padding : 0), "",
				       text, right ? 0 : padding, "");
	else
		g_string_append_printf(line, "%*s%.*s..%s", COLUMN_GAP, "",
				       (int)(g_utf8_offset_to_pointer(text, head_length) - text),
				       text,
				       g_utf8_offset_to_pointer(text, head_length + 2 - padding));
}

/* Prints column 0 and the columns from @from up to @to. Excess text wraps in the last of them. */
static void print_columns(const struct table *table, const int *widths, guint from, guint to,
			  FILE *out)
{
	guint column_count = g_strv_length(table->columns),
	      total = column_count + table->cells->len;
	g_autoptr(GString) line = g_string_new(NULL);
	int line_width = get_terminal_width(out) ?: INT_MAX;
	int outdent = table->flush ? COLUMN_GAP : 0, last_column_start = COLUMN_GAP - outdent;

	for (guint i = 0; i + 1 < to; i++)
		last_column_start += !i || i >= from ? widths[i] : 0;
	for (guint i = 0; i < total; i++) {
		guint column = i % column_count;

		if (widths[column] && (!column || (column >= from && column < to)))
			append_cell(line, get_cell(table, column_count, i),
				    widths[column] - COLUMN_GAP, is_right_aligned(table, column));
		if (column < column_count - 1)
			continue;
		pmuskid_text_wrap(out, g_strchomp(line->str + MIN((gsize)outdent, line->len)), 0,
				  last_column_start, line_width);
		g_string_truncate(line, 0);
	}
}

void table_print(const struct table *table, FILE *out)
{
	int available_width = get_terminal_width(out) ?
				      get_terminal_width(out) + (table->flush ? COLUMN_GAP : 0) :
				      INT_MAX;
	guint column_count = g_strv_length(table->columns), from = 1, to;
	g_autofree int *widths = g_new0(int, column_count);

	measure_columns(table, column_count, widths);
	shrink_columns(table, column_count, widths, available_width);
	do {
		int used = widths[0];

		for (to = from; to < column_count && (to == from || !widths[to] ||
						      used + widths[to] <= available_width);)
			used += widths[to++];
		if (from > 1)
			fputc('\n', out);
		print_columns(table, widths, from, to, out);
		from = to;
	} while (from < column_count);
}

void table_append_html(const struct table *table, GString *page)
{
	guint column_count = g_strv_length(table->columns);

	html_table(page, (const char *const *)table->columns);
	for (guint i = 0; i < table->cells->len; i++) {
		if (!(i % column_count))
			html_row(page);
		html_element(page,
			     is_right_aligned(table, i % column_count) ? "td class=num" : "td",
			     "%s", (const char *)table->cells->pdata[i]);
	}
	html_table_end(page);
}

void print_paragraph(FILE *out, const char *format, ...)
{
	g_autofree char *text = FORMAT_ARGUMENTS(format), *printable = pmuskid_text_escape(text);

	pmuskid_text_wrap(out, printable, 0, 0,
			  MIN(pmuskid_text_get_width(out) - 1, MAX_PARAGRAPH_WIDTH));
}
