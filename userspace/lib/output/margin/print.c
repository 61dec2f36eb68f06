// SPDX-License-Identifier: LGPL-2.1-or-later
/* A margin as text, JSON and CSV. */
#include <math.h>

#include <pmuskid/session.h>

#include "base/stats.h"
#include "base/text.h"
#include "margin/candidate.h"
#include "output/measure/program.h"
#include "output/result/print.h"
#include "output/table.h"
#include "pmu/event/cpu.h"

static const struct named_quantile tail_quantiles[] = {
	{ "p90", 0.9 },	      { "p99", 0.99 },	      { "p99.9", 0.999 },
	{ "p99.99", 0.9999 }, { "p99.999", 0.99999 }, { "p99.9999", 0.999999 }
};

static int64_t get_stepping_ns(const struct pmuskid_margin *m,
			       const struct pmuskid_margin_candidate *candidate)
{
	double ns = candidate->events * m->steps_per_event * (double)m->step_ns;

	return m->steps_per_event && ns < 0x1p62 ? (int64_t)ns : PMUSKID_UNKNOWN;
}

/* No margin helps if a stop never comes, so lost stops do not count against rr's constant. */
static const char *get_rr_verdict(const struct pmuskid_margin *m)
{
	if (m->rr_margin == PMUSKID_UNKNOWN || !pmuskid_dist_count(m->stop_lag))
		return "unknown";
	return dist_count_above(m->stop_lag, m->rr_margin) ? "too-small" : "holds";
}

static json_t *candidate_to_json(const struct pmuskid_margin *m,
				 const struct pmuskid_margin_candidate *candidate)
{
	return json_make_object("margin", candidate->margin, "misses", candidate->misses,
				"miss_rate", (double)candidate->misses / (double)m->samples,
				"bound", candidate->bound, "events_to_step",
				m->steps_per_event ? candidate->events : NAN, "stepping_ns",
				get_stepping_ns(m, candidate));
}

static json_t *margin_to_json(const struct pmuskid_margin *m)
{
	json_t *json =
		result_new("margin", event_machine_to_json(&m->event, 0, PMUSKID_BACKEND_USER));
	const struct pmuskid_margin_candidate *recommended = margin_find_candidate(m, m->margin);
	json_t *candidates = json_array(), *quantiles = json_object(), *conditions = json_object();
	double bound = recommended ? recommended->bound : NAN;
	json_t *goal = json_make_object("miss_rate", m->miss_rate, "samples_needed",
					m->samples_needed, "met", (bool)(bound <= m->miss_rate));
	json_t *rr = json_make_object("margin", m->rr_margin, "verdict", get_rr_verdict(m));

	for (size_t i = 0; i < m->nr_candidates; i++)
		json_array_append_new(candidates, candidate_to_json(m, &m->candidates[i]));
	for (size_t i = 0; i < G_N_ELEMENTS(tail_quantiles); i++)
		json_set_members(quantiles, tail_quantiles[i].name,
				 pmuskid_dist_quantile(m->stop_lag, tail_quantiles[i].q));
	for (int i = 0; i < PMUSKID_NR_CONDITIONS; i++) {
		if (m->conditions[i].stop_lag)
			json_set_member(conditions, condition_names[i],
					json_make_object("lost", m->conditions[i].lost, "stop_lag",
							 m->conditions[i].stop_lag));
	}
	json_set_members(json, "margin", m->margin, "bound", bound, "confidence", m->confidence,
			 "cpu", m->cpu, "samples", m->samples, "lost", m->lost, "reach", m->reach,
			 "goal", goal, "rr", rr, "step_ns", m->step_ns, "tail", quantiles,
			 "candidates", candidates, "stop_lag", m->stop_lag, "conditions",
			 conditions);
	return add_program_members(json, m->program);
}

static json_t *candidate_to_csv_row(const struct pmuskid_margin *m,
				    const struct pmuskid_margin_candidate *candidate)
{
	return json_set_members(candidate_to_json(m, candidate), "recommended",
				(bool)((int64_t)candidate->margin == m->margin), "event",
				m->event.name, "core_type", m->event.encodings[0].core_type,
				"emulated", cpu_get_native()->emulated);
}

static void print_lags(const struct pmuskid_margin *m, FILE *out)
{
	g_autoptr(text_table) table = table_new("Condition|" TABLE_FIGURES "|>Lost");

	pmuskid_dist_print(m->stop_lag, "Stop lag", out);
	pmuskid_dist_draw(m->stop_lag, out);
	fputs("Tail:", out);
	for (size_t i = 0; i < G_N_ELEMENTS(tail_quantiles); i++) {
		int64_t value = pmuskid_dist_quantile(m->stop_lag, tail_quantiles[i].q);

		if (value == PMUSKID_UNKNOWN) {
			fprintf(out, " %s takes %.0f stops", tail_quantiles[i].name,
				1 / (1 - tail_quantiles[i].q));
			break;
		}
		fprintf(out, " %s %" PRId64 ";", tail_quantiles[i].name, value);
	}
	fputs("\n\n", out);
	for (int i = 0; i < PMUSKID_NR_CONDITIONS; i++) {
		if (!m->conditions[i].stop_lag)
			continue;
		table_add(table, "%s", condition_names[i]);
		table_add_figures(table, m->conditions[i].stop_lag);
		table_add(table, "%" PRIu64, m->conditions[i].lost);
	}
	table_print(table, out);
}

/* Rounded up, so that what is printed is still a bound. */
static double round_bound_up(double bound)
{
	double unit = exp10(floor(log10(bound)) - 1);

	return fmin(ceil(bound / unit) * unit, 1);
}

static void print_candidates(const struct pmuskid_margin *m, FILE *out)
{
	g_autofree char *columns =
		g_strdup_printf(">Margin|>Misses|>Miss rate|>%g%% bound|>Events to step|>Stepping|",
				100 * m->confidence);
	g_autoptr(text_table) table = table_new(columns);

	for (size_t i = 0; i < m->nr_candidates; i++) {
		const struct pmuskid_margin_candidate *candidate = &m->candidates[i];
		bool is_recommended = (int64_t)candidate->margin == m->margin;
		bool is_rr = (int64_t)candidate->margin == m->rr_margin;
		int64_t stepping_ns = get_stepping_ns(m, candidate);

		table_add(table, "%" PRIu64 "|%" PRIu64 "|%.2g|%.2g", candidate->margin,
			  candidate->misses, (double)candidate->misses / (double)m->samples,
			  round_bound_up(candidate->bound));
		table_add_known(table,
				m->steps_per_event ? llround(candidate->events) : PMUSKID_UNKNOWN);
		table_add(table, stepping_ns == PMUSKID_UNKNOWN ? "-" : "%.2f ms",
			  (double)stepping_ns / 1e6);
		table_add(table, "%s%s%s", is_recommended ? "recommended" : "",
			  is_recommended && is_rr ? ", " : "", is_rr ? "rr's" : "");
	}
	fputc('\n', out);
	table_print(table, out);
}

static void print_rr_comparison(const struct pmuskid_margin *m, FILE *out)
{
	uint64_t late_count = dist_count_above(m->stop_lag, m->rr_margin);

	if (m->rr_margin == PMUSKID_UNKNOWN)
		fputs("No constant of rr's is known for this CPU and event.\n", out);
	else if (late_count)
		fprintf(out,
			"rr's constant for this CPU, %" PRId64 ", is too small: %" PRIu64
			" of the stops came later.\n",
			m->rr_margin, late_count);
	else
		fprintf(out,
			"rr's constant for this CPU, %" PRId64
			", held in this run; the latest stop used %.0f%% of it.\n",
			m->rr_margin,
			100.0 * (double)pmuskid_dist_quantile(m->stop_lag, 1) /
				(double)m->rr_margin);
}

static void print_recommendation(const struct pmuskid_margin *m, FILE *out)
{
	const struct pmuskid_margin_candidate *recommended = margin_find_candidate(m, m->margin);

	if (m->steps_per_event)
		fprintf(out,
			"A single step takes %.1f us, and %s needs %.1f for each event; real code needs more.\n",
			(double)m->step_ns / 1000, m->program ? "a loop of branches" : "the tracee",
			m->steps_per_event);
	fprintf(out,
		"\nRecommended margin: %" PRId64
		" %s. With %g%% confidence, at most 1 stop in %.0f is later.\n",
		m->margin, pmuskid_dist_unit(m->stop_lag), 100 * m->confidence,
		floor(1 / recommended->bound));
	print_rr_comparison(m, out);
	if (m->lost)
		fprintf(out,
			"%" PRIu64 " of the stops had not come after %" PRIu64
			" events. They count against every margin.\n",
			m->lost, m->reach);
	if (m->lost && m->program)
		fputs("With more events between stops, later ones can be measured too.\n", out);
	if (recommended->bound > m->miss_rate)
		fprintf(out,
			"To bound the miss rate by %g takes %" PRIu64 " stops without a miss.\n",
			m->miss_rate, m->samples_needed);
}

static void print_text(const struct pmuskid_margin *m, FILE *out)
{
	g_autofree char *name = m->program ? pmuskid_text_escape(m->program->name) : NULL;

	print_machine_new(event_machine_to_json(&m->event, 0, PMUSKID_BACKEND_USER), out);
	fprintf(out, "%" PRIu64 " stops of %s on CPU %d\n\n", m->samples,
		name ?: "a ptraced loop of conditional branches", m->cpu);
	if (m->margin == PMUSKID_UNKNOWN) {
		fputs("No overflow stopped the tracee, so no margin can be recommended.\n", out);
		return;
	}
	print_lags(m, out);
	print_program(m->program, out);
	print_candidates(m, out);
	print_recommendation(m, out);
}

static void render_margin(const void *result, enum pmuskid_format format, json_t *objects,
			  FILE *out)
{
	const struct pmuskid_margin *m = result;

	if (format == PMUSKID_FORMAT_JSON)
		json_array_append_new(objects, margin_to_json(m));
	else if (format == PMUSKID_FORMAT_TEXT)
		print_text(m, out);
	for (size_t i = 0; format == PMUSKID_FORMAT_CSV && i < m->nr_candidates; i++)
		json_array_append_new(objects, candidate_to_csv_row(m, &m->candidates[i]));
}

void pmuskid_margin_print(const struct pmuskid_margin *margin, enum pmuskid_format format,
			  FILE *out)
{
	print_result_list(margin, render_margin, format, out);
}
