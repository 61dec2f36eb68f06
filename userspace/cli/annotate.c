// SPDX-License-Identifier: GPL-2.0-only
#include "report.h"

static struct report_arguments arguments;
static uint64_t top;

static const struct cli_option options[] = {
	CLI_RECORDING_OPTIONS(arguments),
	{ 0, "top", OPTION_NUMBER, &top, "N",
	  "without a target, how many hot instructions to show (5)" },
	{},
};

static int run_annotate(char **operands)
{
	struct pmuskid_report *report;
	int err;

	if (operands[0] && operands[1])
		return fail(-EINVAL, "give one symbol or address; the recording goes after -i");
	err = open_report(&arguments, &report);
	if (err)
		return err;
	err = pmuskid_report_annotate(report, operands[0], arguments.format, top, result_stream);
	pmuskid_report_close(report);
	return err;
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show raw and corrected counts beside disassembly and source",
	.usage = "[SYMBOL | FILE:LINE | DSO:0xADDR]",
	.details = "Without a target it shows the code around the hottest instructions.\n\n"
		   "  pmuskid annotate -i perf.data gzip:0x4308",
	.options = options,
	.operands = OPERANDS_ANY,
	.run = run_annotate,
};
