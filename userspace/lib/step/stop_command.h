/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Running a command, or a thread that exists already, to one or more exact stops. */
#ifndef PMUSKID_STEP_STOP_COMMAND_H
#define PMUSKID_STEP_STOP_COMMAND_H

#include "address_map.h"
#include "stop_backend.h"

struct stop_point {
	struct pmuskid_stop stop;
	struct code_location location; /* of stop.ip; its dso is NULL if the thread has exited */
};

struct stop_outcome {
	struct stop_setup setup;
	GArray *points;			 /* a struct stop_point for each target */
	enum pmuskid_stop_status status; /* the first one that is not exact, if there is one */
	unsigned int attempt_count;
	pid_t tid;
	bool is_halted;	 /* @tid is in a ptrace stop */
	pid_t child_pid; /* the command, until it is reaped; otherwise 0 */
	GHashTable *dsos;
};

/* Leaves the thread halted. On success, pass @outcome to finish_stop_command(). */
[[nodiscard]] int run_stop_command(const struct pmuskid_stop_command *command,
				   struct stop_outcome *outcome);

/* Kills, resumes or detaches from the thread, as @command asks, and frees @outcome's members. */
[[nodiscard]] int finish_stop_command(const struct pmuskid_stop_command *command,
				      struct stop_outcome *outcome);

#endif
