/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Self-contained pages: no scripts, and nothing to fetch.
 *
 * Arguments called @markup are written as they are. All other text is escaped, so that it may come
 * from anywhere. The style sheet has the classes "num" (a right-aligned cell), "dim", "note",
 * "warn" (boxes), "wide" (a block that scrolls sideways), and those of output/report/.
 */
#ifndef PMUSKID_HTML_H
#define PMUSKID_HTML_H

#include "base/output_file.h"
#include "result/json.h"

struct pmuskid_dist;

/* Starts a page, with @title as its heading too. */
GString *html_begin(const char *title);

/*
 * Ends the page, writes it to an output file and frees it. An existing file is replaced only if it
 * is empty, or has the name or the content of a page.
 */
[[nodiscard]] int html_commit(GString *page, const struct output_file_options *options);

/* Safe between tags and in a quoted attribute. */
void html_text(GString *page, const char *text);

/* One element that holds formatted text. @markup is what its opening tag holds: "td class=num". */
void html_element(GString *page, const char *markup, const char *format, ...) G_GNUC_PRINTF(3, 4);

/*
 * Opens a table with NULL-terminated @columns; a leading '>' aligns one to the right. Each row is
 * html_row() and then a "td" element for each column.
 */
void html_table(GString *page, const char *const *columns);
void html_row(GString *page);
void html_table_end(GString *page);

/* The "machine" of a result, as print_machine() words it. */
void html_origin(GString *page, const json_t *origin);

/*
 * A histogram of each of @nr distributions with the same unit, on one axis and as shares of its own
 * count, with its figures beside its label. Past the 95th percentile the axis is logarithmic.
 */
void html_histograms(GString *page, struct pmuskid_dist *const *dists, const char *const *labels,
		     size_t nr);

#endif
