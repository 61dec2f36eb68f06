// SPDX-License-Identifier: GPL-2.0-only
/* Branch traces: a record for each straight-line sequence of instructions. */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/ring.h"
#include "counter_group.h"
#include "stepper/stepper.h"
#include "trace.h"

enum trace_state {
	TRACE_PAUSED,
	TRACE_STARTING,
	TRACE_RUNNING,
	TRACE_ENDING, /* the span is over, and the thread is still to be halted */
};

/* As in stop.c, the tracer changes the state only while the thread is stopped, so there is no lock. */
struct trace {
	struct pmuskid_session session;
	struct pmuskid_stepper stepper;
	struct pmuskid_ring *ring;
	struct pmuskid_counter_group groups[PMUSKID_TRACE_MAX_EVENTS];
	u64 previous_counts[PMUSKID_TRACE_MAX_EVENTS];
	unsigned int event_count;
	struct pmuskid_counter_group cond_branches;
	u64 previous_cond_count;
	enum trace_state state;
	bool was_halted;
	struct pmuskid_trace_sp_limits span;

	/* The record in progress */
	unsigned long start;
	unsigned long end;
	u64 ticks;
	u32 steps;
	u16 flags;
	u64 step_begin_tsc;
	u64 step_end_tsc;
};

static struct trace *to_trace(struct pmuskid_session *session)
{
	return container_of(session, struct trace, session);
}

static struct trace *stepper_to_trace(struct pmuskid_stepper *stepper)
{
	return container_of(stepper, struct trace, stepper);
}

static void begin_record(struct trace *trace, unsigned long ip)
{
	trace->start = ip;
	trace->end = ip;
	trace->ticks = 0;
	trace->steps = 0;
	trace->flags = 0;
}

/* trace_get_budget() has reserved space in the ring. */
static void end_record(struct trace *trace, enum pmuskid_transfer transfer, unsigned int length,
		       unsigned long to)
{
	struct pmuskid_stretch *record = pmuskid_ring_next(trace->ring);
	u64 count;

	memset(record->counts, 0, sizeof(record->counts));
	for (unsigned int i = 0; i < trace->event_count; i++) {
		if (!pmuskid_counter_group_read_local(&trace->groups[i], &count))
			trace->flags |= PMUSKID_STRETCH_UNCOUNTED;
		record->counts[i] = count - trace->previous_counts[i];
		trace->previous_counts[i] = count;
	}
	record->header = (struct perf_event_header){ transfer, trace->flags, sizeof(*record) };
	record->start = trace->start;
	record->end = trace->end;
	record->to = to;
	record->tsc = trace->step_end_tsc;
	record->ticks = trace->ticks;
	record->steps = trace->steps;
	record->length = length;
	pmuskid_ring_commit(trace->ring, sizeof(*record));
	begin_record(trace, to);
}

static bool is_span_over(const struct trace *trace, const struct pt_regs *regs)
{
	unsigned long above_sp = trace->span.above_sp;

	if (trace->span.below_sp && regs->sp <= trace->span.below_sp)
		return true;
	/* A signal handler's stack may lie anywhere. */
	return above_sp && regs->sp > above_sp && on_sig_stack(regs->sp) == on_sig_stack(above_sp);
}

static u64 trace_get_budget(struct pmuskid_stepper *stepper, struct pt_regs *regs)
{
	struct trace *trace = stepper_to_trace(stepper);

	if (trace->state == TRACE_PAUSED)
		return 0;
	if (trace->state == TRACE_ENDING || !pmuskid_ring_reserve(trace->ring)) {
		trace->was_halted = true;
		pmuskid_stepper_halt();
		return 0;
	}

	/* Some CPUs count the interrupt of a halt as an event, which belongs to no record. */
	if (trace->state == TRACE_STARTING || trace->was_halted) {
		for (unsigned int i = 0; i < trace->event_count; i++)
			pmuskid_counter_group_read_local(&trace->groups[i],
							 &trace->previous_counts[i]);
		pmuskid_counter_group_read_local(&trace->cond_branches,
						 &trace->previous_cond_count);
		trace->was_halted = false;
	}
	if (trace->state == TRACE_STARTING) {
		begin_record(trace, regs->ip);
		WRITE_ONCE(trace->state, TRACE_RUNNING);
	} else if (regs->ip != trace->end) {
		end_record(trace, PMUSKID_TRANSFER_DIVERTED, 0, regs->ip);
		if (is_span_over(trace, regs)) {
			WRITE_ONCE(trace->state, TRACE_ENDING);
			pmuskid_stepper_halt();
			return 0;
		}
	}
	return U64_MAX;
}

static void trace_begin_step(struct pmuskid_stepper *stepper)
{
	stepper_to_trace(stepper)->step_begin_tsc = rdtsc_ordered();
}

static void record_branch(struct trace *trace, struct pt_regs *regs, unsigned int end,
			  unsigned int length)
{
	trace->end = trace->stepper.plan.start + end;
	end_record(trace, PMUSKID_TRANSFER_BRANCH, length, regs->ip);
	if (is_span_over(trace, regs))
		WRITE_ONCE(trace->state, TRACE_ENDING);
}

/* Whether the indirect call at the end of the run may be what led to a conditional branch's target. */
static bool may_have_called(const struct trace *trace, const struct pt_regs *regs)
{
	const struct x86_run *run = trace->stepper.plan.run;
	unsigned long stack_top;

	return run->last.kind == X86_INDIRECT_CALL &&
	       !copy_from_user_nofault(&stack_top, (void __user *)regs->sp, sizeof(stack_top)) &&
	       stack_top == trace->stepper.plan.start + run->size;
}

/*
 * The trap gives only the target. The plan has ensured that the target identifies one branch of the
 * run, together with @cond_count if the session counts conditional branches.
 */
static bool find_branch(struct trace *trace, struct pt_regs *regs, u64 cond_count)
{
	bool has_count = trace->stepper.plan.has_cond_count && trace->stepper.plan.uses_btf;
	const struct x86_run *run = trace->stepper.plan.run;
	long target = regs->ip - trace->stepper.plan.start;

	for (unsigned int i = 0; i < min_t(u16, run->cond_count, X86_RUN_EXITS); i++) {
		const struct x86_exit *exit = &run->exits[i];

		if (exit->end + (long)exit->displacement == target &&
		    (!has_count || cond_count == i + 1)) {
			if (may_have_called(trace, regs))
				trace->flags |= PMUSKID_STRETCH_UNEXPLAINED;
			record_branch(trace, regs, exit->end, exit->length);
			return true;
		}
	}
	if (has_count && cond_count != run->cond_count)
		return false;
	switch (run->last.kind) {
	case X86_DIRECT:
		if (run->size + (long)run->last.displacement != target)
			return false;
		fallthrough;
	case X86_RETURN:
	case X86_INDIRECT_CALL:
	case X86_INDIRECT:
	case X86_IRET:
		record_branch(trace, regs, run->size, run->last.length);
		return true;
	default:
		return false;
	}
}

static void trace_end_step(struct pmuskid_stepper *stepper, struct pt_regs *regs, bool trapped)
{
	struct trace *trace = stepper_to_trace(stepper);
	const struct x86_run *run = stepper->plan.run;
	u64 cond_count_before = trace->previous_cond_count;
	unsigned long offset;

	trace->step_end_tsc = rdtsc_ordered();
	trace->ticks += trace->step_end_tsc - trace->step_begin_tsc;
	trace->steps++;
	offset = regs->ip - stepper->plan.start;
	if (stepper->plan.has_cond_count &&
	    !pmuskid_counter_group_read_local(&trace->cond_branches, &trace->previous_cond_count))
		trace->flags |= PMUSKID_STRETCH_UNCOUNTED;

	if (!trapped && pmuskid_stepper_made_syscall(stepper, regs)) {
		trace->end = stepper->plan.start + run->size;
		end_record(trace, PMUSKID_TRANSFER_SYSCALL, run->last.length, trace->end);
	} else if (!trapped) {
		trace->end = offset <= run->size ? regs->ip : stepper->plan.start;
		end_record(trace, PMUSKID_TRANSFER_INTERRUPT, 0, trace->end);
	} else if (pmuskid_stepper_is_btf_ignored(stepper, regs)) {
		trace->end = regs->ip;
	} else if (!find_branch(trace, regs, trace->previous_cond_count - cond_count_before)) {
		if (!stepper->plan.uses_btf && offset <= run->size + X86_MAX_LENGTH) {
			trace->end = regs->ip;
			return;
		}
		trace->flags |= PMUSKID_STRETCH_UNEXPLAINED;
		end_record(trace, PMUSKID_TRANSFER_DIVERTED, 0, regs->ip);
	}
}

static const struct pmuskid_stepper_ops trace_ops = {
	.get_budget = trace_get_budget,
	.on_step_begin = trace_begin_step,
	.on_step_end = trace_end_step,
};

static int open_event(struct trace *trace, struct pmuskid_counter_group *group,
		      const struct pmuskid_trace_event *event)
{
	if (event->reserved)
		return -EINVAL;
	return pmuskid_counter_group_open(group, event->counters, event->nr_counters,
					  &trace->session, NULL);
}

static int open_events(struct trace *trace, const struct pmuskid_trace_config *config)
{
	int err = 0;

	for (unsigned int i = 0; i < config->nr_events && !err; i++)
		err = open_event(trace, &trace->groups[trace->event_count++], &config->events[i]);
	if (!err && trace->stepper.plan.has_cond_count)
		err = open_event(trace, &trace->cond_branches, &config->conds);
	return err;
}

static int trace_create(struct pmuskid_session *session, void __user *arg, size_t size)
{
	struct trace *trace = to_trace(session);
	struct pmuskid_trace_config config;
	struct pmuskid_ring *ring;
	int err;

	err = copy_struct_from_user(&config, sizeof(config), arg, size);
	if (err)
		return err;
	if (config.flags & ~PMUSKID_STEP_SINGLY || config.nr_events > PMUSKID_TRACE_MAX_EVENTS ||
	    memchr_inv(config.events + config.nr_events, 0,
		       (PMUSKID_TRACE_MAX_EVENTS - config.nr_events) * sizeof(*config.events)))
		return -EINVAL;

	session->counter = config.events[0].counters[0];
	trace->stepper.ops = &trace_ops;
	trace->stepper.plan.needs_branch_source = true;
	trace->stepper.plan.has_cond_count = memchr_inv(&config.conds, 0, sizeof(config.conds));
	err = pmuskid_stepper_attach(&trace->stepper, session, config.pid, config.flags);
	if (err)
		return err;
	/* A step can make two records: one for how it began, and one for how it ended. */
	ring = pmuskid_ring_create(session, NUMA_NO_NODE, config.ring_size, config.ring_size / 2,
				   2 * sizeof(struct pmuskid_stretch));
	if (IS_ERR(ring))
		return PTR_ERR(ring);
	trace->ring = ring;
	return open_events(trace, &config);
}

static int set_state(struct trace *trace, enum trace_state state,
		     struct pmuskid_trace_sp_limits span)
{
	int err = pmuskid_stepper_check_stopped(&trace->stepper);

	if (err)
		return err;
	trace->span = span;
	WRITE_ONCE(trace->state, state);
	pmuskid_session_set_state(&trace->session, state == TRACE_PAUSED ? PMUSKID_STATE_STOPPED :
									   PMUSKID_STATE_RUNNING);
	return 0;
}

/* @known_size is that of the ioctl's own struct, which is a prefix of struct pmuskid_trace_sp_limits. */
static int start_trace(struct trace *trace, size_t known_size, void __user *arg, size_t size)
{
	struct pmuskid_trace_sp_limits span = {};
	int err = copy_struct_from_user(&span, known_size, arg, size);

	if (err)
		return err;
	return set_state(trace, TRACE_STARTING, span);
}

static int get_status(struct trace *trace, void __user *arg, size_t size)
{
	enum trace_state state = READ_ONCE(trace->state);
	struct pmuskid_trace_status status = {
		.tracing = state == TRACE_STARTING || state == TRACE_RUNNING,
		.btf = READ_ONCE(trace->stepper.plan.btf),
		.steps = READ_ONCE(trace->stepper.step_count),
	};

	return pmuskid_copy_out(arg, size, &status, sizeof(status));
}

static long trace_ioctl(struct pmuskid_session *session, unsigned int cmd, unsigned long arg)
{
	struct trace *trace = to_trace(session);

	switch (PMUSKID_UNSIZED(cmd)) {
	case PMUSKID_UNSIZED(PMUSKID_IOC_TRACE_START):
		return start_trace(trace, sizeof(struct pmuskid_trace_span), (void __user *)arg,
				   _IOC_SIZE(cmd));
	case PMUSKID_UNSIZED(PMUSKID_IOC_TRACE_START_WITHIN):
		return start_trace(trace, sizeof(struct pmuskid_trace_sp_limits),
				   (void __user *)arg, _IOC_SIZE(cmd));
	case PMUSKID_IOC_TRACE_PAUSE:
		return set_state(trace, TRACE_PAUSED, (struct pmuskid_trace_sp_limits){});
	case PMUSKID_UNSIZED(PMUSKID_IOC_TRACE_STATUS):
		return get_status(trace, (void __user *)arg, _IOC_SIZE(cmd));
	case PMUSKID_IOC_TRACE_RING:
		return pmuskid_ring_open_fd(trace->ring);
	default:
		return -ENOTTY;
	}
}

static __poll_t trace_poll(struct pmuskid_session *session)
{
	return pmuskid_ring_is_readable(to_trace(session)->ring) ? EPOLLIN | EPOLLRDNORM : 0;
}

static void trace_stats(struct pmuskid_session *session, struct pmuskid_stats *stats)
{
	stats->produced = READ_ONCE(to_trace(session)->ring->delivered);
	stats->delivered = stats->produced;
}

static void trace_destroy(struct pmuskid_session *session)
{
	struct trace *trace = to_trace(session);

	pmuskid_stepper_detach(&trace->stepper);
	while (trace->event_count)
		pmuskid_counter_group_close(&trace->groups[--trace->event_count]);
	pmuskid_counter_group_close(&trace->cond_branches);
	pmuskid_ring_put(trace->ring);
}

const struct pmuskid_session_type pmuskid_trace_type = {
	.name = "trace",
	.nr = _IOC_NR(PMUSKID_IOC_TRACE_ATTACH),
	.size = sizeof(struct trace),
	.create = trace_create,
	.ioctl = trace_ioctl,
	.poll = trace_poll,
	.stats = trace_stats,
	.destroy = trace_destroy,
};
