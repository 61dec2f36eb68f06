// SPDX-License-Identifier: GPL-2.0-only
#include <pmuskid/info.h>

#include "cli.h"

static enum pmuskid_format format;
static const char *event;
static bool events, all;

static int run_info(char **)
{
	if (event && (events || all))
		return fail(-EINVAL, "-e shows one event and --events lists them; give just one");
	if (event)
		return pmuskid_info_event(event, format, result_stream);
	if (events || all)
		return pmuskid_info_events(all, format, result_stream);
	return pmuskid_info(format, result_stream);
}

const struct command info_command = {
	.name = "info",
	.summary = "Show what this machine can do, and what is in the way",
	.usage = "",
	.details = "Tests the counters with a known loop, and gives each obstacle with its remedy.",
	.options =
		(const struct cli_option[]){
			{ 0, "events", OPTION_FLAG, &events, NULL,
			  "list the events that this CPU has" },
			{ 0, "all", OPTION_FLAG, &all, NULL, "list the vendor's event names too" },
			CLI_EVENT(&event, "show how one event is encoded"),
			CLI_JSON(&format),
			{},
		},
	.run = run_info,
};
