// SPDX-License-Identifier: LGPL-2.1-or-later
#include "row_list.h"

struct row_list row_list_begin(enum pmuskid_format format, json_t *object, FILE *out)
{
	if (object) {
		fputc('{', out);
		json_dumpf(object, out, JSON_EMBED);
		fputs(", \"rows\": [", out);
		json_decref(object);
	}
	return (struct row_list){ .row = row_new(format, out) };
}

struct row *row_list_add(struct row_list *list)
{
	struct row *row = list->row;

	if (row->format == PMUSKID_FORMAT_JSON)
		row_puts(row, list->count ? "}, {" : "{");
	else if (list->count)
		row_end(row);
	list->count++;
	row->first = true;
	row->naming = false;
	return row;
}

struct row *row_list_add_header(struct row_list *list)
{
	row_list_add(list)->naming = true;
	return list->row;
}

void row_list_end(struct row_list *list)
{
	if (list->row->format == PMUSKID_FORMAT_JSON)
		row_puts(list->row, list->count ? "}]}" : "]}");
	row_end(list->row);
	row_flush(list->row);
	row_free(list->row);
}
