// SPDX-License-Identifier: LGPL-2.1-or-later
#include "filter.h"
#include "attribution.h"

/* A member that is NULL accepts everything. */
struct sample_filter {
	GStrv comms;
	bool *accepts_dso; /* by DSO index */
	GHashTable *pids;
	GHashTable *tids;
};

static int parse_ids(const char *list, const char *kind, GHashTable **ids)
{
	g_auto(GStrv) words = NULL;
	guint64 id;

	if (!list)
		return 0;
	words = g_strsplit(list, ",", 0);
	*ids = g_hash_table_new(NULL, NULL);
	for (char **word = words; *word; word++) {
		if (!g_ascii_string_to_unsigned(*word, 10, 0, INT32_MAX, &id, NULL))
			return fail(-EINVAL, "'%s' is not a %s id", *word, kind);
		g_hash_table_add(*ids, GINT_TO_POINTER(id));
	}
	return 0;
}

static bool *match_dsos(const GPtrArray *dsos, const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, ",", 0);
	bool *is_match = g_new(bool, dsos->len);

	for_each_pointer(const struct dso, dso, dsos)
		is_match[dso->index] = g_strv_contains((const char *const *)names, dso->name) ||
				       g_strv_contains((const char *const *)names, dso->path);
	return is_match;
}

int filter_parse(struct pmuskid_report *report, const struct pmuskid_report_options *options)
{
	struct sample_filter *filter;
	int err;

	if (!options->comms && !options->dsos && !options->pids && !options->tids)
		return 0;
	filter = report->filter = g_new0(struct sample_filter, 1);
	if (options->comms)
		filter->comms = g_strsplit(options->comms, ",", 0);
	if (options->dsos)
		filter->accepts_dso = match_dsos(report->data->dsos, options->dsos);
	err = parse_ids(options->pids, "process", &filter->pids);
	if (err)
		return err;
	return parse_ids(options->tids, "thread", &filter->tids);
}

void filter_free(struct sample_filter *filter)
{
	g_strfreev(filter->comms);
	g_free(filter->accepts_dso);
	g_clear_pointer(&filter->pids, g_hash_table_unref);
	g_clear_pointer(&filter->tids, g_hash_table_unref);
	g_free(filter);
}

static bool accepts_id(GHashTable *ids, int id)
{
	return !ids || g_hash_table_contains(ids, GINT_TO_POINTER(id));
}

bool filter_accepts_task(const struct pmuskid_report *report, const struct perfdata_sample *sample)
{
	const struct sample_filter *filter = report->filter;

	if (!filter)
		return true;
	return accepts_id(filter->pids, sample->sample.pid) &&
	       accepts_id(filter->tids, sample->sample.tid) &&
	       (!filter->comms || g_strv_contains((const char *const *)filter->comms,
						  perfdata_get_comm(report->data, sample) ?: ""));
}

bool filter_accepts_dso(const struct pmuskid_report *report, const struct dso *dso)
{
	return !report->filter || !report->filter->accepts_dso ||
	       report->filter->accepts_dso[dso->index];
}

static void select_entries(const struct pmuskid_report *report, struct profile *profile)
{
	for_each_pointer(struct profile_entry, entry, profile->entries) {
		if ((entry->raw || entry->corrected) &&
		    filter_accepts_dso(report, entry->location.dso))
			g_ptr_array_add(profile->sampled_entries, entry);
	}
}

static void recount_samples(struct profile *profile)
{
	struct sample_counts counts = {};

	memset(profile->evidence, 0, sizeof(profile->evidence));
	for_each_pointer(const struct profile_entry, entry, profile->sampled_entries) {
		const struct evidence_counts evidence = entry_get_evidence(entry);

		counts_add_entry(&counts, entry);
		for (int kind = 0; kind < PMUSKID_NR_EVIDENCE; kind++)
			profile->evidence[kind] += evidence.samples[kind];
	}
	profile->samples = counts.raw;
	profile->events = counts.raw_events;
	profile->ambiguous = counts.ambiguous;
	profile->ambiguous_events = counts.ambiguous_events;
}

void filter_entries(struct pmuskid_report *report)
{
	for_each_profile(profile, report)
		select_entries(report, profile);
	if (!report->filter)
		return;
	report->samples = report->ambiguous = 0;
	for_each_profile(profile, report) {
		recount_samples(profile);
		report->samples += profile->samples;
		report->ambiguous += profile->ambiguous;
	}
	report_add_note(report,
			"The filters select %" PRIu64 " samples, and percentages are of those.",
			report->samples);
}
