// SPDX-License-Identifier: GPL-2.0-only
/*
 * The counter is read once, when stepping begins. From there the events are counted in the decoded
 * code, because some CPUs also count debug traps, which would draw samples to the start of each step.
 *
 * A step may pass the target: the trap shows which instructions ran, and so which one was the
 * target. Only a sample with registers or callers needs the thread to stop exactly there.
 */
#include <linux/sched/clock.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "approach.h"
#include "margin.h"
#include "sampler/sample.h"
#include "sampler/task_events.h"
#include "stepper/stepper.h"
#include "target.h"

/* After this many steps with the same overcount, the counter may resolve an ambiguous trap. */
#define MIN_OVERCOUNT_STREAK 16

/* Limits the iterations of REP strings, and the undecodable instructions, stepped for one sample. */
#define MAX_STALLED_STEPS 8192
/* By then it is clear that a single-stepped string instruction does not end on a match. */
#define MIN_STALLED_STEPS 64

enum approach_state {
	APPROACH_STARTING,
	APPROACH_STEPPING,
	APPROACH_SAMPLED, /* the target is a new one, and the counter may be armed for it */
	APPROACH_AWAITING_OVERFLOW, /* PMUSKID_CONFIG_SKID: released just before the target */
};

struct approach {
	struct pmuskid_stepper stepper;
	const struct pmuskid_source *source;
	struct perf_event *event; /* NULL after anything but a trap, since an exec can release it */
	enum pmuskid_exact_event event_kind;
	bool stops_at_target;
	enum approach_state state;
	struct pmuskid_exact_target target;
	s64 distance; /* events still to come, the target included */
	u64 count;    /* the counter before the current step */
	unsigned int stalled_steps;

	/* Of the interrupt */
	u64 landing;
	s64 overshoot; /* negative if unknown */

	/* With PMUSKID_CONFIG_SKID */
	bool overflows_on_target;
	u64 target_ip;
	s64 instruction_count; /* just before the target */
	s32 skid;
};

static struct approach *to_approach(struct pmuskid_stepper *stepper)
{
	return container_of(stepper, struct approach, stepper);
}

static struct pmuskid_exact_cpu *get_cpu_state(const struct approach *approach)
{
	return this_cpu_ptr(approach->source->sampler->exact->cpus);
}

static bool has_callers(const struct pmuskid_config *config)
{
	return config->sample_type & PERF_SAMPLE_CALLCHAIN &&
	       !(config->flags & PMUSKID_CONFIG_PAIR);
}

static bool must_stop_at_target(const struct pmuskid_config *config)
{
	return has_callers(config) || config->sample_type & PERF_SAMPLE_REGS_INTR ||
	       config->flags & PMUSKID_CONFIG_SKID;
}

static bool is_counting(const struct perf_event *event)
{
	return pmuskid_counter_is_active(event) && !pmuskid_counter_is_stopped(event);
}

/* The driver updates the count at each overflow, so fewer than 2^32 events are outstanding. */
static u64 read_counter(struct perf_event *event)
{
	static const u64 width_mask = U32_MAX;

	return is_counting(event) ? pmuskid_counter_read_nmi_safe(event, &width_mask) :
				    pmuskid_counter_get_count(event);
}

/*
 * Makes the counter overflow @period events after @count, its present value. The driver's own reload
 * has often done that. The event is not active if it is evicted, or is for another core type.
 */
static void reload_counter(struct perf_event *event, u64 count, u64 period)
{
	if (is_counting(event) &&
	    pmuskid_counter_get_count(event) + pmuskid_counter_get_period_left(event) ==
		    count + period)
		return;
	if (pmuskid_counter_is_active(event))
		pmuskid_counter_reload_local(event, period);
	else
		pmuskid_counter_set_period_left(event, period);
}

s64 pmuskid_approach_count_instructions(const struct pmuskid_source *source)
{
	struct perf_event *event =
		pmuskid_find_current_event(pmuskid_exact_get_margin_state(source));

	if (!event || !is_counting(event))
		return -1;
	pmuskid_counter_update(event);
	return pmuskid_counter_get_count(event);
}

/* @regs is NULL if the thread is no longer at @ip. */
static void write_sample(const struct approach *approach, struct pt_regs *regs, u64 ip,
			 bool is_exact)
{
	struct pmuskid_sampler *sampler = approach->source->sampler;
	struct pmuskid_exact_data data = { approach->target.margin, approach->landing,
					   approach->skid };
	struct pmuskid_sample_data sample = {
		.landing = regs,
		.ip = ip,
		.misc = PERF_RECORD_MISC_USER | (is_exact ? PERF_RECORD_MISC_EXACT_IP : 0),
		.extra = (is_exact ? 0 : PMUSKID_EXTRA_LATE) |
			 (approach->overshoot < 0 ? 0 :
						    pmuskid_encode_overshoot(approach->overshoot)),
		.time = local_clock(),
		.period = approach->target.period,
		.raw = &data,
		.raw_size = sizeof(data),
	};
	u64 register_values[PMUSKID_NR_REGS];
	struct pt_regs landing_regs;

	/* As for PEBS, a call chain without callers holds the landing. */
	if (!has_callers(&sampler->config) && approach->landing &&
	    (regs || !(sampler->config.sample_type & PERF_SAMPLE_REGS_INTR))) {
		if (regs) {
			pmuskid_regs_copy(register_values, regs);
			sample.regs = register_values;
		}
		landing_regs = (struct pt_regs){
			.ip = approach->landing,
			.cs = pmuskid_is_kernel_address(approach->landing) ? __KERNEL_CS :
									     __USER_CS,
		};
		sample.landing = &landing_regs;
	}
	if (!is_exact)
		atomic64_inc(&sampler->late);
	pmuskid_sample_write(approach->source, &sample);
}

/* The next target is one period after the last, wherever the thread is by now. */
static void advance_target(struct approach *approach)
{
	approach->target.period = pmuskid_draw_period(approach->source->sampler,
						      &get_cpu_state(approach)->period_seed);
	approach->target.margin = 0;
	approach->distance += approach->target.period;
	approach->state = APPROACH_SAMPLED;
	approach->stalled_steps = 0;
	approach->landing = 0;
	approach->overshoot = -1;
	approach->overflows_on_target = false;
	approach->skid = -1;
	pmuskid_margin_decay(approach->source);
}

/* The overshoot is made to run from the target, so that correction finds the event that was missed. */
static void write_late_sample(struct approach *approach, struct pt_regs *regs)
{
	struct pmuskid_sampler *sampler = approach->source->sampler;

	if (!pmuskid_exact_measures_skid(sampler))
		approach->overshoot -= approach->target.margin;
	write_sample(approach, regs, regs->ip, false);
	advance_target(approach);
	if (approach->distance <= 0) {
		/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): set_period_range() has a minimum */
		u64 skipped_count = -approach->distance / approach->target.period + 1;

		atomic64_add(skipped_count, &sampler->lost);
		approach->distance += skipped_count * approach->target.period;
	}
}

static void begin_stepping(struct approach *approach, struct pt_regs *regs)
{
	struct pmuskid_sampler *sampler = approach->source->sampler;

	approach->state = APPROACH_STEPPING;
	approach->distance = approach->target.count - approach->count;
	if (approach->distance <= 0) {
		write_late_sample(approach, regs);
		return;
	}
	approach->overflows_on_target = pmuskid_exact_measures_skid(sampler) &&
					approach->distance >= pmuskid_exact_get_min_reload(sampler);
	if (approach->overflows_on_target)
		reload_counter(approach->event, approach->count, approach->distance);
}

/* Returns false if the next target is too near, so that the thread must be stepped all the way. */
static bool arm_counter(struct approach *approach)
{
	u64 margin = pmuskid_margin_get(approach->source);
	bool is_far = approach->distance >=
		      margin + pmuskid_exact_get_min_reload(approach->source->sampler);

	approach->state = APPROACH_STEPPING;
	approach->target.count = approach->count + approach->distance;
	approach->target.margin = is_far ? margin : 0;
	pmuskid_target_store(approach->event, approach->target);
	reload_counter(approach->event, approach->count,
		       is_far ? approach->distance - margin : PMUSKID_MAX_PERIOD);
	return is_far;
}

static bool is_at_target(struct approach *approach, struct pt_regs *regs)
{
	struct pmuskid_step_plan *plan = &approach->stepper.plan;

	if (approach->distance > 1 || !approach->stops_at_target)
		return false;
	if (approach->event_kind == PMUSKID_EXACT_INSTRUCTIONS)
		return true;
	pmuskid_plan_step(plan, regs, 0);
	return pmuskid_plan_count_events(plan, approach->event_kind, plan->run->size);
}

/* Returns false if the counter has counted other events since its reload, such as debug traps. */
static bool await_overflow(struct approach *approach, struct pt_regs *regs)
{
	if (!approach->overflows_on_target || approach->count + 1 != approach->target.count ||
	    !is_counting(approach->event))
		return false;
	approach->state = APPROACH_AWAITING_OVERFLOW;
	approach->target_ip = regs->ip;
	approach->instruction_count = pmuskid_approach_count_instructions(approach->source);
	approach->event = NULL;
	return true;
}

static bool is_target_unreachable(const struct approach *approach, struct pt_regs *regs)
{
	const struct pmuskid_step_plan *plan = &approach->stepper.plan;

	/* The decoder knows no branches outside 64-bit mode. */
	if (approach->event_kind != PMUSKID_EXACT_INSTRUCTIONS && !user_64bit_mode(regs))
		return true;
	if (approach->stalled_steps < MIN_STALLED_STEPS)
		return false;
	return approach->stalled_steps >= MAX_STALLED_STEPS ||
	       (regs->ip == plan->start && regs->cx >= MAX_STALLED_STEPS && (long)regs->cx > 0);
}

static __always_inline u64 plan_next_step(struct approach *approach)
{
	const struct pmuskid_exact_cpu *cpu = get_cpu_state(approach);
	struct pmuskid_step_plan *plan = &approach->stepper.plan;
	enum pmuskid_exact_event kind = approach->event_kind;

	plan->cache = cpu->run_cache;
	plan->has_event_count =
		cpu->trap_overcount_streak >= MIN_OVERCOUNT_STREAK && is_counting(approach->event);
	if (!approach->stops_at_target)
		return U64_MAX;
	/* x86_run_fits() leaves room for one branch after a run's conditional ones. */
	plan->counts_branches = kind == PMUSKID_EXACT_COND_BRANCHES ||
				(kind == PMUSKID_EXACT_BRANCHES && approach->distance > 1);
	if (kind == PMUSKID_EXACT_COND_BRANCHES)
		return approach->distance;
	/* The last resort is a budget of one instruction, which is known not to be the target. */
	return max(approach->distance - 1, 1LL);
}

static u64 finish_approach(struct approach *approach)
{
	struct pmuskid_exact *exact = approach->source->sampler->exact;

	if (READ_ONCE(exact->btf) == PMUSKID_BTF_UNTESTED)
		WRITE_ONCE(exact->btf, approach->stepper.plan.btf);
	pmuskid_stepper_finish_transient(&approach->stepper);
	return 0;
}

static noinline u64 update_approach(struct approach *approach, struct pt_regs *regs)
{
	if (!approach->event) {
		struct perf_event *event = pmuskid_find_current_event(approach->source);

		if (!event)
			return finish_approach(approach);
		if (approach->state == APPROACH_AWAITING_OVERFLOW)
			return 0;
		approach->event = event;
		approach->count = read_counter(event);
	}
	if (approach->state == APPROACH_STARTING)
		begin_stepping(approach, regs);
	if (approach->state == APPROACH_SAMPLED && arm_counter(approach))
		return finish_approach(approach);

	if (is_at_target(approach, regs)) {
		if (await_overflow(approach, regs))
			return 0;
		write_sample(approach, regs, regs->ip, true);
		advance_target(approach);
	} else if (is_target_unreachable(approach, regs)) {
		write_late_sample(approach, regs);
		/* Stepping on would only fail again, so the counter is armed at any price. */
		approach->distance =
			max_t(u64, approach->distance,
			      pmuskid_margin_get(approach->source) +
				      pmuskid_exact_get_min_reload(approach->source->sampler));
	}
	if (approach->state == APPROACH_SAMPLED && arm_counter(approach))
		return finish_approach(approach);
	return plan_next_step(approach);
}

static u64 get_budget(struct pmuskid_stepper *stepper, struct pt_regs *regs)
{
	struct approach *approach = to_approach(stepper);

	/* The fast path: after a step to a taken branch, nothing but the distance has changed. */
	if (likely(approach->state == APPROACH_STEPPING && approach->event &&
		   stepper->plan.uses_btf && !approach->stops_at_target))
		return plan_next_step(approach);
	return update_approach(approach, regs);
}

static void learn_trap_overcount(struct pmuskid_exact_cpu *cpu, s64 overcount)
{
	if (overcount != cpu->trap_overcount || overcount < 0)
		cpu->trap_overcount_streak = 0;
	else if (cpu->trap_overcount_streak < MIN_OVERCOUNT_STREAK)
		cpu->trap_overcount_streak++;
	cpu->trap_overcount = overcount;
}

static unsigned int count_trapped_step(struct approach *approach, struct pt_regs *regs)
{
	const struct pmuskid_step_plan *plan = &approach->stepper.plan;
	enum pmuskid_exact_event kind = approach->event_kind;
	struct pmuskid_exact_cpu *cpu = get_cpu_state(approach);
	u64 previous_count = approach->count;
	unsigned int event_count;
	s64 counted;

	approach->count = read_counter(approach->event);
	counted = approach->count - previous_count;
	if (pmuskid_stepper_is_btf_ignored(&approach->stepper, regs))
		return kind == PMUSKID_EXACT_INSTRUCTIONS;
	if (pmuskid_plan_is_ambiguous(plan))
		return pmuskid_plan_count_to_trap(plan, kind, regs->ip,
						  max(counted - cpu->trap_overcount, 0LL));
	event_count = pmuskid_plan_count_to_trap(plan, kind, regs->ip, 0);
	learn_trap_overcount(cpu, counted - event_count);
	if (!event_count && (regs->ip == plan->start || plan->run->last.kind == X86_UNKNOWN))
		approach->stalled_steps++;
	return event_count;
}

/* No branch was taken, or the step would have ended with a trap. */
static unsigned int count_interrupted_step(struct approach *approach, struct pt_regs *regs)
{
	const struct pmuskid_step_plan *plan = &approach->stepper.plan;
	bool is_complete = pmuskid_stepper_made_syscall(&approach->stepper, regs);

	approach->event = NULL;
	return pmuskid_plan_count_events(plan, approach->event_kind,
					 is_complete ? plan->run->size : regs->ip - plan->start);
}

/* The step that has just ended had @event_count events, and the target was one of them. */
static noinline void write_passed_samples(struct approach *approach, unsigned int event_count)
{
	while (approach->distance <= event_count) {
		u64 ip = pmuskid_plan_find_event(&approach->stepper.plan, approach->event_kind,
						 approach->distance - 1);

		write_sample(approach, NULL, ip, true);
		advance_target(approach);
	}
}

static void on_step_end(struct pmuskid_stepper *stepper, struct pt_regs *regs, bool trapped)
{
	struct approach *approach = to_approach(stepper);
	unsigned int event_count = trapped ? count_trapped_step(approach, regs) :
					     count_interrupted_step(approach, regs);

	if (approach->distance <= event_count)
		write_passed_samples(approach, event_count);
	approach->distance -= event_count;
}

static const struct pmuskid_stepper_ops approach_ops = {
	.get_budget = get_budget,
	.on_step_end = on_step_end,
};

/* An overshoot of a whole period means that the interrupt for the target was lost. */
static void measure_skid(struct approach *approach, const struct pmuskid_exact_interrupt *interrupt)
{
	s64 overshoot = interrupt->count - approach->target.count;
	s64 skid = interrupt->instruction_count - approach->instruction_count - 1;

	if (overshoot < 0)
		return;
	if (overshoot < approach->target.period && approach->instruction_count >= 0 && skid >= 0) {
		approach->landing = interrupt->landing;
		approach->overshoot = overshoot;
		approach->skid = min_t(s64, skid, S32_MAX);
	}
	write_sample(approach, NULL, approach->target_ip, true);
	approach->distance = 0;
	advance_target(approach);
}

/* Returns false for an interrupt that is not the target's, such as one for an earlier period. */
static bool init_approach(struct approach *approach, struct perf_event *event,
			  const struct pmuskid_exact_interrupt *interrupt)
{
	struct pmuskid_sampler *sampler = interrupt->source->sampler;
	struct pmuskid_exact_target target = pmuskid_target_load(event);
	s64 overshoot = interrupt->count - (target.count - target.margin);

	/* Broadwell's driver rounds a period down. */
	if (overshoot < -(s64)pmuskid_exact_get_min_reload(sampler))
		return false;
	if (overshoot >= target.period && overshoot >= target.margin) {
		u64 lost_count = overshoot / target.period;

		atomic64_add(lost_count, &sampler->lost);
		target.count += lost_count * target.period;
		overshoot -= lost_count * target.period;
	}
	pmuskid_margin_raise(interrupt->source, max(overshoot, 0LL));

	approach->stepper.ops = &approach_ops;
	approach->stepper.plan.btf = READ_ONCE(sampler->exact->btf);
	approach->stepper.plan.needs_branch_source = true;
	approach->source = interrupt->source;
	approach->event_kind = sampler->config.exact_event;
	approach->stops_at_target = must_stop_at_target(&sampler->config);
	approach->target = target;
	approach->landing = interrupt->landing;
	approach->overshoot = overshoot;
	approach->skid = -1;
	return true;
}

/* An ordinary sample of the overflow, for a thread that cannot be stepped now. */
static void skip_approach(struct approach *approach, struct perf_event *event)
{
	struct pt_regs *regs = current_pt_regs();

	write_sample(approach, regs, regs->ip, false);
	approach->target.count += approach->target.period;
	pmuskid_target_store(event, approach->target);
}

void pmuskid_approach_handle_interrupt(const struct pmuskid_exact_interrupt *interrupt)
{
	struct pmuskid_stepper *stepper = pmuskid_stepper_activate(current);
	struct approach *approach;
	struct perf_event *event;

	/* The counter runs on while its thread is stepped, and may overflow again. */
	if (stepper && stepper->ops == &approach_ops &&
	    to_approach(stepper)->source == interrupt->source) {
		if (to_approach(stepper)->state == APPROACH_AWAITING_OVERFLOW)
			measure_skid(to_approach(stepper), interrupt);
		return;
	}
	event = pmuskid_find_current_event(interrupt->source);
	if (!event)
		return;
	/* After a failure, the next interrupt counts this one as lost. */
	approach = kzalloc(sizeof(*approach), GFP_ATOMIC | __GFP_NOWARN);
	if (approach && init_approach(approach, event, interrupt)) {
		static_assert(offsetof(struct approach, stepper) == 0);

		if (pmuskid_stepper_start_transient(&approach->stepper, interrupt->source->sampler))
			return;
		skip_approach(approach, event);
	}
	kfree(approach);
}
