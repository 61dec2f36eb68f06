// SPDX-License-Identifier: GPL-2.0-only
/* pmuskid trace */
#include <pmuskid/trace.h>

#include "cli.h"

static struct pmuskid_trace_options request;
static struct pmuskid_trace_report report;
static GPtrArray *names;
static bool no_inherit;

static const struct cli_option options[] = {
	{ 'e', "event", OPTION_LIST, &names, "EVENT",
	  "count this in each block too; up to four times, or none (default: cycles, if there is a PMU)" },
	{ 'f', "function", OPTION_TEXT, &request.function, "NAME",
	  "trace only this function's calls, with all that they call" },
	{ 'o', "callgrind", OPTION_OUTPUT, &report.callgrind, "FILE",
	  "save the profile for KCachegrind" },
	{ 0, "log", OPTION_OUTPUT, &report.log, "FILE",
	  "save every branch, system call and interrupt as CSV" },
	{ 'p', "pid", OPTION_PID, &request.pid, "PID",
	  "attach to this process until it ends or Ctrl-C, instead of running a command" },
	{ 0, "no-inherit", OPTION_FLAG, &no_inherit, NULL,
	  "trace only the initial thread, not other threads and children" },
	{ 0, "top", OPTION_NUMBER, &report.top, "N",
	  "rows of each table (default: 15; all in JSON and CSV)" },
	{ 0, "singly", OPTION_FLAG, &request.singly, NULL,
	  "step by instructions, never by branches" },
	{ 0, "aslr", OPTION_FLAG, &request.aslr, NULL, "leave the command's addresses random" },
	{ 0, "backend", OPTION_BACKEND, &request.backend, "NAME", "auto (default), perf or user" },
	CLI_JSON(&report.format),
	CLI_CSV(&report.format),
	{},
};

static int run_trace(char **operands)
{
	g_autofree struct pmuskid_event *events =
		g_new(struct pmuskid_event, names ? names->len : 1);
	int err = 0;

	if (!*operands == !request.pid)
		return fail(-EINVAL, "name a command to run after --, or a process with -p");
	if (!names)
		request.nr_events = !pmuskid_event_parse("cycles", events);
	for (unsigned int i = 0; names && i < names->len && !err; i++) {
		if (strcmp(names->pdata[i], "none") != 0)
			err = pmuskid_event_parse(names->pdata[i], &events[request.nr_events++]);
	}
	request.events = events;
	request.argv = operands;
	request.no_inherit = no_inherit;
	return err ? err : pmuskid_trace_command(&request, &report, result_stream);
}

const struct command trace_command = {
	.name = "trace",
	.summary = "Count and time every block of a command, branch by branch",
	.usage = "{-p PID | -- COMMAND [ARG]...}",
	.details =
		"Steps every thread and child from one taken branch to the next, in user mode. Counts are exact; the measured cost of a step is taken out of ticks and events.\n\n"
		"Example: pmuskid trace -f parse -o callgrind.out -- ./compiler input",
	.options = options,
	.operands = OPERANDS_COMMAND,
	.interruptible = true,
	.run = run_trace,
};
