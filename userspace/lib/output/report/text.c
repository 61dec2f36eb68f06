// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/format.h"
#include "text.h"
#include "base/text.h"
#include "format.h"
#include "output/result/print.h"

/* The usual width of the counts and the DSO, which precede a function's name in its row. */
#define WIDTH_BEFORE_NAME 45
#define MIN_NAME_WIDTH 35

void print_escaped_line(FILE *out, const char *format, ...)
{
	g_autofree char *text = FORMAT_ARGUMENTS(format);
	g_autofree char *printable = pmuskid_text_escape(g_strchomp(text));

	fprintf(out, "%s\n", printable);
}

void print_report_header(const struct pmuskid_report *report, FILE *out)
{
	print_escaped_line(out, "File:    %s, %" PRIu64 " samples", report->data->name,
			   report->samples);
	print_machine(report->machine, out);
	for_each_pointer(const char, note, report->notes)
		print_escaped_line(out, "Note:    %s", note);
}

void print_and_free_table(struct table *table, FILE *out)
{
	table->flush = true;
	fputc('\n', out);
	table_print(table, out);
	table_free(table);
}

void print_profile_header(const struct profile *profile, FILE *out)
{
	g_autofree char *totals = format_profile_totals(profile);

	fputc('\n', out);
	print_escaped_line(out, "%s, %s", profile->event->name, totals);
}

void print_omitted_count(size_t count, size_t top, FILE *out)
{
	if (top < count)
		fprintf(out, "... and %zu more; --top shows them.\n", count - top);
}

size_t get_name_width(FILE *out)
{
	return MAX(pmuskid_text_get_width(out) - WIDTH_BEFORE_NAME, MIN_NAME_WIDTH);
}
