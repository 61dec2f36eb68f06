// SPDX-License-Identifier: GPL-2.0-only
/* pmuskid time */
#include <pmuskid/region.h>

#include "cli.h"

static const char *event_name, *function;
static struct pmuskid_meter_options time_options;
static struct pmuskid_event event;
static bool show_regions;
static pid_t pid;
static uint64_t interval_ns, interval_count;
static enum pmuskid_format format;

static const struct cli_option options[] = {
	CLI_EVENT(&event_name, "a hardware event to count beside cycles and instructions"),
	{ 0, "clock-only", OPTION_FLAG, &time_options.clock_only, NULL,
	  "measure nanoseconds alone, and use no counters" },
	{ 'f', "function", OPTION_TEXT, &function, "FUNCTION",
	  "time each call of this function, not the whole command" },
	{ 0, "regions", OPTION_FLAG, &show_regions, NULL,
	  "run nothing, and show the named regions of kernel modules" },
	{ 'p', "pid", OPTION_PID, &pid, "PID",
	  "run nothing, and show the named regions of a process" },
	{ 'I', "interval", OPTION_DURATION, &interval_ns, "TIME",
	  "with --regions or --pid: show the calls of each interval" },
	{ 0, "interval-count", OPTION_NUMBER, &interval_count, "N", "exit after N intervals" },
	CLI_JSON(&format),
	{},
};

/* This and time_function() return a library error, or else the command's exit status. */
static int time_whole_command(char **command)
{
	struct pmuskid_command_time result;
	int err = pmuskid_time_command(&time_options, command, format == PMUSKID_FORMAT_JSON,
				       &result);

	if (!err)
		pmuskid_command_time_print(&result, format, result_stream);
	return err ?: result.status;
}

static int time_function(char **command)
{
	struct pmuskid_function_time result;
	int err = pmuskid_time_function(&time_options, function, command,
					format == PMUSKID_FORMAT_JSON, &result);

	if (!err)
		pmuskid_function_time_print(&result, format, result_stream);
	return err ?: result.status;
}

static int run_time(char **operands)
{
	int ret;

	if (interval_count && !interval_ns)
		return fail(-EINVAL, "--interval-count requires --interval");
	if (interval_ns && !show_regions && !pid)
		return fail(-EINVAL, "--interval requires --regions or --pid");
	if (show_regions || pid) {
		if (*operands || event_name || function || time_options.clock_only)
			return fail(
				-EINVAL,
				"--regions and --pid only read; they take no command, event or function");
		if (interval_ns)
			return pmuskid_regions_monitor(pid ?: PMUSKID_KERNEL, interval_ns,
						       interval_count, format, result_stream);
		return pmuskid_regions_print(pid ?: PMUSKID_KERNEL, format, result_stream);
	}
	if (event_name) {
		ret = pmuskid_event_parse(event_name, &event);
		if (ret)
			return ret;
		time_options.event = &event;
	}
	ret = function ? time_function(operands) : time_whole_command(operands);
	return ret > 0 ? fail(-ECHILD, "%s exited with status %d", *operands, ret) : ret;
}

const struct command time_command = {
	.name = "time",
	.summary = "Time a command, a function or named regions, net of interrupts",
	.usage = "-- COMMAND [ARG]...",
	.details =
		"Interrupts' handlers, their calibrated entry and exit, and time switched out are subtracted. System calls and page faults are included. Threads and children are summed.\n\n"
		"Example: pmuskid time -e branch-misses -- gzip -k big.log\n"
		"Example: pmuskid time -f handle_request -- ./server",
	.options = options,
	.operands = OPERANDS_COMMAND,
	.interruptible = true,
	.run = run_time,
};
