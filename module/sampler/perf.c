// SPDX-License-Identifier: GPL-2.0-only
/* The perf back end: pinned kernel counters, with our overflow handler instead of perf's. */
#include <linux/sched/clock.h>

#include "arch/x86/nmi_regs.h"
#include "core/access.h"
#include "perf.h"
#include "sample.h"

static DEFINE_PER_CPU(u64, period_seed);

static bool is_ibs(const struct pmuskid_counter *counter)
{
	return counter->index == PMUSKID_INDEX_IBS;
}

/* The event's count at its next overflow. The stored value is 0 until the first one. */
static u64 get_overflow_count(struct perf_event *event)
{
	return READ_ONCE(pmuskid_counter_overflow_count(event)) ?: event->attr.sample_period;
}

/*
 * The driver has reloaded the counter and subtracted the overshoot from the new period, unless the
 * overshoot was a whole period or more. The count gives the overshoot without that limit. But if
 * the driver reloaded without calling the handler, an interrupt was lost: the count is then a
 * period ahead, and the subtracted amount is the overshoot.
 */
static u64 get_overshoot_after_reload(struct pmuskid_sampler *sampler, struct perf_event *event)
{
	u64 period = pmuskid_counter_get_next_period(event);
	u64 overshoot = pmuskid_counter_get_count(event) - get_overflow_count(event);
	u64 subtracted = period - pmuskid_counter_get_period_left(event), lost;

	if (overshoot == subtracted || (!subtracted && overshoot % period))
		return overshoot;
	lost = DIV_ROUND_CLOSEST_ULL(overshoot - min(overshoot, subtracted), period);
	atomic64_add(max(lost, 1ULL), &sampler->lost);
	return subtracted;
}

static void detect_storm(struct pmuskid_sampler *sampler, u64 overshoot, u64 period)
{
	unsigned int *count = this_cpu_ptr(sampler->high_overshoot_count);

	if (overshoot < period >> PMUSKID_HIGH_OVERSHOOT_SHIFT)
		*count = 0;
	else if (++*count > PMUSKID_MAX_HIGH_OVERSHOOTS)
		pmuskid_session_abort(&sampler->session, PMUSKID_REASON_NMI_STORM);
}

/* Sets @hit's overshoot and period. The driver's next reload will use @next_period. */
static void read_counter_overflow(struct pmuskid_sampler *sampler, struct perf_event *event,
				  u64 next_period, struct pmuskid_sample_data *hit)
{
	u64 overshoot, period;
	s64 period_left;

	/* Newer kernels update and reload a PEBS event only after its handler. */
	if (event->attr.precise_ip)
		pmuskid_counter_update(event);
	period_left = pmuskid_counter_get_period_left(event);
	if (period_left > 0) {
		overshoot = get_overshoot_after_reload(sampler, event);
		period = pmuskid_counter_get_next_period(event);
	} else {
		overshoot = -period_left;
		period = next_period;
		period_left = overshoot < period ? period - overshoot : period;
	}
	hit->extra = pmuskid_encode_overshoot(overshoot);
	pmuskid_counter_overflow_count(event) = pmuskid_counter_get_count(event) + period_left;
	pmuskid_counter_current_period(event) = period;
	if (!event->attr.exclude_kernel)
		detect_storm(sampler, overshoot, hit->period);
}

/*
 * Fills @hit from a PEBS or IBS record, whose values perf has put in @regs and @data. Returns false
 * if the sample is at an excluded privilege level, which IBS cannot filter.
 */
static bool read_precise_record(const struct pmuskid_source *source, struct perf_sample_data *data,
				struct pt_regs *regs, struct pmuskid_sample_data *hit,
				u64 *register_values)
{
	const struct pmuskid_config *config = &source->sampler->config;
	bool in_kernel = pmuskid_is_kernel_address(hit->ip);

	hit->misc = pmuskid_get_cpumode(in_kernel);
#ifdef CONFIG_X86_64
	hit->landing = pmuskid_get_nmi_regs();
	if (regs->flags & PERF_EFLAGS_EXACT)
		hit->misc |= PERF_RECORD_MISC_EXACT_IP;
#endif
	if (data->sample_flags & PERF_SAMPLE_ADDR)
		hit->data_address = data->addr;
	if (data->sample_flags & PERF_SAMPLE_WEIGHT_TYPE)
		hit->latency = data->weight.full;
	if (!is_ibs(source->counter)) {
		if (config->sample_type & PERF_SAMPLE_REGS_INTR) {
			pmuskid_regs_copy(register_values, regs);
			hit->regs = register_values;
		}
		return true;
	}
	if (data->sample_flags & PERF_SAMPLE_RAW) {
		hit->raw = data->raw->frag.data;
		hit->raw_size = data->raw->frag.size;
	}
	return config->flags & (in_kernel ? PMUSKID_CONFIG_KERNEL : PMUSKID_CONFIG_USER);
}

static u64 choose_next_period(const struct pmuskid_source *source, struct perf_event *event)
{
	struct pmuskid_sampler *sampler = source->sampler;
	u64 period;

	/* The handler cannot disable its event, so it silences it until the session is disarmed. */
	if (unlikely(pmuskid_session_is_aborted(&sampler->session)))
		return PMUSKID_MAX_PERIOD;
	if (!sampler->config.spread)
		return pmuskid_counter_get_next_period(event);
	period = pmuskid_draw_period(sampler, this_cpu_ptr(&period_seed));
	return is_ibs(source->counter) ? round_up(period, 16) : period;
}

static noinline void handle_overflow(struct perf_event *event, struct perf_sample_data *data,
				     struct pt_regs *regs)
{
	const struct pmuskid_source *source = event->overflow_handler_context;
	struct pmuskid_sampler *sampler = source->sampler;
	u64 next_period = choose_next_period(source, event), register_values[PMUSKID_NR_REGS];
	struct pmuskid_sample_data hit = {
		.landing = regs,
		.ip = instruction_pointer(regs),
		.misc = pmuskid_get_cpumode(!user_mode(regs)),
		.time = local_clock(),
		.period = pmuskid_counter_current_period(event) ?: event->attr.sample_period,
	};

	if (source->counter->type == PERF_TYPE_SOFTWARE) {
		hit.extra = pmuskid_encode_overshoot(pmuskid_counter_get_timer_delay(event));
		pmuskid_counter_current_period(event) = next_period;
	} else if (is_ibs(source->counter)) {
		hit.period = data->period;
	} else {
		read_counter_overflow(sampler, event, next_period, &hit);
	}
	pmuskid_counter_set_next_period(event, next_period);

	if (unlikely(pmuskid_counter_is_throttled(event))) {
		hit.extra |= PMUSKID_EXTRA_THROTTLED;
		atomic64_inc(&sampler->throttled);
		pmuskid_session_notify_throttled(&sampler->session);
	}
	if ((event->attr.precise_ip || is_ibs(source->counter)) &&
	    !read_precise_record(source, data, regs, &hit, register_values))
		return;
	if (data->sample_flags & PERF_SAMPLE_BRANCH_STACK) {
		hit.branches = data->br_stack->entries;
		hit.nr_branches = data->br_stack->nr;
	}
	pmuskid_sample_write(source, &hit);
}

/*
 * The fast path, for a non-precise counter without optional sample fields. It leaves a lost
 * interrupt, a large overshoot, throttling and a ring that needs attention to handle_overflow().
 * The event is updated first, so that few values have to be saved across local_clock().
 */
static __always_inline void handle_plain_overflow(struct perf_event *event,
						  struct perf_sample_data *data,
						  struct pt_regs *regs, bool with_period)
{
	struct pmuskid_sampler *sampler =
		((struct pmuskid_source *)event->overflow_handler_context)->sampler;
	u64 period = pmuskid_counter_get_next_period(event);
	u64 overshoot = period - pmuskid_counter_get_period_left(event);
	u64 overflow_count = pmuskid_counter_get_count(event) - overshoot;
	u64 elapsed_period = pmuskid_counter_current_period(event);
	struct pmuskid_ring *ring = sampler->rings[smp_processor_id()];

	static_assert(PMUSKID_MAX_PERIOD >> 4 <= PMUSKID_EXTRA_OVERSHOOT);
	if (unlikely(overflow_count != pmuskid_counter_overflow_count(event) ||
		     overshoot >= period >> 4 || !ring || !pmuskid_ring_has_space(ring) ||
		     pmuskid_counter_is_throttled(event) ||
		     pmuskid_session_is_aborted(&sampler->session))) {
		handle_overflow(event, data, regs);
		return;
	}
	__this_cpu_write(*sampler->high_overshoot_count, 0);
	pmuskid_counter_overflow_count(event) = overflow_count + period;
	pmuskid_counter_current_period(event) = period;
	if (with_period && sampler->config.spread)
		pmuskid_counter_set_next_period(
			event, pmuskid_draw_period(sampler, this_cpu_ptr(&period_seed)));
	pmuskid_sample_write_fast(ring, pmuskid_get_cpumode(!user_mode(regs)),
				  instruction_pointer(regs), local_clock(), smp_processor_id(),
				  overshoot + 1, with_period, elapsed_period);
}

static void handle_fixed_overflow(struct perf_event *event, struct perf_sample_data *data,
				  struct pt_regs *regs)
{
	handle_plain_overflow(event, data, regs, false);
}

static void handle_varied_overflow(struct perf_event *event, struct perf_sample_data *data,
				   struct pt_regs *regs)
{
	handle_plain_overflow(event, data, regs, true);
}

static perf_overflow_handler_t choose_handler(const struct pmuskid_source *source)
{
	const struct pmuskid_sampler *sampler = source->sampler;

	if (!pmuskid_sampler_has_fast_path(sampler) || sampler->precise ||
	    source->counter->type == PERF_TYPE_SOFTWARE)
		return handle_overflow;
	if (sampler->config.sample_type & PERF_SAMPLE_PERIOD)
		return handle_varied_overflow;
	return sampler->config.spread ? handle_overflow : handle_fixed_overflow;
}

static struct perf_event *create_event(struct pmuskid_source *source, struct perf_event_attr *attr,
				       int cpu, struct task_struct *task)
{
	const struct pmuskid_sampler *sampler = source->sampler;
	struct perf_event *event;

	/* Only the fields that the driver has to collect */
	attr->sample_type = sampler->config.sample_type &
			    (PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK |
			     PERF_SAMPLE_WEIGHT | PERF_SAMPLE_REGS_INTR);
	if (attr->sample_type & PERF_SAMPLE_REGS_INTR)
		attr->sample_regs_intr =
			IS_ENABLED(CONFIG_X86_64) ? PMUSKID_REGS_X86 : PMUSKID_REGS_ARM64;
	/* Perf sets defaults for the depth and the privilege bits only in perf_event_open(). */
	attr->sample_max_stack = PMUSKID_MAX_BRANCHES;
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY |
					   (attr->exclude_user ? 0 : PERF_SAMPLE_BRANCH_USER) |
					   (attr->exclude_kernel ? 0 : PERF_SAMPLE_BRANCH_KERNEL);

	event = pmuskid_counter_create(source->counter, attr, cpu, task, choose_handler(source),
				       source);
	/* On a hybrid part, a CPU accepts only the encoding for its own core type. */
	if (cpu >= 0 && sampler->config.nr_counters > 1 &&
	    PTR_ERR_OR_ZERO(event) == pmuskid_reason_to_error(EVENT))
		return NULL;
	return event;
}

/* After a lost interrupt the counter keeps running, until the driver next reloads it. */
static u64 count_overdue_periods(struct perf_event *event)
{
	const struct pmuskid_source *source = event->overflow_handler_context;
	s64 overshoot = pmuskid_counter_get_count(event);

	if (source->counter->type == PERF_TYPE_SOFTWARE || is_ibs(source->counter))
		return 0;
	/* The count is read first, so an interrupt in between can only reduce the difference. */
	smp_rmb();
	overshoot -= get_overflow_count(event);
	return overshoot > 0 ? div64_u64(overshoot, pmuskid_counter_get_next_period(event)) : 0;
}

static int claim_backend(struct pmuskid_sampler *sampler)
{
	const struct pmuskid_config *config = &sampler->config;
	int err;

	if (config->flags & PMUSKID_CONFIG_BATCH)
		return -EINVAL;
	if (sampler->precise && !IS_ENABLED(CONFIG_X86_64))
		return pmuskid_reason_to_error(NO_PRECISE);
	for (unsigned int i = 0; i < config->nr_counters; i++) {
		/* IBS registers hold kernel and physical addresses at any privilege level. */
		if (is_ibs(&config->counters[i]) && !sampler->see_kernel)
			return pmuskid_check_kernel_access() ?: -EPERM;
	}
	sampler->high_overshoot_count = alloc_percpu(unsigned int);
	if (!sampler->high_overshoot_count)
		return -ENOMEM;
	err = IS_ENABLED(CONFIG_X86_64) && sampler->precise ? pmuskid_nmi_regs_enable() : 0;
	if (err)
		free_percpu(sampler->high_overshoot_count);
	return err;
}

static void release_backend(struct pmuskid_sampler *sampler)
{
	if (IS_ENABLED(CONFIG_X86_64) && sampler->precise)
		pmuskid_nmi_regs_disable();
	free_percpu(sampler->high_overshoot_count);
}

const struct pmuskid_sampler_backend pmuskid_perf_backend = {
	.claim = claim_backend,
	.release = release_backend,
	.create = create_event,
	.count_overdue_periods = count_overdue_periods,
};
