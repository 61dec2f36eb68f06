// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmuskid_trace_command(): the output files, the log of records and the warnings. */
#include "base/cancel.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/text.h"
#include "callgrind.h"
#include "output/row.h"
#include "print.h"

struct record_log {
	const struct pmuskid_trace_options *options;
	struct output_file *file;
	struct row *row;
};

static int log_record(struct traced_thread *thread, const struct pmuskid_stretch *record,
		      void *context)
{
	static const char *const transfer_names[] = { "", "branch", "syscall", "interrupt",
						      "diverted" };
	const struct record_log *log = context;
	struct row *row = log->row;

	row_text(row, "transfer",
		 transfer_names[record->header.type % G_N_ELEMENTS(transfer_names)]);
	row_address(row, "start", true, record->start);
	row_address(row, "source", true, record->end - record->length);
	row_address(row, "target", true, record->to);
	row_number(row, "tsc", record->tsc, record->tsc);
	row_number(row, "ticks", record->tsc, record->ticks);
	row_number(row, "steps", true, record->steps);
	for (unsigned int i = 0; i < log->options->nr_events; i++) {
		g_autoptr(GString) key = row->naming ? g_string_new(NULL) : NULL;

		if (key)
			text_append_csv(key, log->options->events[i].name);
		row_number(row, key ? key->str : "", true, record->counts[i]);
	}
	row_number(row, "tid", true, thread->tid);
	row_end(row);
	return ferror(row->out) ? fail_errno("cannot write %s", log->file->path) : 0;
}

/*
 * Does nothing if @path is NULL. Protects the command's arguments and @other_output. The file is
 * private if it describes a process that continues to run, whose addresses are not public.
 */
static int open_output(const char *path, const char *other_output,
		       const struct pmuskid_trace_options *trace, struct output_file **file)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) protected_paths = NULL;
	struct output_file_options options = { .path = path, .is_private = trace->pid };

	if (!path)
		return 0;
	if (trace->argv)
		g_strv_builder_addv(builder, (const char **)trace->argv);
	if (other_output)
		g_strv_builder_add(builder, other_output);
	protected_paths = g_strv_builder_end(builder);
	options.protected_paths = (const char *const *)protected_paths;
	return output_file_open(&options, file);
}

static bool is_stdout(const struct output_file *file)
{
	return file && file->stream == stdout;
}

static int run_with_log(const struct pmuskid_trace_options *options, bool redirects_stdout,
			struct output_file *file, struct trace_result *result)
{
	struct record_log log = { options, file, row_new(PMUSKID_FORMAT_CSV, file->stream) };
	const struct record_consumer consumer = { log_record, NULL, &log };
	int err;

	log.row->naming = true;
	log_record(&(struct traced_thread){}, &(struct pmuskid_stretch){}, &log);
	log.row->naming = false;
	err = run_trace_command(options, redirects_stdout, &consumer, result);
	if (!err)
		row_flush(log.row);
	row_free(log.row);
	return err ? err : output_file_commit(file);
}

static void log_warnings(const struct trace_result *result,
			 const struct pmuskid_trace_options *options)
{
	const struct trace_totals *totals = &result->profile.totals;
	const struct tracer_summary *summary = &result->summary;

	if (summary->exit_status > 0)
		log_info("%s ended with status %" PRId64,
			 options->pid ? "the process" : options->argv[0], summary->exit_status);
	if (options->function && !summary->call_count)
		log_info("%s was never called%s", options->function,
			 options->no_inherit ? " by the traced thread" : "");
	if (summary->detached_count)
		log_info(
			"%" PRIu64
			" child processes were not traced to their end: they outlived the trace, or run 32-bit code",
			summary->detached_count);
	if (summary->stack_switch_count)
		log_info("%s switched to a coroutine %" PRIu64
			 " times; the trace includes what ran there until the call returned",
			 options->function, summary->stack_switch_count);
	if (summary->disturbance)
		log_info("the counts are not exact: %s", summary->disturbance);
	if (may_have_stale_code(result))
		log_info(
			"%" PRIu64
			" blocks ran in code that is writable or in no file; if that was rewritten meanwhile, their instruction counts may be off, which the user back end avoids",
			totals->generated);
	if (totals->unexplained || totals->undecoded)
		log_info("the counts are not exact: %" PRIu64
			 " steps could not be followed with certainty, and %" PRIu64
			 " blocks could not be decoded",
			 totals->unexplained, totals->undecoded);
}

int pmuskid_trace_command(const struct pmuskid_trace_options *options,
			  const struct pmuskid_trace_report *report, FILE *out)
{
	CANCEL_SCOPE;
	g_autoptr(output_file) log_file = NULL, callgrind_file = NULL;
	g_auto(trace_result) result = {};
	bool prints_report, redirects_stdout;
	int err = validate_trace_options(options);

	if (!err)
		err = open_output(report->log, report->callgrind, options, &log_file);
	if (!err)
		err = open_output(report->callgrind, report->log, options, &callgrind_file);
	if (err)
		return err;
	if (is_stdout(log_file) && is_stdout(callgrind_file))
		return fail(-EINVAL,
			    "the log and the callgrind file cannot both go to standard output");
	prints_report = !is_stdout(log_file) && !is_stdout(callgrind_file);
	redirects_stdout = !prints_report || report->format != PMUSKID_FORMAT_TEXT;

	err = log_file ? run_with_log(options, redirects_stdout, log_file, &result) :
			 run_trace_command(options, redirects_stdout, NULL, &result);
	if (!err && callgrind_file) {
		write_callgrind(&result, options, callgrind_file->stream);
		err = output_file_commit(callgrind_file);
	}
	if (err)
		return err;
	if (prints_report)
		print_trace(&result, options, report, out);
	log_warnings(&result, options);
	return 0;
}
