/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A list of rows: CSV, or the "rows" array at the end of a JSON object. */
#ifndef PMUSKID_OUTPUT_REPORT_ROW_LIST_H
#define PMUSKID_OUTPUT_REPORT_ROW_LIST_H

#include "output/row.h"
#include "result/json.h"

struct row_list {
	struct row *row;
	size_t count; /* of rows begun, with the header */
};

/* @object has the keys that precede "rows" in JSON, and is released; it is NULL for CSV. */
struct row_list row_list_begin(enum pmuskid_format format, json_t *object, FILE *out);

/* Each begins a row, whose fields the caller then adds. A CSV header prints their keys. */
struct row *row_list_add(struct row_list *list);
struct row *row_list_add_header(struct row_list *list);

void row_list_end(struct row_list *list);

#endif
