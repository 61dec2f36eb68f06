// SPDX-License-Identifier: GPL-2.0-only
#include "report.h"

static struct report_arguments arguments;
static const char *sort;
static uint64_t top;

static const struct cli_option options[] = {
	CLI_PROFILE_OPTIONS(0, arguments),
	CLI_JSON(&arguments.format),
	CLI_CSV(&arguments.format),
	{ 's', "sort", OPTION_TEXT, &sort, "KEY",
	  "sym, srcline or userline (sym; as text also userline)" },
	{ 0, "top", OPTION_NUMBER, &top, "N", "rows for each event (10; all in JSON and CSV)" },
	{},
};

static int run_diff(char **operands)
{
	struct pmuskid_totals_options totals = { .sort = sort, .top = top };
	struct pmuskid_report *reports[2] = {};
	int err = 0;

	if (g_strv_length(operands) != G_N_ELEMENTS(reports))
		return fail(-EINVAL, "give two recordings: the old one, then the new one");
	for (size_t i = 0; i < G_N_ELEMENTS(reports) && !err; i++) {
		arguments.options.input = operands[i];
		err = open_report(&arguments, &reports[i]);
	}
	if (!err)
		err = pmuskid_report_print_diff(reports[0], reports[1], &totals, arguments.format,
						result_stream);
	pmuskid_report_close(reports[0]);
	pmuskid_report_close(reports[1]);
	return err;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Show what changed between two recordings",
	.usage = "OLD NEW",
	.details =
		"Compares corrected events by function and by source line, across a rebuild, and says which changes exceed sampling error.\n\n"
		"  pmuskid diff before.data after.data",
	.options = options,
	.operands = OPERANDS_ANY,
	.run = run_diff,
};
