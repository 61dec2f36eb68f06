// SPDX-License-Identifier: GPL-2.0-only
#include <pmuskid/margin.h>

#include "cli.h"

static struct pmuskid_margin_options margin;
static struct pmuskid_event event;
static enum pmuskid_format format;
static const char *event_name;
static GPtrArray *extra_margins;

static const struct cli_option options[] = {
	CLI_EVENT(&event_name,
		  "what to count (default: " PMUSKID_MARGIN_EVENT ", or cpu-clock without a PMU)"),
	{ 'n', "samples", OPTION_NUMBER, &margin.samples, "N",
	  "how many stops (default: 10000, or what --miss-rate takes; all of a command's)" },
	{ 'c', "count", OPTION_NUMBER, &margin.period, "N",
	  "run for N to 2N events between stops (default: 1024; 65536 for a command)" },
	{ 0, "miss-rate", OPTION_FRACTION, &margin.miss_rate, "RATE",
	  "recommend the smallest margin that misses no more often, as in 1e-6 or 0.1%" },
	{ 0, "confidence", OPTION_FRACTION, &margin.confidence, "LEVEL",
	  "of the bounds (default: 95%)" },
	{ 0, "try", OPTION_LIST, &extra_margins, "N", "evaluate this margin too; may be repeated" },
	{ 0, "condition", OPTION_TEXT, &margin.condition, "NAME",
	  "idle or load (default: both, interleaved)" },
	{ 'C', "cpu", OPTION_TEXT, &margin.cpus, "LIST",
	  "run on the first of these CPUs of each core type" },
	{ 0, "reach", OPTION_NUMBER, &margin.reach, "N",
	  "events to wait for each stop (default: 4194304)" },
	CLI_JSON(&format),
	CLI_CSV(&format),
	{},
};

static int run_margin(char **operands)
{
	g_autofree uint64_t *margins = extra_margins ? g_new(uint64_t, extra_margins->len) : NULL;
	struct pmuskid_margin *result;
	int err = 0;

	for (size_t i = 0; !err && extra_margins && i < extra_margins->len; i++)
		err = pmuskid_parse_number("--try", extra_margins->pdata[i], 0,
					   &margins[margin.nr_margins++]);
	margin.margins = margins;
	margin.event = &event;
	margin.command = *operands ? operands : NULL;
	if (!err)
		err = pmuskid_event_choose(event_name, PMUSKID_MARGIN_EVENT, &event);
	if (!err)
		err = pmuskid_margin_measure(&margin, &result);
	if (err)
		return err;
	pmuskid_margin_print(result, format, result_stream);
	pmuskid_margin_free(result);
	return 0;
}

const struct command margin_command = {
	.name = "margin",
	.summary = "Find how early a replay tool must arm its counter",
	.usage = "[-- COMMAND [ARG]...]",
	.details =
		"It stops a task as rr and hermit do, through perf and ptrace, and so needs no module.\n"
		"Ctrl-C keeps what was measured.\n\n"
		"Examples: pmuskid margin --miss-rate 1e-5\n"
		"          pmuskid margin -- gzip -k big.tar",
	.options = options,
	.operands = OPERANDS_COMMAND,
	.interruptible = true,
	.run = run_margin,
};
