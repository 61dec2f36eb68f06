// SPDX-License-Identifier: GPL-2.0-only
#include "report.h"

static struct report_arguments arguments;
static const char *html_path, *fix_path;
static struct pmuskid_totals_options totals;
static bool is_folded;
static uint64_t top;

static const struct cli_option options[] = {
	CLI_RECORDING_OPTIONS(arguments),
	{ 's', "sort", OPTION_TEXT, &totals.sort, "KEYS",
	  "add up by sym, srcline, userline, dso, comm, pid or tid" },
	{ 0, "children", OPTION_FLAG, &totals.children, NULL,
	  "also add up what each row calls or inlines" },
	{ 0, "callers", OPTION_FLAG, &totals.callers, NULL, "also list the callers of each row" },
	{ 0, "folded", OPTION_FLAG, &is_folded, NULL, "print corrected stacks for a flame graph" },
	{ 0, "top", OPTION_NUMBER, &top, "N", "rows for each event (20; all in JSON and CSV)" },
	{ 0, "html", OPTION_OUTPUT, &html_path, "FILE", "also write a self-contained page" },
	{ 0, "fix", OPTION_OUTPUT, &fix_path, "OUT",
	  "also write a corrected copy for perf to read" },
	{},
};

int open_report(struct report_arguments *parsed, struct pmuskid_report **report)
{
	if (parsed->calibrations) {
		g_ptr_array_add(parsed->calibrations, NULL);
		parsed->options.calibrations = (const char **)parsed->calibrations->pdata;
	}
	return pmuskid_report_open(&parsed->options, report);
}

static bool requests_totals(void)
{
	return totals.sort || totals.children || totals.callers;
}

static int print_report(struct pmuskid_report *report)
{
	totals.top = top;
	/* A folded stack is a record, so it bypasses the line wrapping of result_stream. */
	if (is_folded)
		return pmuskid_report_print_folded(report, stdout);
	if (requests_totals())
		return pmuskid_report_print_totals(report, &totals, arguments.format,
						   result_stream);
	pmuskid_report_print(report, arguments.format, top, result_stream);
	return 0;
}

static int run_report(char **operands)
{
	struct pmuskid_report *report;
	int err;

	if (is_folded && (requests_totals() || top || arguments.format != PMUSKID_FORMAT_TEXT))
		return fail(
			-EINVAL,
			"--folded prints every stack in its own format, and takes no option that selects rows or a format");
	if (fix_path && !g_strcmp0(fix_path, html_path))
		return fail(-EINVAL, "--fix and --html need different files");
	err = get_input_operand(operands, &arguments.options.input);
	if (!err)
		err = open_report(&arguments, &report);
	if (err)
		return err;
	if (fix_path)
		err = pmuskid_report_fix(report, fix_path);
	if (html_path && !err)
		err = pmuskid_report_html(report, top, html_path);
	if (!err && g_strcmp0(html_path, "-") && g_strcmp0(fix_path, "-"))
		err = print_report(report);
	pmuskid_report_close(report);
	return err;
}

const struct command report_command = {
	.name = "report",
	.summary = "Find where the events of a perf.data file really happened",
	.usage = "[FILE]",
	.details =
		"Shows raw and corrected counts for each function and instruction, with the evidence for each correction. It needs neither the module nor root.\n\n"
		"  pmuskid record -- ./program\n"
		"  pmuskid report --sort srcline\n"
		"  pmuskid report --html report.html --fix fixed.data",
	.options = options,
	.operands = OPERANDS_ANY,
	.run = run_report,
};
