// SPDX-License-Identifier: LGPL-2.1-or-later
#include "json.h"
#include "correction/count/calibration.h"
#include "correction/frames.h"
#include "correction/pairs.h"
#include "correction/ranking.h"
#include "format.h"

static void set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new_nocheck(object, key, json_integer((json_int_t)count));
}

void json_add_counts(json_t *object, const struct sample_counts *counts)
{
	set_count(object, "raw", counts->raw);
	set_count(object, "corrected", counts->corrected);
	set_count(object, "ambiguous", counts->ambiguous);
	set_count(object, "raw_events", counts->raw_events);
	set_count(object, "corrected_events", counts->corrected_events);
	set_count(object, "ambiguous_events", counts->ambiguous_events);
}

static json_t *evidence_to_json(const uint64_t *evidence)
{
	json_t *json = json_object();

	for (int i = 0; i < PMUSKID_NR_EVIDENCE; i++) {
		if (evidence[i])
			set_count(json, pmuskid_evidence_name(i), evidence[i]);
	}
	return json;
}

/* "record_gap" is in instructions if any pair's path is known, and else in bytes. */
static json_t *gaps_to_json(const struct gap_stats *gaps)
{
	json_t *json = json_object();

	set_count(json, "count", gaps->count);
	for (int kind = 0; kind < NR_PAIR_KINDS; kind++)
		set_count(json, pair_kind_names[kind], gaps->kinds[kind]);
	json_object_set_new(json, "record_gap", dist_to_json(gaps->instructions ?: gaps->bytes));
	json_object_set_new(json, "record_gap_bytes", dist_to_json(gaps->bytes));
	json_object_set_new(json, "record_gap_backward", dist_to_json(gaps->backward));
	return json;
}

static json_t *location_to_json(struct location location)
{
	g_autofree char *instruction = format_instruction(location);

	return json_pack("{sosososo}", "dso", json_from_text(location.dso->name), "address",
			 json_from_address(location.address), "symbol",
			 json_from_text(get_symbol_name(location)), "instruction",
			 json_from_text(instruction));
}

static json_t *inline_stack_to_json(const struct inline_stack *stack)
{
	json_t *json = json_array();

	for (const struct inline_frame *frame = stack->frames; frame < stack->frames + stack->count;
	     frame++)
		json_array_append_new(
			json,
			json_pack("{sososo}", "function", json_from_text(frame->function), "file",
				  json_from_text(frame->file), "line",
				  json_from_optional(frame->file ? frame->line : PMUSKID_UNKNOWN)));
	return json;
}

json_t *instruction_to_json(const struct profile *profile, struct location location,
			    const struct profile_entry *entry)
{
	json_t *json = location_to_json(location), *candidates;
	struct sample_counts counts = {};
	struct inline_stack stack;
	const char *file;
	int line;
	bool has_line = dso_find_line(location.dso, location.address, &file, &line);

	counts_add_entry(&counts, entry);
	json_object_set_new(json, "event", json_from_text(profile->event->name));
	json_add_counts(json, &counts);
	json_object_set_new(json, "evidence",
			    json_from_text(entry ? entry_get_evidence_name(entry) : NULL));
	json_object_set_new(json, "evidence_counts",
			    evidence_to_json(entry_get_evidence(entry).samples));
	json_object_set_new(json, "path", json_from_text(location.dso->path));
	json_object_set_new(json, "file", json_from_text(file));
	json_object_set_new(json, "line", json_from_optional(has_line ? line : PMUSKID_UNKNOWN));
	read_inline_stack(location, &stack);
	json_object_set_new(json, "inlined", inline_stack_to_json(&stack));
	if (entry && entry->details->ambiguous) {
		candidates = json_array();
		for (guint i = 0; i < entry->details->nr_candidates; i++)
			json_array_append_new(candidates, location_to_json(node_get_location(
								  entry->details->candidates[i])));
		json_object_set_new(json, "candidates", candidates);
	}
	if (entry && entry->details->gaps)
		json_object_set_new(json, "pairs", gaps_to_json(entry->details->gaps));
	return json;
}

static json_t *event_to_json(const struct pmuskid_report *report, const struct profile *profile)
{
	const json_t *origins = json_object_get(report->data->note, "origins");
	bool has_overshoot = pmuskid_dist_count(profile->overshoot);
	json_t *json = json_pack("{sossso}", "name", json_from_text(profile->event->name), "cause",
				 pmuskid_cause_name(profile->cause), "pmu",
				 json_from_text(profile->event->pmu));

	set_count(json, "samples", profile->samples);
	set_count(json, "ambiguous", profile->ambiguous);
	set_count(json, "total_events", profile->events);
	set_count(json, "ambiguous_events", profile->ambiguous_events);
	json_object_set_new(json, "evidence", evidence_to_json(profile->evidence));
	json_object_set_new(
		json, "calibration",
		json_from_text(profile->calibration ? profile->calibration->path : NULL));
	json_object_set_new(json, "landing_model", json_from_text(profile->landing_model));
	json_object_set_new(json, "overshoot",
			    dist_to_json(has_overshoot ? profile->overshoot : NULL));
	json_object_set_new(json, "pairs", gaps_to_json(&profile->gaps));
	json_object_set(json, "origin", json_array_get(origins, profile->index) ?: json_null());
	return json;
}

json_t *report_to_json(struct pmuskid_report *report, const char *command)
{
	json_t *json = result_new(command, json_incref(report->machine));
	json_t *events = json_array(), *notes = json_array();
	const struct perfdata *data = report->data;

	for_each_profile(profile, report)
		json_array_append_new(events, event_to_json(report, profile));
	for_each_pointer(const char, note, report->notes)
		json_array_append_new(notes, json_from_text(note));
	json_object_set_new(json, "file", json_from_text(data->name));
	set_count(json, "samples", report->samples);
	set_count(json, "ambiguous", report->ambiguous);
	set_count(json, "lost", data->lost);
	set_count(json, "dropped", data->dropped);
	set_count(json, "throttled", data->throttled);
	json_object_update_new(json, json_pack("{sbsbsososo}", "truncated", data->truncated,
					       "already_corrected", report->is_already_corrected,
					       "notes", notes, "pairs", gaps_to_json(&report->gaps),
					       "events", events));
	return json;
}

/* The instructions are written one by one, since a tree of them all would dwarf the profile. */
void print_report_json(struct pmuskid_report *report, size_t top, FILE *out)
{
	json_auto_t *header = report_to_json(report, "report");
	const char *separator = "";

	fputc('{', out);
	json_dumpf(header, out, JSON_EMBED);
	fputs(", \"instructions\": [", out);
	for_each_profile(profile, report) {
		for (size_t i = 0; i < limit_count(profile->sampled_entries->len, top); i++) {
			const struct profile_entry *entry = get_ranked_entry(profile, i);
			json_auto_t *json = instruction_to_json(profile, entry->location, entry);
			/* json_dumpf() would write each token by itself, at twice the cost. */
			g_autofree char *text = json_dumps(json, 0);

			fprintf(out, "%s%s", separator, text);
			separator = ", ";
		}
	}
	fputs("]}\n", out);
}
