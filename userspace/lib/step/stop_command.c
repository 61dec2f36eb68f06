// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/cancel.h"
#include "base/log.h"
#include "process/descendant.h"
#include "process/task_status.h"
#include "stop_command.h"
#include "stop_setup.h"
#include "stopper.h"

constexpr unsigned int MAX_ATTEMPTS = 6;

static uint64_t get_target(const struct pmuskid_stop_command *command, size_t index)
{
	return index ? command->later_targets[index - 1] : command->target;
}

static int validate_command(const struct pmuskid_stop_command *command)
{
	bool has_argv = command->argv && command->argv[0];

	if (has_argv == (command->pid > 0))
		return fail(-EINVAL, "give either a command to run or a thread to attach to");
	if (command->pid &&
	    (command->then == PMUSKID_THEN_KILL || command->retry || command->thread_index))
		return fail(
			-EINVAL,
			"a thread that is attached to is selected by its id, and is never killed or run again");
	for (size_t i = 0; i <= command->nr_later_targets; i++) {
		if (get_target(command, i) <= (i ? get_target(command, i - 1) : 0) ||
		    get_target(command, i) > INT64_MAX)
			return fail(
				-EINVAL,
				"the events to stop at must be in increasing order, from 1 to 2^63 - 1");
	}
	return 0;
}

/*
 * Attaches to @tid and stops it, after it has taken any signal that comes first. The first stop never
 * counts: in a process that job control has stopped, PTRACE_INTERRUPT is still pending after it.
 */
static int attach_and_stop(pid_t tid)
{
	struct tracee_stop stop;
	int err = tracee_attach(tid, TRACEE_OPTIONS);

	for (bool is_first = true; !err; is_first = false) {
		err = tracee_wait(tid, WAIT_GROUP_STOPS, &stop);
		if (!err && stop.has_exited)
			return fail(-ESRCH, "thread %d has exited", tid);
		if (err || (!is_first && !stop.info.si_signo))
			break;
		tracee_request_stop(tid);
		err = tracee_continue(tid, PTRACE_CONT, stop.info.si_signo);
	}
	return err;
}

/* Returns the id of the thread to count, which is then a stopped tracee, or a negative errno. */
static pid_t start_thread(const struct pmuskid_stop_command *command, struct stop_outcome *outcome)
{
	pid_t ret;

	if (command->pid) {
		ret = attach_and_stop(command->pid);
		return ret ? ret : command->pid;
	}
	ret = tracee_spawn((struct spawn_options){
		.argv = command->argv,
		/* A stopped process gets SIGHUP when its group is orphaned, but not in a new session. */
		.starts_session = command->then == PMUSKID_THEN_STAY,
		.redirects_stdout = command->format == PMUSKID_FORMAT_JSON,
		.disables_aslr = !command->aslr,
	});
	if (ret < 0)
		return ret;
	outcome->child_pid = ret;
	return command->thread_index ? run_until_descendant(ret, command->thread_index) : ret;
}

/* Advances to @target from @point, which is the previous stop or zero, and updates @point. */
static int run_to_target(struct pmuskid_stopper *stopper, uint64_t target,
			 struct stop_outcome *outcome, struct stop_point *point)
{
	g_autoptr(address_map) map = NULL;
	int err;

	if (!outcome->is_halted || point->stop.count >= target) {
		point->stop.status = outcome->is_halted || point->stop.count > target ?
					     PMUSKID_STOP_OVERSHOT :
					     PMUSKID_STOP_EXITED;
		point->stop.target = target;
		point->stop.steps = 0;
		return 0;
	}
	err = pmuskid_stopper_run(stopper, target, 0, &point->stop);
	if (err)
		return err;
	outcome->is_halted = WIFSTOPPED(point->stop.wait_status);
	map = address_map_new(outcome->tid, outcome->dsos);
	point->location = outcome->is_halted ? address_map_resolve(map, point->stop.ip) :
					       (struct code_location){};
	if (!outcome->is_halted && outcome->tid == outcome->child_pid)
		outcome->child_pid = 0;
	return 0;
}

static int run_attempt(const struct pmuskid_stop_command *command, struct stop_outcome *outcome)
{
	g_autoptr(pmuskid_stopper) stopper = NULL;
	struct stop_point point = {};
	int err;

	outcome->attempt_count++;
	outcome->status = PMUSKID_STOP_EXACT;
	g_array_set_size(outcome->points, 0);
	outcome->tid = start_thread(command, outcome);
	if (outcome->tid < 0)
		return outcome->tid;
	outcome->is_halted = true;
	err = stopper_new(&outcome->setup, outcome->tid, &stopper);
	for (size_t i = 0; !err && i <= command->nr_later_targets; i++) {
		err = run_to_target(stopper, get_target(command, i), outcome, &point);
		g_array_append_val(outcome->points, point);
		if (outcome->status == PMUSKID_STOP_EXACT)
			outcome->status = point.stop.status;
	}
	if (!err)
		outcome->setup.is_deterministic = stopper->setup.is_deterministic;
	else if (command->pid && stopper)
		stopper_detach(stopper);
	else if (command->pid)
		tracee_detach(outcome->tid, 0);
	return err;
}

static void kill_command(struct stop_outcome *outcome)
{
	if (!outcome->child_pid && outcome->tid <= 0)
		return;
	if (outcome->is_halted && outcome->tid != outcome->child_pid)
		tracee_kill(outcome->tid);
	tracee_kill(outcome->child_pid);
	outcome->is_halted = false;
	outcome->child_pid = 0;
}

/* A lost interrupt looks like a very long lag, so the excess that is believed is limited. */
static void increase_margin(struct stop_outcome *outcome)
{
	uint64_t margin = outcome->setup.margin, excess = 0;

	for (unsigned int i = 0; i < outcome->points->len; i++) {
		const struct pmuskid_stop *stop =
			&g_array_index(outcome->points, struct stop_point, i).stop;

		if (stop->status == PMUSKID_STOP_OVERSHOT)
			excess = MAX(excess, stop->count - stop->target);
	}
	outcome->setup.margin = get_stop_margin(margin + MIN(excess, 8 * margin + 10000));
	log_info("overshot by %" PRIu64 " with a margin of %" PRIu64
		 "; running again with %" PRIu64,
		 excess, margin, outcome->setup.margin);
}

static void free_outcome(struct stop_outcome *outcome)
{
	g_array_unref(outcome->points);
	g_hash_table_unref(outcome->dsos);
}

int run_stop_command(const struct pmuskid_stop_command *command, struct stop_outcome *outcome)
{
	g_autofree char *message = NULL;
	int err = validate_command(command);

	*outcome = (struct stop_outcome){};
	if (!err)
		err = prepare_stop(&command->options, &outcome->setup);
	if (err)
		return err;
	outcome->setup.yields_at_stops = false;
	outcome->points = g_array_new(false, false, sizeof(struct stop_point));
	outcome->dsos = dso_table_new();
	err = run_attempt(command, outcome);
	while (!err && outcome->status == PMUSKID_STOP_OVERSHOT && command->retry &&
	       outcome->attempt_count < MAX_ATTEMPTS) {
		kill_command(outcome);
		increase_margin(outcome);
		err = run_attempt(command, outcome);
	}
	if (!err)
		return 0;
	message = g_strdup(pmuskid_error());
	if (!command->pid)
		kill_command(outcome);
	free_outcome(outcome);
	return fail(err, "%s", message);
}

/* Returns false if the status is lost because SIGCHLD is ignored, or the wait is cancelled. */
static bool wait_for_command(pid_t pid, int options, int *wait_status)
{
	while (waitpid(pid, wait_status, options) < 0) {
		if (errno != EINTR || is_cancelled())
			return false;
	}
	return true;
}

int finish_stop_command(const struct pmuskid_stop_command *command, struct stop_outcome *outcome)
{
	bool stays = command->then == PMUSKID_THEN_STAY;
	pid_t pid = outcome->is_halted ? read_task_status(outcome->tid).tgid : 0;
	int wait_status;

	free_outcome(outcome);
	if (command->then == PMUSKID_THEN_KILL) {
		kill_command(outcome);
		return 0;
	}
	if (outcome->is_halted && !tracee_detach(outcome->tid, stays ? SIGSTOP : 0))
		return fail_errno("cannot detach from thread %d", outcome->tid);
	if (outcome->child_pid && (!stays || pid == outcome->child_pid) &&
	    wait_for_command(outcome->child_pid, stays ? WUNTRACED : 0, &wait_status) &&
	    !WIFSTOPPED(wait_status) && wait_status)
		log_info("%s ended with status %d", command->argv[0], to_exit_status(wait_status));
	else if (stays && pid)
		log_info(
			"process %d is left stopped: 'gdb -p %d' attaches, 'kill -CONT %d' resumes",
			pid, pid, pid);
	return 0;
}
