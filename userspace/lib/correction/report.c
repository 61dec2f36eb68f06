// SPDX-License-Identifier: LGPL-2.1-or-later
/* Opening and closing a report, and reading its entries. */
#include "attribution.h"
#include "base/text.h"
#include "classify.h"
#include "correct.h"
#include "count/calibration.h"
#include "filter.h"
#include "notes.h"
#include "pairs.h"
#include "ranking.h"
#include "result/machine.h"

/* The machine metadata. With several events, it omits the keys that describe only the first. */
static json_t *describe_machine(const struct perfdata *data)
{
	static const char *const keys[] = { "event", "cause", "encoding", "precision",
					    "core_type" };
	json_t *machine = perfdata_get_machine(data, 0);

	for (size_t i = 0; data->nr_events > 1 && i < G_N_ELEMENTS(keys); i++)
		json_object_del(machine, keys[i]);
	return machine;
}

static void clear_gap_stats(struct profile *profile)
{
	if (!profile->gaps.count)
		return;
	for_each_pointer(const struct profile_entry, entry, profile->entries) {
		if (entry->details->gaps)
			gap_stats_clear(entry->details->gaps);
	}
	gap_stats_clear(&profile->gaps);
}

static void init_profile(struct pmuskid_report *report, unsigned int index)
{
	const struct perfdata *data = report->data;
	struct profile *profile = &report->profiles[index];
	const struct perfdata_event *event = &data->events[index];
	const struct perf_event_attr *attr = &event->attr;

	profile->event = event;
	profile->index = index;
	profile->strings = g_string_chunk_new(4096);
	profile->graph = report->graph;
	profile->cause = get_recorded_event_cause(attr, data->cpuid, event->pmu);
	profile->pebs = recorded_pebs_reports_next(attr, data->cpuid);
	profile->has_lbr = (attr->branch_sample_type & PERF_SAMPLE_BRANCH_ANY) &&
			   !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
	/* A counter that runs in the kernel also counts the interrupt entry code. */
	profile->overshoot_bias =
		is_countable_cause(profile->cause) && attr->exclude_kernel ? 0 : PMUSKID_UNKNOWN;
	profile->ranking = g_ptr_array_new();
	profile->entries = g_ptr_array_new();
	profile->sampled_entries = g_ptr_array_new();
	profile->overshoot = pmuskid_dist_new(profile->cause == PMUSKID_CAUSE_CLOCK  ? "ns" :
					      profile->cause == PMUSKID_CAUSE_CYCLES ? "cycles" :
										       "events");
}

static int init_profiles(struct pmuskid_report *report, const char *event_name)
{
	const struct perfdata *data = report->data;
	g_autofree const char **names = g_new0(const char *, data->nr_events + 1);
	bool has_match = !event_name;

	report->profiles = g_new0(struct profile, data->nr_events);
	for (unsigned int i = 0; i < data->nr_events; i++) {
		const char *name = data->events[i].name;

		init_profile(report, i);
		report->profiles[i].selected =
			!event_name || !strcmp(name, event_name) ||
			(g_str_has_prefix(name, event_name) && name[strlen(event_name)] == ':');
		has_match |= report->profiles[i].selected;
		names[i] = name;
	}
	return has_match ? 0 : pmuskid_fail_unknown("event", event_name, names);
}

static int analyse_recording(struct pmuskid_report *report,
			     const struct pmuskid_report_options *options)
{
	const json_t *correction_mark = json_object_get(report->data->note, "corrected");
	int err;

	report->is_already_corrected = correction_mark && !json_is_null(correction_mark);
	report->machine = describe_machine(report->data);
	err = init_profiles(report, options->event);
	for (const char *const *path = options->calibrations; !err && path && *path; path++)
		err = calibration_load(report, *path);
	if (!err)
		err = filter_parse(report, options);
	if (!err)
		err = classify_samples(report);
	if (err)
		return err;
	add_recording_notes(report);
	correct_profiles(report);
	for_each_profile(profile, report)
		add_opaque_instruction_note(report, profile);
	filter_entries(report);
	return 0;
}

int pmuskid_report_open(const struct pmuskid_report_options *options,
			struct pmuskid_report **result)
{
	struct pmuskid_report *report = g_new0(struct pmuskid_report, 1);
	int err;

	report->graph = graph_new();
	report->attributions = g_array_sized_new(FALSE, FALSE, sizeof(struct attribution), 1);
	report->notes = g_ptr_array_new_with_free_func(g_free);
	err = perfdata_open(options->input ?: "perf.data", &report->data);
	if (!err)
		err = analyse_recording(report, options);
	if (err)
		pmuskid_report_close(report);
	else
		*result = report;
	return err;
}

void pmuskid_report_close(struct pmuskid_report *report)
{
	if (!report)
		return;
	for (unsigned int i = 0; report->profiles && i < report->data->nr_events; i++) {
		struct profile *profile = &report->profiles[i];

		clear_gap_stats(profile);
		g_clear_pointer(&profile->calibration, calibration_free);
		g_string_chunk_free(profile->strings);
		g_clear_pointer(&profile->entry_index, g_hash_table_unref);
		g_ptr_array_unref(profile->ranking);
		g_ptr_array_unref(profile->entries);
		g_ptr_array_unref(profile->sampled_entries);
		pmuskid_dist_free(profile->overshoot);
	}
	g_free(report->profiles);
	g_clear_pointer(&report->filter, filter_free);
	g_clear_pointer(&report->classifier, classifier_free);
	g_clear_pointer(&report->pairs, g_ptr_array_unref);
	g_clear_pointer(&report->pair_set, g_hash_table_unref);
	g_array_unref(report->attributions);
	g_ptr_array_unref(report->notes);
	gap_stats_clear(&report->gaps);
	json_decref(report->machine);
	graph_free(report->graph);
	perfdata_close(report->data);
	g_free(report);
}

bool pmuskid_report_get(struct pmuskid_report *report, size_t index, struct pmuskid_blame *blame)
{
	for_each_profile(profile, report) {
		const struct profile_entry *entry;

		if (index >= profile->sampled_entries->len) {
			index -= profile->sampled_entries->len;
			continue;
		}
		entry = get_ranked_entry(profile, index);
		*blame = (struct pmuskid_blame){
			.event = profile->event->name,
			.dso = entry->location.dso->path,
			.symbol = get_symbol_name(entry->location),
			.address = entry->location.address,
			.raw = entry->raw,
			.corrected = entry->corrected,
			.ambiguous = entry->details->ambiguous,
			.evidence = entry_get_main_evidence(entry),
			.raw_events = entry->raw_events,
			.corrected_events = entry->corrected_events,
			.ambiguous_events = entry->details->ambiguous_events,
		};
		return true;
	}
	return false;
}
