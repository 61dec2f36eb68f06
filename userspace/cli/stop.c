// SPDX-License-Identifier: GPL-2.0-only
/* pmuskid stop */
#include <pmuskid/stop.h>

#include "cli.h"

/* The one event that x86 CPUs count the same in every run. arm64 does not have it. */
#ifdef __x86_64__
#define DEFAULT_EVENT "cond-branches"
#else
#define DEFAULT_EVENT "instructions"
#endif

static struct pmuskid_stop_command request;
static const char *event_name = DEFAULT_EVENT, *margin, *targets, *then;

static const struct cli_option options[] = {
	CLI_EVENT(&event_name,
		  "instructions, branches or cond-branches (default: " DEFAULT_EVENT ")"),
	{ 0, "at", OPTION_TEXT, &targets, "N[,N]...",
	  "halt just after the Nth event since exec; with a list, at each" },
	{ 0, "thread", OPTION_INDEX, &request.thread_index, "N",
	  "count the Nth thread or child that the command creates (default: 0, itself)" },
	{ 'p', "pid", OPTION_PID, &request.pid, "TID",
	  "attach to this thread and count from now, instead of running a command" },
	{ 0, "then", OPTION_TEXT, &then, "ACTION",
	  "kill (default), resume (default with -p), or stay stopped for gdb -p" },
	{ 0, "margin", OPTION_TEXT, &margin, "N",
	  "interrupt N events early (default: from a quick measurement)" },
	{ 0, "margin-from", OPTION_TEXT, &request.options.margin_file, "FILE",
	  "take it from a saved 'margin --json' or 'measure --json'" },
	{ 0, "retry", OPTION_FLAG, &request.retry, NULL,
	  "after an overshoot, run the command again with a larger margin" },
	{ 0, "inexact", OPTION_FLAG, &request.options.inexact, NULL,
	  "accept an event that is not deterministic on this CPU" },
	{ 0, "singly", OPTION_FLAG, &request.options.singly, NULL,
	  "step by instructions, never by branches" },
	{ 0, "aslr", OPTION_FLAG, &request.aslr, NULL, "leave the command's addresses random" },
	{ 0, "backend", OPTION_BACKEND, &request.options.backend, "NAME",
	  "auto (default), perf or user" },
	CLI_JSON(&request.format),
	{},
};

static int parse_action(void)
{
	static const char *const names[] = { "kill", "resume", "stay", NULL };

	then = then ?: request.pid ? "resume" : "kill";
	for (request.then = 0; names[request.then]; request.then++) {
		if (!strcmp(then, names[request.then]))
			return 0;
	}
	return pmuskid_fail_unknown("action", then, names);
}

static int parse_targets(GArray *numbers)
{
	g_auto(GStrv) words = g_strsplit(targets ?: "", ",", 0);

	if (!*words)
		return fail(-EINVAL, "say at which event to stop, with --at N");
	for (char **word = words; *word; word++) {
		uint64_t number;
		int err = pmuskid_parse_number("--at", *word, 1, &number);

		if (err)
			return err;
		g_array_append_val(numbers, number);
	}
	request.target = g_array_index(numbers, uint64_t, 0);
	request.later_targets = &g_array_index(numbers, uint64_t, 1);
	request.nr_later_targets = numbers->len - 1;
	return 0;
}

static int run_stop(char **operands)
{
	g_autoptr(GArray) target_numbers = g_array_new(false, false, sizeof(uint64_t));
	static struct pmuskid_event event;
	int ret = parse_action();

	if (!ret && margin)
		ret = pmuskid_parse_number("--margin", margin, 0, &request.options.margin);
	if (!ret)
		ret = parse_targets(target_numbers);
	if (!ret && !*operands == !request.pid)
		ret = fail(-EINVAL, "name a command to run after --, or a thread with -p");
	if (!ret)
		ret = pmuskid_event_parse(event_name, &event);
	if (ret)
		return ret;
	request.options.event = &event;
	request.options.margin_given = margin;
	request.argv = operands;
	ret = pmuskid_stop_command(&request, result_stream);
	if (ret == -EOPNOTSUPP && strstr(pmuskid_error(), "inexact stop"))
		return fail(ret, "%s (--inexact)", pmuskid_error());
	if (ret == PMUSKID_STOP_OVERSHOT && !request.retry)
		fputs("pmuskid: the interrupt came too late; use --retry, or a larger --margin\n",
		      stderr);
	return ret < 0 ? ret : ret != PMUSKID_STOP_EXACT;
}

const struct command stop_command = {
	.name = "stop",
	.summary = "Halt a command just after its Nth event",
	.usage = "--at N {-p TID | -- COMMAND [ARG]...}",
	.details =
		"Counts one thread's user-mode events, interrupts early, and steps the rest of the way. Exits with 0 only if the stop is exact.\n\n"
		"Example: pmuskid stop -e cond-branches --at 1000000 --then stay -- ./server",
	.options = options,
	.operands = OPERANDS_COMMAND,
	.interruptible = true,
	.run = run_stop,
};
