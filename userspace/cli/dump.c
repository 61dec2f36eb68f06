// SPDX-License-Identifier: GPL-2.0-only
/* pmuskid dump */
#include <pmuskid/dump.h>

#include "cli.h"

static const char *input;
static enum pmuskid_format format;

static const struct cli_option options[] = {
	{ 'i', "input", OPTION_TEXT, &input, "FILE",
	  "the recording, pmuskid's or perf's; - for standard input (default: perf.data)" },
	CLI_CSV(&format),
	{ 0, "json", OPTION_JSON, &format, NULL,
	  "print JSON lines: one about the recording, then one for each sample" },
	{},
};

static int run_dump(char **operands)
{
	int err = get_input_operand(operands, &input);

	return err ?: pmuskid_dump(input, format, result_stream);
}

const struct command dump_command = {
	.name = "dump",
	.summary = "Print every sample of a recording",
	.usage = "[FILE]",
	.details = "Samples come in time order, with every field that was recorded.\n\n"
		   "Example: pmuskid dump --csv > samples.csv",
	.options = options,
	.operands = OPERANDS_ANY,
	.streams = true,
	.run = run_dump,
};
