// SPDX-License-Identifier: LGPL-2.1-or-later
/* Trials as CSV, one line each. */
#include <pmuskid/measure.h>

#include "base/output_file.h"
#include "output/row.h"

void pmuskid_shot_print(const struct pmuskid_shot *trial, FILE *out)
{
	/* row_new() takes longer than a trial does, so each thread keeps its writer. */
	static GPrivate cached_row = G_PRIVATE_INIT((GDestroyNotify)row_free);
	static const struct pmuskid_shot no_trial;
	struct row *row = g_private_get(&cached_row);

	if (!row) {
		row = row_new(PMUSKID_FORMAT_CSV, out);
		g_private_set(&cached_row, row);
	}
	row->out = out;
	row->error = 0;
	row->naming = !trial;
	trial = trial ?: &no_trial;
	row_text(row, "label", pmuskid_label_name(trial->label));
	row_number(row, "period", true, trial->period);
	row_address(row, "landing", trial->landed, trial->landing);
	row_address(row, "record", trial->record, trial->record);
	row_add_integer(row, "skid", trial->skid);
	row_add_integer(row, "overshoot", trial->overshoot);
	row_add_integer(row, "record_gap", trial->record_gap);
	row_add_integer(row, "excess", trial->excess);
	row_add_integer(row, "after_stall", trial->after_stall);
	row_end(row);
	row_flush(row);
}

static void write_trial(const struct pmuskid_shot *trial, void *stream)
{
	pmuskid_shot_print(trial, stream);
}

int pmuskid_measure_to_file(const struct pmuskid_measure_options *options, const char *path,
			    const char *const *protected_paths,
			    struct pmuskid_measurement **measurement)
{
	const struct output_file_options file_options = { .path = path,
							  .protected_paths = protected_paths };
	struct pmuskid_measure_options measure_options = *options;
	g_autoptr(output_file) file = NULL;
	int err;

	if (options->each)
		return fail(-EINVAL, "%s() uses options->each itself, so it must be NULL",
			    __func__);
	err = output_file_open(&file_options, &file);
	if (err)
		return err;
	pmuskid_shot_print(NULL, file->stream);
	measure_options.each = write_trial;
	measure_options.context = file->stream;
	err = pmuskid_measure(&measure_options, measurement);
	if (err)
		return err;
	err = output_file_commit(file);
	if (err)
		g_clear_pointer(measurement, pmuskid_measurement_free);
	return err;
}
