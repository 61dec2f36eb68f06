// SPDX-License-Identifier: LGPL-2.1-or-later
#include "notes.h"

/* Missing code gets a note if it has this percentage of an event. */
#define MIN_NOTABLE_PERCENT 1

/* With this many samples, a lower share of the event's count is not sampling error. */
#define MIN_COVERAGE_SAMPLES 100
#define MIN_COVERAGE_PERCENT 95

enum missing_code_cause {
	MISSING_FILE,
	MISSING_DECODER,
	MISSING_SYMBOL,
	MISSING_FUNCTION,
	MISSING_INSTRUCTION,
	NR_MISSING_CAUSES,
};

static enum missing_code_cause find_missing_code_cause(struct graph *graph,
						       struct location location)
{
	if (dso_get_problem(location.dso))
		return MISSING_FILE;
	if (!dso_has_decoder(location.dso))
		return MISSING_DECODER;
	if (!dso_find_symbol(location.dso, location.address))
		return MISSING_SYMBOL;
	return graph_get_function(graph, location) ? MISSING_INSTRUCTION : MISSING_FUNCTION;
}

static const char *describe_cause(struct dso *dso, enum missing_code_cause cause)
{
	static const char *const clauses[] = {
		[MISSING_DECODER] = "is for an architecture that pmuskid cannot decode",
		[MISSING_SYMBOL] = "has code outside any known function",
		[MISSING_FUNCTION] =
			"has a function that is too large, or whose bytes are not in the file",
		[MISSING_INSTRUCTION] =
			"has a function with data or instructions that cannot be decoded",
	};

	return clauses[cause] ?: dso_get_problem(dso);
}

const char *describe_missing_code(struct graph *graph, struct location location)
{
	return describe_cause(location.dso, find_missing_code_cause(graph, location));
}

void add_missing_code_notes(struct pmuskid_report *report, const struct profile *profile)
{
	const GPtrArray *dsos = report->data->dsos;
	size_t count = (size_t)dsos->len * NR_MISSING_CAUSES;
	g_autofree uint64_t *samples = g_new0(uint64_t, count);
	g_autofree uint64_t *events = g_new0(uint64_t, count);

	for_each_pointer(const struct profile_entry, entry, profile->entries) {
		size_t index = (size_t)entry->location.dso->index * NR_MISSING_CAUSES;

		if (entry->node || !entry->raw)
			continue;
		index += find_missing_code_cause(report->graph, entry->location);
		samples[index] += entry->raw;
		events[index] += entry->raw_events;
	}
	for (size_t i = 0; i < count; i++) {
		struct dso *dso = dsos->pdata[i / NR_MISSING_CAUSES];

		if (to_percent(events[i], profile->events) >= MIN_NOTABLE_PERCENT)
			report_add_note(report,
					"%s %s, so there is no code for %" PRIu64 " samples of %s.",
					dso->path, describe_cause(dso, i % NR_MISSING_CAUSES),
					samples[i], profile->event->name);
	}
}

void add_opaque_instruction_note(struct pmuskid_report *report, const struct profile *profile)
{
	uint64_t samples = 0, events = 0;

	if (!report->graph->sweep.has_seen_opaque)
		return;
	for_each_pointer(const struct profile_entry, entry, profile->entries) {
		const struct node *node = entry->node;

		if (!node || !node->block ||
		    !((node->insn.traits & INSN_OPAQUE) ||
		      (node != node->block->first && (node[-1].insn.traits & INSN_OPAQUE))))
			continue;
		samples += entry->raw;
		events += entry->raw_events;
	}
	if (to_percent(events, profile->events) >= MIN_NOTABLE_PERCENT)
		report_add_note(
			report,
			"%" PRIu64
			" samples of %s are at or just after instructions that the disassembler does not know. These are shown as .byte, and corrected as if they had no memory operand.",
			samples, profile->event->name);
}

void add_skip_note(struct pmuskid_report *report, const struct profile *profile)
{
	const char *name = profile->event->name;

	if (profile->event->is_group_member)
		report_add_note(
			report,
			"%s: not corrected, since it is only read when its group's leader is sampled.",
			name);
	if (is_time_cause(profile->cause) || profile->calibration || profile->has_skip_note)
		return;
	if (!(profile->group_kinds & 1U << GROUP_LANDING_ONLY))
		return;
	if (!is_countable_cause(profile->cause) || !pmuskid_dist_count(profile->overshoot))
		report_add_note(
			report,
			"%s: not corrected, since its skid is unknown. Save 'pmuskid measure -e EVENT --json' on that machine, and give it as --calibration.",
			name);
	else if (profile->overshoot_bias == PMUSKID_UNKNOWN)
		report_add_note(
			report,
			"%s: not corrected, since its overshoot includes the kernel's interrupt entry. Record it with :u, or give a --calibration.",
			name);
}

/* Events that no sample stands for, although nothing was lost between the counter and the file. */
static void add_coverage_notes(struct pmuskid_report *report)
{
	const struct perfdata *data = report->data;
	const char *reason =
		json_string_value(json_object_get(json_object_get(data->note, "stats"), "reason"));
	uint64_t enabled_ns = perfdata_get_total(data, "time_enabled");
	uint64_t running_ns = perfdata_get_total(data, "time_running");
	uint64_t count = perfdata_get_total(data, "count");
	uint64_t sampled_count = perfdata_get_total(data, "sampled_count");
	uint64_t sideband_count = perfdata_get_total(data, "dropped_sideband");

	if (running_ns < enabled_ns - enabled_ns / 1000)
		report_add_note(
			report,
			"Other perf users held the counters, so %.1f%% of the time was not sampled.",
			100 - to_percent(running_ns, enabled_ns));
	if (reason)
		report_add_note(report, "Sampling was disarmed before the recording ended (%s).",
				reason);
	if (sideband_count)
		report_add_note(
			report,
			"%" PRIu64
			" mmap, comm or fork records were dropped, so some samples may have no symbol.",
			sideband_count);
	if (sampled_count && data->samples >= MIN_COVERAGE_SAMPLES && sampled_count < count &&
	    to_percent(sampled_count, count) < MIN_COVERAGE_PERCENT)
		report_add_note(report,
				"The samples account for only %.1f%% of the counted events.",
				to_percent(sampled_count, count));
}

void add_recording_notes(struct pmuskid_report *report)
{
	const struct perfdata *data = report->data;

	if (report->is_already_corrected)
		report_add_note(report,
				"This file was corrected by --fix, so it is not corrected again.");
	if (data->truncated)
		report_add_note(report,
				"The recording is truncated; this is the part that can be read.");
	if (data->lost || data->dropped)
		report_add_note(report, "%" PRIu64 " samples or records were lost while recording.",
				data->lost + data->dropped);
	if (data->throttled)
		report_add_note(report,
				"Sampling was throttled %" PRIu64
				" times, and missed the events in those intervals.",
				data->throttled);
	if (report->guest_sample_count)
		report_add_note(report,
				"%" PRIu64 " samples were taken in KVM guests, and are left out.",
				report->guest_sample_count);
	add_coverage_notes(report);
}
