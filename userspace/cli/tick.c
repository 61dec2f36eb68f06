// SPDX-License-Identifier: GPL-2.0-only
/* pmuskid tick */
#include <pmuskid/tick.h>

#include "cli.h"

#define DEFAULT_PERIOD_NS 100000
#define DEFAULT_DURATION_NS 1000000000

static const char *event_name;
static struct pmuskid_tick_options tick;
static uint64_t duration_ns, limit_ns;
static enum pmuskid_format format;

static const struct cli_option options[] = {
	CLI_EVENT(&event_name, "cycles (default), ref-cycles or bus-cycles"),
	{ 0, "period", OPTION_DURATION, &tick.period_ns, "TIME",
	  "between ticks, from 2us (default: 100us)" },
	{ 'd', "duration", OPTION_DURATION, &duration_ns, "TIME",
	  "how long to run (default: 1s or 100 periods; the watchdog runs until Ctrl-C)" },
	{ 'C', "cpu", OPTION_TEXT, &tick.cpu, "CPU",
	  "where to tick (default: the current CPU); for the watchdog a list (default: all)" },
	{ 0, "discipline", OPTION_FLAG, &tick.discipline, NULL,
	  "adjust each period to the kernel's clock" },
	{ 0, "halt", OPTION_FLAG, &tick.may_halt, NULL,
	  "let the CPU halt, which stops its counters; else it is kept busy" },
	{ 0, "watchdog", OPTION_DURATION, &limit_ns, "LIMIT",
	  "report each interval with interrupts off for longer than LIMIT, from 100us" },
	CLI_JSON(&format),
	{},
};

static int run_watchdog(char **command)
{
	const struct pmuskid_watchdog_options watchdog = { .limit_ns = limit_ns,
							   .event = tick.event,
							   .cpus = tick.cpu };

	if (tick.period_ns || tick.discipline || tick.may_halt)
		return fail(-EINVAL,
			    "--period, --discipline and --halt cannot be used with --watchdog");
	return pmuskid_watchdog_run(&watchdog, duration_ns, *command ? command : NULL, format,
				    result_stream);
}

static int run_tick(char **operands)
{
	static struct pmuskid_event event;
	struct pmuskid_tick_result result;
	int err;

	if (event_name) {
		err = pmuskid_event_parse(event_name, &event);
		if (err)
			return err;
		tick.event = &event;
	}
	if (limit_ns)
		return run_watchdog(operands);
	if (*operands)
		return fail(-EINVAL, "only --watchdog takes a command");
	tick.period_ns = tick.period_ns ?: DEFAULT_PERIOD_NS;
	err = pmuskid_tick_measure(
		&tick, duration_ns ?: MAX(DEFAULT_DURATION_NS, 100 * tick.period_ns), &result);
	if (err)
		return err;
	pmuskid_tick_print(&result, format, result_stream);
	pmuskid_tick_result_clear(&result);
	return 0;
}

const struct command tick_command = {
	.name = "tick",
	.summary = "Use a counter as a timer, or as a watchdog for masked interrupts",
	.usage = "[-- COMMAND [ARG]...]",
	.details =
		"Shows the jitter and drift of the counter's ticks beside an hrtimer's. With a command, the watchdog runs until it exits.\n\n"
		"Example: pmuskid tick --period 20us --discipline\n"
		"Example: pmuskid tick --watchdog 1ms",
	.options = options,
	.operands = OPERANDS_COMMAND,
	.interruptible = true,
	.run = run_tick,
};
