// SPDX-License-Identifier: LGPL-2.1-or-later
/* Timing a command and its descendants. */
#include <signal.h>

#include "base/cancel.h"
#include "base/fd.h"
#include "base/log.h"
#include "context.h"
#include "process/process.h"
#include "session.h"

/* This is also the time that a command has to handle a Ctrl-C before it is sent SIGTERM. */
#define POLL_TIMEOUT_MS 500

/*
 * Sets *@fd to a session that tracks @pid. Its overheads, which are valid in *@calibrated_units,
 * come from a temporary context of the calling thread.
 */
static int open_command_session(const struct pmuskid_meter_options *options, pid_t pid, int *fd,
				struct pmuskid_tolls *overheads, uint32_t *calibrated_units)
{
	struct pmuskid_meter *context;
	int err = pmuskid_meter_open(options, &context);

	if (err)
		return err;
	*overheads = context->overheads;
	*calibrated_units = context->valid_units;
	*fd = time_session_open(options, PMUSKID_FOLLOW_COMMAND, pid);
	pmuskid_meter_close(context);
	return *fd < 0 ? *fd : time_session_set_overheads(*fd, overheads);
}

static void wait_for_exit(const struct process *process)
{
	bool sent_sigterm = false;

	for (;;) {
		bool was_cancelled = is_cancelled();

		if (process_poll_exit(process, POLL_TIMEOUT_MS))
			return;
		if (was_cancelled && !sent_sigterm)
			sent_sigterm = !kill(process->pid, SIGTERM);
	}
}

int pmuskid_time_command(const struct pmuskid_meter_options *options, char *const *argv,
			 bool stdout_to_stderr, struct pmuskid_command_time *time)
{
	CANCEL_SCOPE;
	AUTO_CLOSE int fd = -1;
	const struct spawn_options spawn = { .argv = argv, .redirects_stdout = stdout_to_stderr };
	static const struct pmuskid_meter_options defaults;
	uint32_t calibrated_units = 0;
	struct process process;
	int64_t start_us;
	int err;

	options = options ?: &defaults;
	*time = (struct pmuskid_command_time){};
	if (options->event)
		time->event = *options->event;
	err = process_spawn(&process, &spawn);
	if (err)
		return err;
	err = open_command_session(options, process.pid, &fd, &time->tolls, &calibrated_units);
	start_us = g_get_monotonic_time();
	if (!err)
		err = process_start(&process);
	if (!err)
		wait_for_exit(&process);
	time->elapsed_ns = (g_get_monotonic_time() - start_us) * 1000;
	time->status = process_wait(&process);
	if (!err && time->status < 0)
		err = time->status;

	if (!err)
		err = time_session_read_totals(fd, &time->totals);
	if (!err && calibrated_units & ~time->totals.known)
		log_info(
			"some counts are unknown, because other pinned events took their counters");
	time->totals.known &= calibrated_units;
	if (time->totals.missed)
		log_info("%u threads are excluded, after a set-uid exec or for lack of memory",
			 time->totals.missed);
	return err;
}
