// SPDX-License-Identifier: LGPL-2.1-or-later
/* A comparison as a page. Coordinates are whole numbers, whatever the locale's decimal mark. */
#include <math.h>

#include "output/html.h"
#include "print.h"

#define WIDTH 900
#define HEIGHT 260
#define LEFT 70
#define RIGHT (WIDTH - 50)
#define TOP 10

/* Distinguishable on light and dark backgrounds; further results reuse them with dashes. */
static const char *const colours[] = { "#2b7bc4", "#e07b00", "#1a9c74", "#cc5fa0",
				       "#8467d7", "#a39400", "#d64545", "#7d8894" };
static const char *const dashes[] = { "none", "9 4", "2 4", "9 4 2 4" };

struct scale {
	double low; /* values are drawn at log10(value - low + 1), so that 0 and -1 can be shown */
	double span;
	int decades;
};

static int get_x(const struct scale *scale, double value)
{
	return LEFT + (int)((RIGHT - LEFT) * log10(value - scale->low + 1) / scale->span);
}

static int get_y(const struct scale *scale, double fraction)
{
	return TOP + (int)(HEIGHT * fmin(-log10(fraction) / scale->decades, 1));
}

static struct scale make_scale(struct pmuskid_dist *const *dists, size_t count)
{
	double low = 0, high = 10, max_count = 10;

	for (size_t i = 0; i < count; i++) {
		if (!pmuskid_dist_count(dists[i]))
			continue;
		low = fmin(low, (double)pmuskid_dist_quantile(dists[i], 0));
		high = fmax(high, (double)pmuskid_dist_quantile(dists[i], 1));
		max_count = fmax(max_count, (double)pmuskid_dist_count(dists[i]));
	}
	return (struct scale){ low, log10(1.5 * (high - low + 1)), (int)ceil(log10(max_count)) };
}

static void append_x_tick(GString *page, const struct scale *scale, double value)
{
	int x = get_x(scale, value);

	if (x <= RIGHT)
		g_string_append_printf(
			page,
			"<path d=\"M%d %dv%d\"/><text x=%d y=%d text-anchor=middle>%.7g</text>", x,
			TOP, HEIGHT, x, TOP + HEIGHT + 16, value);
}

static void append_grid(GString *page, const struct scale *scale)
{
	for (int decade = 0; decade <= scale->decades; decade++) {
		int y = TOP + HEIGHT * decade / scale->decades;

		g_string_append_printf(
			page,
			"<path d=\"M%d %dH%d\"/><text x=%d y=%d text-anchor=end>%s%.7g</text>",
			LEFT, y, RIGHT, LEFT - 6, y + 4, decade ? "1 in " : "", exp10(decade));
	}
	append_x_tick(page, scale, 0);
	for (int decade = 0; decade < scale->span; decade++) {
		append_x_tick(page, scale, exp10(decade));
		if (scale->span < 5) {
			append_x_tick(page, scale, 2 * exp10(decade));
			append_x_tick(page, scale, 5 * exp10(decade));
		}
	}
}

static void append_stroke(GString *page, size_t index)
{
	g_string_append_printf(
		page, "<path style=\"fill:none;stroke-width:2;stroke:%s;stroke-dasharray:%s\" ",
		colours[index % G_N_ELEMENTS(colours)],
		dashes[index / G_N_ELEMENTS(colours) % G_N_ELEMENTS(dashes)]);
}

/* A step down at each value. Steps within one unit of the drawing merge, which bounds its size. */
static void append_curve(GString *page, const struct scale *scale, struct pmuskid_dist *dist)
{
	uint64_t total = pmuskid_dist_count(dist), above = total;
	size_t count;
	const struct pmuskid_bin *bins = pmuskid_dist_bins(dist, &count);

	g_string_append_printf(page, "d=\"M%d %d", LEFT, TOP);
	for (size_t i = 0; i < count; i++) {
		int x = get_x(scale, (double)bins[i].value);

		above -= bins[i].count;
		if (i + 1 == count || get_x(scale, (double)bins[i + 1].value) != x)
			g_string_append_printf(page, "H%dV%d", x,
					       above ? get_y(scale, (double)above / (double)total) :
						       TOP + HEIGHT);
	}
	g_string_append(page, "\"/>\n");
}

static void append_tail_plot(GString *page, struct pmuskid_dist *const *dists,
			     const char *const *labels, size_t count)
{
	struct scale scale = make_scale(dists, count);

	g_string_append(page, "<figure>");
	html_element(page, "figcaption", "Share of the samples above each number of %s",
		     pmuskid_dist_unit(dists[0]));
	g_string_append_printf(page, "<svg role=img viewBox=\"0 0 %d %d\">", WIDTH,
			       TOP + HEIGHT + 24);
	append_grid(page, &scale);
	for (size_t i = 0; i < count; i++) {
		append_stroke(page, i);
		append_curve(page, &scale, dists[i]);
	}
	g_string_append(page, "</svg><p>");
	for (size_t i = 0; i < count; i++) {
		g_string_append(page, "<span style=\"display:inline-block;margin-right:1.5rem\">");
		g_string_append(page,
				"<svg style=\"display:inline;width:36px\" viewBox=\"0 0 36 10\">");
		append_stroke(page, i);
		g_string_append(page, "d=\"M0 5H30\"/></svg>");
		html_text(page, labels[i]);
		g_string_append(page, "</span>");
	}
	g_string_append(page, "</p></figure>\n");
}

static void append_quantity(GString *page, const struct pmuskid_comparison *comparison,
			    const struct quantity *quantity)
{
	g_autoptr(text_table) table = create_quantity_table(comparison, quantity);
	struct pmuskid_dist *dists[MAX_RESULTS];
	const char *labels[MAX_RESULTS];
	size_t count = 0;

	for (unsigned int i = 0; i < comparison->result_count; i++) {
		dists[count] = quantity->cells[i].dist;
		labels[count] = comparison->results[i].label;
		count += !!dists[count];
	}
	if (!count)
		return;
	html_element(page, "h2", "%s (%s)", quantity->title, quantity->unit);
	table_append_html(table, page);
	html_element(page, "h3", "Histograms");
	html_histograms(page, dists, labels, count);
	html_element(page, "h3", "Tails");
	append_tail_plot(page, dists, labels, count);
}

int pmuskid_comparison_save_html(const struct pmuskid_comparison *comparison, const char *path)
{
	g_autoptr(text_table) machines = create_machine_table(comparison);
	g_autofree char *summary = format_summary(comparison);
	GString *page = html_begin("Skid compared");

	html_element(page,
		     comparison->verdict == PMUSKID_VERDICT_SAME ? "p class=note" : "p class=warn",
		     "%s", summary);
	if (comparison->is_emulated)
		html_element(page, "p class=warn",
			     "Emulated results describe a model, not silicon.");
	table_append_html(machines, page);
	for (const struct quantity *quantity = comparison->quantities; quantity->key; quantity++)
		append_quantity(page, comparison, quantity);
	html_element(
		page, "p class=dim",
		"The distance is Kolmogorov and Smirnov's: the largest share of samples by which one result runs ahead of its baseline. Tails and lost interrupts have Fisher's exact test.");
	return html_commit(
		page,
		&(struct output_file_options){
			.path = path, .protected_paths = (const char *const *)comparison->paths });
}
