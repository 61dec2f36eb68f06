// SPDX-License-Identifier: GPL-2.0-only
#include <pmuskid/experiment.h>

#include "cli.h"

static struct pmuskid_experiment_options experiment;
static enum pmuskid_format format;

static const struct cli_option options[] = {
	CLI_EVENT(&experiment.event, "in place of the experiment's own event"),
	CLI_BACKEND(&experiment.backend),
	{ 'n', "samples", OPTION_NUMBER, &experiment.samples, "N",
	  "how many for each arm (default: 1000)" },
	{ 'C', "cpu", OPTION_TEXT, &experiment.cpus, "LIST",
	  "run on the first of these CPUs of each core type" },
	CLI_JSON(&format),
	{},
};

static int run_experiment(char **operands)
{
	struct pmuskid_experiment *result;
	int err;

	if (operands[0] && operands[1])
		return fail(-EINVAL, "name one experiment at a time");
	if (!operands[0] || !strcmp(operands[0], "list")) {
		pmuskid_experiment_list(format, result_stream);
		return 0;
	}
	experiment.name = operands[0];
	err = pmuskid_experiment_run(&experiment, &result);
	if (err)
		return err;
	pmuskid_experiment_print(result, format, result_stream);
	pmuskid_experiment_free(result);
	return 0;
}

const struct command experiment_command = {
	.name = "experiment",
	.summary = "Find out why the skid is what it is",
	.usage = "[NAME]",
	.details =
		"Without a name, it lists them: div, far-branch, sti, int3, ilp, precise and aliasing.\n"
		"Ctrl-C keeps what was measured.\n\n"
		"Example: pmuskid experiment div",
	.options = options,
	.operands = OPERANDS_ANY,
	.interruptible = true,
	.run = run_experiment,
};
