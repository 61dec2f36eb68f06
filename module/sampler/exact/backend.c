// SPDX-License-Identifier: GPL-2.0-only
/*
 * The counters of an exact session. Their NMI handler only notes what it saw and queues irq_work, so
 * all samples are written outside NMI context, and each ring has one writer at a time.
 */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "approach.h"
#include "backend.h"
#include "margin.h"
#include "sampler/sample.h"
#include "stepper/stepper.h"
#include "target.h"

/* Retired instructions, on every Intel and AMD core */
#define RAW_INSTRUCTIONS 0xc0

#define RUN_CACHE_SIZE SZ_256K /* for each CPU */

#define UNSUPPORTED_FLAGS (PMUSKID_CONFIG_KERNEL | PMUSKID_CONFIG_CPUS | PMUSKID_CONFIG_BATCH)
#define UNSUPPORTED_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT)

static void handle_overflow(struct perf_event *event, struct perf_sample_data *data,
			    struct pt_regs *regs)
{
	const struct pmuskid_source *source = event->overflow_handler_context;
	struct pmuskid_sampler *sampler = source->sampler;
	struct pmuskid_exact_cpu *cpu = this_cpu_ptr(sampler->exact->cpus);

	if (READ_ONCE(cpu->is_interrupt_pending))
		return;
	cpu->interrupt = (struct pmuskid_exact_interrupt){
		.source = source,
		.task = current,
		.count = pmuskid_counter_get_count(event),
		.landing = user_mode(regs) || sampler->see_kernel ? regs->ip : 0,
		.instruction_count = pmuskid_exact_measures_skid(sampler) ?
					     pmuskid_approach_count_instructions(source) :
					     -1,
	};
	WRITE_ONCE(cpu->is_interrupt_pending, true);
	pmuskid_stepper_queue_work(&cpu->work);
}

/* If the NMI came within a context switch, the thread's next interrupt counts this one as lost. */
static void handle_work(struct irq_work *work)
{
	struct pmuskid_exact_cpu *cpu = container_of(work, struct pmuskid_exact_cpu, work);

	if (cpu->interrupt.task == current &&
	    READ_ONCE(cpu->interrupt.source->sampler->exact->is_enabled))
		pmuskid_approach_handle_interrupt(&cpu->interrupt);
	barrier(); /* an NMI may overwrite cpu->interrupt from here on */
	WRITE_ONCE(cpu->is_interrupt_pending, false);
}

/* If the first target is nearer than the margin, its sample may be late. */
static void set_first_target(struct perf_event *event, u64 period, u64 distance)
{
	const struct pmuskid_source *source = event->overflow_handler_context;
	u64 margin = min(pmuskid_margin_get(source), distance - source->sampler->min_period);

	pmuskid_counter_load_disabled(event, distance - margin, period);
	pmuskid_target_store(event, (struct pmuskid_exact_target){ distance, period, margin });
}

static struct perf_event *create_event(struct pmuskid_source *source, struct perf_event_attr *attr,
				       int cpu, struct task_struct *task)
{
	struct perf_event *event = pmuskid_counter_create_core(source->counter, 1, attr, cpu, task,
							       handle_overflow, source);

	if (IS_ERR(event))
		return event;
	set_first_target(event, attr->sample_period, attr->sample_period);
	WRITE_ONCE(source->sampler->exact->is_enabled, true);
	return event;
}

static struct perf_event *create_instruction_counter(struct perf_event *event,
						     struct task_struct *task)
{
	const struct pmuskid_source *source = event->overflow_handler_context;
	const struct pmuskid_counter counter = { .type = pmuskid_counter_get_pmu_type(event),
						 .config = RAW_INSTRUCTIONS };
	struct perf_event_attr attr = { .pinned = 1,
					.inherit = event->attr.inherit,
					.exclude_kernel = 1 };

	if (!pmuskid_exact_measures_skid(source->sampler))
		return NULL;
	/* It has no period, so the handler is never called; but perf keeps no context without one. */
	return pmuskid_counter_create_core(&counter, 1, &attr, -1, task, handle_overflow,
					   pmuskid_exact_get_margin_state(source));
}

/* A target belongs to one thread, so its event must stay with that thread. */
static void init_inherited_event(struct perf_event *event, u64 period, u64 distance)
{
	pmuskid_counter_prevent_swap(event);
	set_first_target(event, period, distance);
}

static void cancel_approaches(struct pmuskid_sampler *sampler)
{
	WRITE_ONCE(sampler->exact->is_enabled, false);
	/* handle_work() runs with interrupts disabled, so after this it starts no approach. */
	synchronize_rcu();
	pmuskid_stepper_cancel_transients(sampler);
}

static u64 get_max_margin(const struct pmuskid_sampler *sampler)
{
	u64 margin = 0;

	for (unsigned int i = 0; i < sampler->config.nr_counters; i++)
		margin = max(margin, pmuskid_margin_get(&sampler->sources[i]));
	return margin;
}

static void free_state(struct pmuskid_sampler *sampler)
{
	struct pmuskid_exact *exact = sampler->exact;
	int cpu;

	if (exact->cpus) {
		for_each_possible_cpu(cpu) {
			irq_work_sync(&per_cpu_ptr(exact->cpus, cpu)->work);
			kvfree(per_cpu_ptr(exact->cpus, cpu)->run_cache);
		}
	}
	free_percpu(exact->cpus);
	kfree(exact);
	sampler->exact = NULL;
}

static int init_state(struct pmuskid_sampler *sampler)
{
	struct pmuskid_exact *exact = sampler->exact;
	int cpu;

	for (unsigned int i = 0; i < sampler->config.nr_counters; i++)
		pmuskid_margin_init(&sampler->sources[i]);
	exact->cpus = alloc_percpu_gfp(struct pmuskid_exact_cpu, GFP_KERNEL_ACCOUNT);
	if (!exact->cpus)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		struct pmuskid_exact_cpu *state = per_cpu_ptr(exact->cpus, cpu);

		init_irq_work(&state->work, handle_work);
		state->period_seed = cpu;
		if (!sampler->rings[cpu])
			continue;
		state->run_cache = pmuskid_run_cache_create(RUN_CACHE_SIZE, cpu_to_node(cpu));
		if (!state->run_cache)
			return -ENOMEM;
	}
	return 0;
}

static int claim_backend(struct pmuskid_sampler *sampler)
{
	const struct pmuskid_config *config = &sampler->config;
	int err;

	if (config->exact_event > PMUSKID_EXACT_COND_BRANCHES ||
	    config->margin > PMUSKID_MAX_PERIOD || config->backend != PMUSKID_BACKEND_PERF ||
	    config->flags & UNSUPPORTED_FLAGS || config->sample_type & UNSUPPORTED_FIELDS ||
	    sampler->precise)
		return -EINVAL;
	sampler->exact = kzalloc(sizeof(*sampler->exact), GFP_KERNEL_ACCOUNT);
	if (!sampler->exact)
		return -ENOMEM;
	err = init_state(sampler);
	if (!err)
		err = pmuskid_stepper_get_hooks();
	if (err)
		free_state(sampler);
	return err;
}

static void release_backend(struct pmuskid_sampler *sampler)
{
	pmuskid_stepper_put_hooks();
	free_state(sampler);
}

const struct pmuskid_sampler_backend pmuskid_exact_backend = {
	.claim = claim_backend,
	.release = release_backend,
	.create = create_event,
	.create_companion = create_instruction_counter,
	.init_inherited = init_inherited_event,
	.cancel = cancel_approaches,
	.get_margin = get_max_margin,
};
