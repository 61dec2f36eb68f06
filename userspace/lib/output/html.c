// SPDX-License-Identifier: LGPL-2.1-or-later
/* The frame, tables and histograms of HTML pages. */
#include <math.h>

#include "base/format.h"
#include "base/text.h"
#include "html.h"
#include "output/result/print.h"

#define DOCTYPE "<!DOCTYPE html"

#define MAX_LINEAR_BARS 60
#define CHART_WIDTH 900.0
#define CHART_HEIGHT 130.0
#define MARGIN 50.0

static const char style_sheet[] = {
#embed "html.css" suffix(, 0)
};

void html_text(GString *page, const char *text)
{
	g_autofree char *printable = pmuskid_text_escape(text);
	g_autofree char *escaped = g_markup_escape_text(printable, -1);

	g_string_append(page, escaped);
}

void html_element(GString *page, const char *markup, const char *format, ...)
{
	g_autofree char *text = FORMAT_ARGUMENTS(format);

	g_string_append_printf(page, "<%s>", markup);
	html_text(page, text);
	g_string_append_printf(page, "</%.*s>", (int)strcspn(markup, " "), markup);
}

GString *html_begin(const char *title)
{
	GString *page = g_string_new(
		DOCTYPE ">\n<html lang=en><head><meta charset=utf-8>\n"
			"<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
			"<meta http-equiv=Content-Security-Policy\n"
			"content=\"default-src 'none';style-src 'unsafe-inline'\">\n");

	html_element(page, "title", "%s", title);
	g_string_append_printf(page, "\n<style>%s</style></head><body>\n", style_sheet);
	html_element(page, "h1", "%s", title);
	return page;
}

/* Whether @path holds something other than a page, such as a source file named by mistake. */
static bool has_other_content(const char *path)
{
	char start[sizeof(DOCTYPE)] = {};
	FILE *file;
	size_t size;

	if (g_str_has_suffix(path, ".html") || g_str_has_suffix(path, ".htm"))
		return false;
	file = fopen(path, "re");
	if (!file)
		return false;
	size = fread(start, 1, strlen(DOCTYPE), file);
	fclose(file);
	return size && g_ascii_strcasecmp(start, DOCTYPE) != 0;
}

int html_commit(GString *page, const struct output_file_options *options)
{
	g_autoptr(GString) owned_page = page;
	g_autoptr(output_file) file = NULL;
	int err = output_file_open(options, &file);

	if (err)
		return err;
	if (file->target && has_other_content(options->path))
		return fail(-EINVAL,
			    "%s is not an HTML page and will not be overwritten; give another name",
			    options->path);
	html_element(page, "p class=dim", "Written by pmuskid %s.", pmuskid_version());
	fprintf(file->stream, "%s</body></html>\n", owned_page->str);
	return output_file_commit(file);
}

void html_table(GString *page, const char *const *columns)
{
	g_string_append(page, "<div class=wide><table><thead><tr>");
	for (; *columns; columns++) {
		bool right = **columns == '>';

		html_element(page, right ? "th class=num" : "th", "%s",
			     *columns + (right || **columns == '-'));
	}
	g_string_append(page, "<tbody>");
}

void html_row(GString *page)
{
	g_string_append(page, "\n<tr>");
}

void html_table_end(GString *page)
{
	g_string_append(page, "\n</table></div>\n");
}

void html_origin(GString *page, const json_t *origin)
{
	g_auto(GStrv) lines = format_machine_lines(origin);

	g_string_append(page, "<p class=origin>");
	for (char **line = lines; *line; line++) {
		html_text(page, *line);
		g_string_append_c(page, '\n');
	}
	g_string_append(page, "</p>");
}

/* @nr_linear_bars bars of equal @width from @low; each later bar is twice as wide as the last. */
struct axis {
	double low;
	double width;
	int nr_linear_bars;
	int nr;
};

static int get_bar_index(const struct axis *axis, int64_t value)
{
	double steps = floor(((double)value - axis->low) / axis->width);

	return steps < axis->nr_linear_bars ?
		       (int)steps :
		       axis->nr_linear_bars + (int)log2((steps - axis->nr_linear_bars) / 2 + 1);
}

static double get_bar_start(const struct axis *axis, int bar)
{
	double steps = bar < axis->nr_linear_bars ?
			       bar :
			       axis->nr_linear_bars + exp2(bar - axis->nr_linear_bars + 1) - 2;

	return axis->low + steps * axis->width;
}

static struct axis make_axis(struct pmuskid_dist *const *dists, size_t nr)
{
	int64_t low = INT64_MAX, linear_end = INT64_MIN, high = INT64_MIN;
	struct axis axis = { .width = 1 };

	for (size_t i = 0; i < nr; i++) {
		int64_t maximum, p95;

		if (!dists[i] || !pmuskid_dist_count(dists[i]))
			continue;
		maximum = pmuskid_dist_quantile(dists[i], 1);
		p95 = pmuskid_dist_quantile(dists[i], 0.95);
		low = MIN(low, pmuskid_dist_quantile(dists[i], 0));
		linear_end = MAX(linear_end, p95 == PMUSKID_UNKNOWN ? maximum : p95);
		high = MAX(high, maximum);
	}
	if (low > high)
		return axis;
	/* Start at 0 if @low is near it, and have enough bars that one value cannot fill the chart. */
	axis.low = low > 0 && low < MAX(linear_end / 2, MAX_LINEAR_BARS / 2) ? 0 : (double)low;
	axis.width = floor(((double)linear_end - axis.low) / MAX_LINEAR_BARS) + 1;
	axis.nr_linear_bars =
		MAX((int)(((double)linear_end - axis.low) / axis.width) + 1, MAX_LINEAR_BARS / 3);
	axis.nr = MAX(get_bar_index(&axis, high) + 1, axis.nr_linear_bars);
	return axis;
}

static void append_caption(GString *page, struct pmuskid_dist *dist, const char *label)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return;
	pmuskid_dist_print(dist, label, out);
	fclose(out);
	html_element(page, "figcaption", "%s", g_strchomp(text));
}

static void append_chart(GString *page, struct pmuskid_dist *dist, const struct axis *axis)
{
	const double step = (CHART_WIDTH - 2 * MARGIN) / axis->nr, base = CHART_HEIGHT + 10;
	g_autofree uint64_t *counts = g_new0(uint64_t, axis->nr);
	double total = (double)pmuskid_dist_count(dist), maximum = 1;
	const struct pmuskid_bin *bins;
	size_t nr;

	bins = pmuskid_dist_bins(dist, &nr);
	for (size_t i = 0; i < nr; i++) {
		uint64_t *count = &counts[get_bar_index(axis, bins[i].value)];

		*count += bins[i].count;
		maximum = MAX(maximum, (double)*count);
	}
	/* Integer coordinates only: a program that uses the library may have set a decimal comma. */
	g_string_append_printf(page,
			       "<svg role=img viewBox=\"0 0 %.0f %.0f\">\n"
			       "<path d=\"M%.0f 10H%.0fM%.0f %.0fH%.0f\"/>\n"
			       "<text x=%.0f y=14 text-anchor=end>%.0f%%</text>",
			       CHART_WIDTH, base + 22, MARGIN, CHART_WIDTH - MARGIN, MARGIN, base,
			       CHART_WIDTH - MARGIN, MARGIN - 6, 100 * maximum / total);
	for (int bar = 0; bar < axis->nr; bar++) {
		double from = get_bar_start(axis, bar), to = get_bar_start(axis, bar + 1) - 1;
		double height = ceil((double)counts[bar] / maximum * CHART_HEIGHT);
		double x = MARGIN + bar * step;

		if (!(bar % (axis->nr / 11 + 1)))
			g_string_append_printf(page,
					       "<text x=%.0f y=%.0f text-anchor=middle>%.0f</text>",
					       x + step / 2, base + 16, from);
		if (!counts[bar])
			continue;
		g_string_append_printf(page,
				       "\n<rect%s x=%.0f y=%.0f width=%.0f height=%.0f><title>%.0f",
				       bar < axis->nr_linear_bars ? "" : " class=tail", x,
				       base - height, step - 1.5, height, from);
		if (to > from)
			g_string_append_printf(page, " to %.0f", to);
		g_string_append_printf(page, ": %" PRIu64 " samples</title></rect>", counts[bar]);
	}
	g_string_append(page, "</svg>");
}

void html_histograms(GString *page, struct pmuskid_dist *const *dists, const char *const *labels,
		     size_t nr)
{
	struct axis axis = make_axis(dists, nr);

	for (size_t i = 0; i < nr; i++) {
		g_string_append(page, "<figure>");
		if (dists[i] && pmuskid_dist_count(dists[i])) {
			append_caption(page, dists[i], labels[i]);
			append_chart(page, dists[i], &axis);
		} else {
			html_element(page, "figcaption", "%s: unknown", labels[i]);
		}
		g_string_append(page, "</figure>\n");
	}
	if (axis.nr > axis.nr_linear_bars)
		html_element(page, "p class=dim",
			     "From %.0f on, each bar covers twice the range of the last.",
			     get_bar_start(&axis, axis.nr_linear_bars));
}
