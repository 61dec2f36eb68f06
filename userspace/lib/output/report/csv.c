// SPDX-License-Identifier: LGPL-2.1-or-later
#include "csv.h"
#include "base/log.h"
#include "correction/ranking.h"
#include "format.h"

void log_notes(const struct pmuskid_report *report)
{
	for_each_pointer(const char, note, report->notes)
		log_info("%s", note);
}

struct row_list begin_instruction_csv(const struct pmuskid_report *report, FILE *out)
{
	struct row_list list = row_list_begin(PMUSKID_FORMAT_CSV, NULL, out);

	log_notes(report);
	put_instruction_csv(row_list_add_header(&list), report->profiles,
			    (struct location){ report->data->dsos->pdata[0], 0 }, NULL);
	return list;
}

void put_instruction_csv(struct row *row, const struct profile *profile, struct location location,
			 const struct profile_entry *entry)
{
	g_autofree char *instruction = format_instruction(location);
	struct sample_counts counts = {};
	const char *file = NULL;
	int line = 0;
	bool has_line = dso_find_line(location.dso, location.address, &file, &line);

	counts_add_entry(&counts, entry);
	row_text(row, "event", profile->event->name);
	row_text(row, "dso", location.dso->name);
	row_address(row, "address", true, location.address);
	row_text(row, "symbol", get_symbol_name(location));
	row_number(row, "raw", true, counts.raw);
	row_number(row, "corrected", true, counts.corrected);
	row_number(row, "ambiguous", true, counts.ambiguous);
	row_text(row, "evidence", entry ? entry_get_evidence_name(entry) : NULL);
	row_add_string(row, "instruction", instruction);
	row_text(row, "file", file);
	row_number(row, "line", has_line, line);
	row_number(row, "raw_events", true, counts.raw_events);
	row_number(row, "corrected_events", true, counts.corrected_events);
	row_number(row, "ambiguous_events", true, counts.ambiguous_events);
}

void print_report_csv(const struct pmuskid_report *report, size_t top, FILE *out)
{
	struct row_list list = begin_instruction_csv(report, out);

	for_each_profile(profile, report) {
		for (size_t i = 0; i < limit_count(profile->sampled_entries->len, top); i++) {
			const struct profile_entry *entry = get_ranked_entry(profile, i);

			put_instruction_csv(row_list_add(&list), profile, entry->location, entry);
		}
	}
	row_list_end(&list);
}
