// SPDX-License-Identifier: GPL-2.0-only
#include <pmuskid/status.h>

#include "cli.h"

static enum pmuskid_format format;
static bool follow;

static const struct cli_option options[] = {
	{ 'f', "follow", OPTION_FLAG, &follow, NULL, "then print each change, until Ctrl-C" },
	CLI_JSON(&format),
	{},
};

static int print_sessions(void)
{
	struct pmuskid_session_status *sessions;
	size_t nr;
	int err = pmuskid_status_list(&sessions, &nr);

	if (err)
		return err;
	pmuskid_status_print(sessions, nr, format, result_stream);
	free(sessions);
	return 0;
}

static int print_change(enum pmuskid_change change, const struct pmuskid_session_status *session,
			void *context)
{
	int err = 0;

	if (session)
		pmuskid_change_print(change, session, format, result_stream);
	else
		err = print_sessions();
	return err ?: fflush(stdout) ? pmuskid_set_errno_error("cannot write the results") : 0;
}

static int run_status(char **operands)
{
	return follow ? pmuskid_status_follow(print_change, NULL) : print_sessions();
}

const struct command status_command = {
	.name = "status",
	.summary = "Show who holds the counters",
	.details =
		"Other users' sessions show only their kind and state, unless you have CAP_PERFMON.",
	.options = options,
	.interruptible = true,
	.run = run_status,
};
