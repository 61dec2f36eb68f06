/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A small table of text, for the terminal or a page. */
#ifndef PMUSKID_TABLE_H
#define PMUSKID_TABLE_H

#include "result/json.h"

struct table {
	GStrv columns;
	GPtrArray *cells; /* row after row */
	bool flush;	  /* not indented */
};

/* @columns are separated by '|'; a leading '>' aligns one to the right, and '-' lets it be truncated. */
struct table *table_new(const char *columns);
void table_free(struct table *table);

typedef struct table text_table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(text_table, table_free)

/* Fills the next cell, and one more after each '|' in @format itself. */
void table_add(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Fills the next cell. PMUSKID_UNKNOWN is shown as "-". */
void table_add_known(struct table *table, int64_t value);

/* Five cells, under TABLE_FIGURES. @dist may be NULL. */
#define TABLE_FIGURES ">Samples|>Min|>p50|>p99|>Max"
void table_add_figures(struct table *table, struct pmuskid_dist *dist);

/* Columns that do not fit the terminal follow as another table, which repeats column 0. */
void table_print(const struct table *table, FILE *out);
void table_append_html(const struct table *table, GString *page);

/* A paragraph, broken at spaces to fit the terminal. */
void print_paragraph(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
