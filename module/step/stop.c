// SPDX-License-Identifier: GPL-2.0-only
/* Exact stops: run freely until an interrupt that comes early, then step to the target. */
#include <linux/uaccess.h>

#include "counter_group.h"
#include "stepper/stepper.h"
#include "stop.h"

#define POLL_INTERVAL (HZ / 10)

/*
 * The thread changes the state only on its way to user mode, and the tracer only while the thread is
 * in a ptrace stop, so they need no lock.
 */
struct stop {
	struct pmuskid_session session;
	struct pmuskid_stepper stepper;
	struct pmuskid_counter_group group;
	struct pmuskid_stop_target target;
	enum pmuskid_stop_state state;
	bool is_stepping;
	bool is_result_read;
	bool may_halt_late;
	u64 stepped_from;
	u64 halt_count;
	struct delayed_work poll_work;
};

static struct stop *to_stop(struct pmuskid_session *session)
{
	return container_of(session, struct stop, session);
}

static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	pmuskid_stepper_notify_current();
}

static enum pmuskid_stop_state evaluate_count(struct stop *stop, struct pt_regs *regs, u64 count)
{
	if (count != stop->target.count)
		return count < stop->target.count ? PMUSKID_STOP_STATE_ARMED :
						    PMUSKID_STOP_STATE_OVERSHOT;
	if (stop->is_stepping)
		return PMUSKID_STOP_STATE_EXACT;
	/* An interrupt may find the right count some way past the last branch, or within a REP. */
	pmuskid_plan_step(&stop->stepper.plan, regs, 0);
	return stop->stepper.plan.counts_branches ||
			       stop->stepper.plan.run->first.kind == X86_STRING ?
		       PMUSKID_STOP_STATE_OVERSHOT :
		       PMUSKID_STOP_STATE_EXACT;
}

/*
 * The count alone decides, and it is read after every interrupt of the counter and whenever
 * the thread is scheduled in. So an interrupt that comes early only sets a nearer arming point, and
 * neither a move to another core type nor an overflow that a context switch swallows loses the stop.
 */
static u64 approach_target(struct stop *stop, struct pt_regs *regs)
{
	enum pmuskid_stop_state state = PMUSKID_STOP_STATE_UNCOUNTED;
	u64 count, remaining;

	if (pmuskid_counter_group_read_local(&stop->group, &count))
		state = evaluate_count(stop, regs, count);
	remaining = stop->target.count - count;

	if (!stop->is_stepping) {
		if (state == PMUSKID_STOP_STATE_ARMED && remaining > stop->target.margin &&
		    remaining - stop->target.margin >=
			    PMUSKID_MIN_RELOAD(stop->stepper.plan.counts_branches)) {
			pmuskid_counter_group_arm(&stop->group, remaining - stop->target.margin);
			return 0;
		}
		pmuskid_counter_group_arm(&stop->group, PMUSKID_INFINITE_PERIOD);
		stop->stepped_from = count;
		WRITE_ONCE(stop->is_stepping, true);
	}
	if (state == PMUSKID_STOP_STATE_ARMED)
		return remaining;

	stop->halt_count = count;
	stop->may_halt_late = !pmuskid_stepper_halt();
	/* Pairs with the acquire in get_result(), which needs no ptrace stop. */
	smp_store_release(&stop->state, state);
	return 0;
}

static u64 stop_get_budget(struct pmuskid_stepper *stepper, struct pt_regs *regs)
{
	struct stop *stop = container_of(stepper, struct stop, stepper);

	if (stop->state == PMUSKID_STOP_STATE_ARMED)
		return approach_target(stop, regs);
	if (stop->state == PMUSKID_STOP_STATE_IDLE)
		pmuskid_counter_group_arm(&stop->group, PMUSKID_INFINITE_PERIOD);
	else if (!READ_ONCE(stop->is_result_read))
		pmuskid_stepper_halt(); /* a SIGCONT has discarded the last one */
	return 0;
}

static const struct pmuskid_stepper_ops stop_ops = { .get_budget = stop_get_budget };

/* If the overflow interrupt is lost, nothing else checks a thread that has a CPU to itself. */
static void poll_count(struct work_struct *work)
{
	struct stop *stop = container_of(to_delayed_work(work), struct stop, poll_work);

	if (READ_ONCE(stop->state) != PMUSKID_STOP_STATE_ARMED || stop->stepper.task->exit_state)
		return;
	if (!READ_ONCE(stop->is_stepping) && task_is_running(stop->stepper.task))
		pmuskid_stepper_notify(&stop->stepper);
	queue_delayed_work(system_freezable_wq, &stop->poll_work, POLL_INTERVAL);
}

static int stop_create(struct pmuskid_session *session, void __user *arg, size_t size)
{
	struct stop *stop = to_stop(session);
	struct pmuskid_stop_config config;
	int err;

	INIT_DELAYED_WORK(&stop->poll_work, poll_count);
	err = copy_struct_from_user(&config, sizeof(config), arg, size);
	if (err)
		return err;
	if (config.flags & ~(PMUSKID_STEP_SINGLY | PMUSKID_STOP_BRANCHES) || config.reserved)
		return -EINVAL;

	session->counter = config.counters[0];
	stop->stepper.ops = &stop_ops;
	stop->stepper.plan.counts_branches = config.flags & PMUSKID_STOP_BRANCHES;
	err = pmuskid_stepper_attach(&stop->stepper, session, config.pid, config.flags);
	if (err)
		return err;
	return pmuskid_counter_group_open(&stop->group, config.counters, config.nr_counters,
					  session, on_overflow);
}

static int arm_stop(struct stop *stop, void __user *arg, size_t size)
{
	struct pmuskid_stop_target target;
	u64 count;
	int err;

	err = copy_struct_from_user(&target, sizeof(target), arg, size);
	if (err)
		return err;
	err = pmuskid_stepper_check_stopped(&stop->stepper);
	if (err)
		return err;
	if (!pmuskid_counter_group_read(&stop->group, &count))
		return pmuskid_reason_to_error(UNSCHEDULED);
	if (target.count <= count)
		return -ERANGE;

	stop->target = target;
	stop->stepper.step_count = 0;
	stop->stepped_from = 0;
	stop->is_result_read = false;
	WRITE_ONCE(stop->is_stepping, false);
	WRITE_ONCE(stop->state, PMUSKID_STOP_STATE_ARMED);
	queue_delayed_work(system_freezable_wq, &stop->poll_work, POLL_INTERVAL);
	pmuskid_session_set_state(&stop->session, PMUSKID_STATE_RUNNING);
	return 0;
}

static int cancel_stop(struct stop *stop)
{
	int err = pmuskid_stepper_check_stopped(&stop->stepper);

	if (err)
		return err;
	WRITE_ONCE(stop->state, PMUSKID_STOP_STATE_IDLE);
	pmuskid_session_set_state(&stop->session, PMUSKID_STATE_STOPPED);
	return 0;
}

/* The thread has run on past its target if the IPI that halts it came late. */
static void check_late_halt(struct stop *stop)
{
	pmuskid_counter_group_read(&stop->group, &stop->halt_count);
	if (stop->state == PMUSKID_STOP_STATE_EXACT && stop->halt_count != stop->target.count)
		WRITE_ONCE(stop->state, PMUSKID_STOP_STATE_OVERSHOT);
}

static int get_result(struct stop *stop, void __user *arg, size_t size)
{
	struct pmuskid_stop_result result = {
		.state = smp_load_acquire(&stop->state), /* see approach_target() */
	};

	result.btf = READ_ONCE(stop->stepper.plan.btf);
	result.steps = READ_ONCE(stop->stepper.step_count);
	result.stepped_from = READ_ONCE(stop->stepped_from);
	if (result.state > PMUSKID_STOP_STATE_ARMED) {
		if (stop->may_halt_late && !stop->is_result_read)
			check_late_halt(stop);
		result.state = stop->state;
		result.count = stop->halt_count;
		WRITE_ONCE(stop->is_result_read, true);
	} else if (!pmuskid_counter_group_read(&stop->group, &result.count)) {
		result.state = PMUSKID_STOP_STATE_UNCOUNTED;
	}
	return pmuskid_copy_out(arg, size, &result, sizeof(result));
}

static long stop_ioctl(struct pmuskid_session *session, unsigned int cmd, unsigned long arg)
{
	switch (PMUSKID_UNSIZED(cmd)) {
	case PMUSKID_UNSIZED(PMUSKID_IOC_STOP_ARM):
		return arm_stop(to_stop(session), (void __user *)arg, _IOC_SIZE(cmd));
	case PMUSKID_IOC_STOP_CANCEL:
		return cancel_stop(to_stop(session));
	case PMUSKID_UNSIZED(PMUSKID_IOC_STOP_RESULT):
		return get_result(to_stop(session), (void __user *)arg, _IOC_SIZE(cmd));
	default:
		return -ENOTTY;
	}
}

static void stop_stats(struct pmuskid_session *session, struct pmuskid_stats *stats)
{
	if (!pmuskid_counter_group_read(&to_stop(session)->group, &stats->count))
		stats->reason = PMUSKID_REASON_UNSCHEDULED;
}

static void stop_destroy(struct pmuskid_session *session)
{
	struct stop *stop = to_stop(session);

	cancel_delayed_work_sync(&stop->poll_work);
	pmuskid_stepper_detach(&stop->stepper);
	pmuskid_counter_group_close(&stop->group);
}

const struct pmuskid_session_type pmuskid_stop_type = {
	.name = "stop",
	.nr = _IOC_NR(PMUSKID_IOC_STOP_ATTACH),
	.size = sizeof(struct stop),
	.init = pmuskid_stepper_init,
	.exit = pmuskid_stepper_exit,
	.create = stop_create,
	.ioctl = stop_ioctl,
	.stats = stop_stats,
	.destroy = stop_destroy,
};
