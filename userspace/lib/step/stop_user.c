// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/log.h"
#include "binary/insn.h"
#include "process/task_status.h"
#include "stop_user.h"

constexpr uint64_t INFINITE_PERIOD = 1ULL << 62;

/* PMU drivers lengthen some shorter periods. */
constexpr uint64_t MIN_PERIOD = 128;

static int open_counters(struct pmuskid_stopper *stopper)
{
	return counter_group_open(&stopper->counters, &stopper->setup.event, stopper->tid,
				  INFINITE_PERIOD);
}

static int read_result(struct pmuskid_stopper *stopper, struct pmuskid_stop_result *result)
{
	uint64_t count;
	bool is_scheduled = counter_group_read(&stopper->counters, &count);

	*result = (struct pmuskid_stop_result){
		.state = is_scheduled ? PMUSKID_STOP_STATE_ARMED : PMUSKID_STOP_STATE_UNCOUNTED,
		.count = count,
		.steps = stopper->step_count,
	};
	return 0;
}

/*
 * Runs freely if the target is far from @count, and otherwise steps. Each core type's counter gets
 * an equal share of the distance, so that one of them overflows in time however the thread migrates.
 */
static int choose_phase(struct pmuskid_stopper *stopper, uint64_t count)
{
	uint64_t remaining = stopper->target - MIN(count, stopper->target);
	uint64_t period =
		(remaining - MIN(remaining, stopper->setup.margin)) / stopper->counters.fd_count;

	stopper->phase = period >= MIN_PERIOD ? PHASE_FREE_RUN : PHASE_INSPECT;
	if (stopper->phase == PHASE_INSPECT && !stopper->stepper.has_reset_sigtrap)
		stopper->is_sigtrap_ignored = is_signal_ignored(stopper->tid, SIGTRAP);
	period = period >= MIN_PERIOD ? MIN(period, INFINITE_PERIOD) : INFINITE_PERIOD;
	return counter_group_arm(&stopper->counters, period, false);
}

static int arm_counters(struct pmuskid_stopper *stopper)
{
	uint64_t count;

	counter_group_read(&stopper->counters, &count);
	if (stopper->target <= count)
		return -ERANGE;
	stopper->step_count = 0;
	stopper->stepper.disturbance = NULL;
	ptrace_stepper_finish(&stopper->stepper);
	return choose_phase(stopper, count);
}

/* Without a step, the count also matches some instructions past the last branch, or within a REP. */
static bool is_directly_after_event(const struct pmuskid_stopper *stopper)
{
	const struct ptrace_stepper *stepper = &stopper->stepper;
	struct insn insn;

	if (stopper->phase == PHASE_STEP)
		return true;
	if (stopper->counts_branches)
		return false;
	return !insn_decode(EM_NATIVE, stepper->code, stepper->code_size, 0, &insn) ||
	       !(insn.traits & INSN_REP);
}

/* Reads the count into @result, and returns whether the thread must halt here. */
static bool check_target(struct pmuskid_stopper *stopper, struct pmuskid_stop_result *result)
{
	read_result(stopper, result);
	if (result->state == PMUSKID_STOP_STATE_ARMED && result->count >= stopper->target)
		result->state =
			result->count == stopper->target && is_directly_after_event(stopper) ?
				PMUSKID_STOP_STATE_EXACT :
				PMUSKID_STOP_STATE_OVERSHOT;
	return result->state != PMUSKID_STOP_STATE_ARMED;
}

/* Resumes the thread from @count events, freely or for one step, and waits for its next stop. */
static int resume_once(struct pmuskid_stopper *stopper, uint64_t count, int signal,
		       struct tracee_stop *stop)
{
	int err;

	stopper->step_count += stopper->stepper.state == STEPPER_READY;
	if (stopper->phase == PHASE_FREE_RUN)
		err = tracee_continue(stopper->tid, PTRACE_CONT, signal);
	else
		err = ptrace_stepper_resume(&stopper->stepper, stopper->target - count, signal);
	return err ? err : tracee_wait(stopper->tid, WAIT_CANCELLABLE, stop);
}

static int resume_until_halt(struct pmuskid_stopper *stopper, int signal, struct tracee_stop *stop,
			     struct pmuskid_stop_result *result)
{
	for (read_result(stopper, result);; signal = 0) {
		int err = resume_once(stopper, result->count, signal, stop);
		enum stepper_event event;

		if (!err && stopper->phase == PHASE_FREE_RUN) {
			if (!is_tracer_sigstop(stop))
				return 0;
			read_result(stopper, result);
			err = choose_phase(stopper, result->count);
		}
		if (err)
			return err;
		/* Once the free run is over, its last SIGSTOP is the first instruction boundary. */
		if (stopper->phase == PHASE_FREE_RUN)
			continue;
		event = ptrace_stepper_handle_stop(&stopper->stepper, stop);
		if (event == STEPPER_TRACEE_STOP)
			return 0;
		if (event != STEPPER_BOUNDARY)
			continue;
		if (check_target(stopper, result))
			break;
		stopper->phase = PHASE_STEP;
	}
	ptrace_stepper_finish(&stopper->stepper);
	if (stopper->stepper.disturbance && stopper->setup.is_deterministic) {
		log_info("the stop is inexact: %s", stopper->stepper.disturbance);
		stopper->setup.is_deterministic = false;
	}
	return 1;
}

const struct stop_backend stop_user_backend = {
	.open = open_counters,
	.arm = arm_counters,
	.resume = resume_until_halt,
	.read = read_result,
};
