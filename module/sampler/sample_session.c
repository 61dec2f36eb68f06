// SPDX-License-Identifier: GPL-2.0-only
/* The sampling session type: validation of its configuration, its ioctls and its life cycle. */
#include <linux/nospec.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "core/access.h"
#include "events.h"
#include "exact/backend.h"
#include "msr/msr.h"
#include "perf.h"
#include "sample.h"
#include "sample_session.h"
#include "sideband.h"
#include "task_events.h"

#define TASK_FLAGS (PMUSKID_CONFIG_THREADS | PMUSKID_CONFIG_INHERIT | PMUSKID_CONFIG_ON_EXEC)
#define PRIVILEGE_FLAGS (PMUSKID_CONFIG_USER | PMUSKID_CONFIG_KERNEL)
#define VALID_FLAGS                                                                  \
	(TASK_FLAGS | PRIVILEGE_FLAGS | PMUSKID_CONFIG_CPUS | PMUSKID_CONFIG_BATCH | \
	 PMUSKID_CONFIG_PAIR | PMUSKID_CONFIG_SIDEBAND | PMUSKID_CONFIG_SKID |       \
	 PMUSKID_CONFIG_LAZY_RINGS)

/* x86 counters cannot be relied on to overflow again after a single event. */
#define COUNTER_MIN_PERIOD 2
/* IBS has no privilege filter, so a period must be longer than the NMI's return path. */
#define IBS_MIN_PERIOD 4096

static struct pmuskid_sampler *to_sampler(struct pmuskid_session *session)
{
	return container_of(session, struct pmuskid_sampler, session);
}

static int validate_config(const struct pmuskid_config *config)
{
	u32 flags = config->flags;

	if (flags & ~VALID_FLAGS || !(flags & PRIVILEGE_FLAGS) || config->reserved ||
	    config->pid < 0)
		return -EINVAL;
	if (flags & PMUSKID_CONFIG_CPUS && (flags & TASK_FLAGS || config->pid))
		return -EINVAL;
	if ((config->sample_type & ~(u64)PMUSKID_SAMPLE_OPTIONAL) != PMUSKID_SAMPLE_ALWAYS)
		return -EINVAL;
	if (config->backend != PMUSKID_BACKEND_PERF && config->backend != PMUSKID_BACKEND_MSR)
		return -EINVAL;
	if (!config->exact_event && (config->margin || flags & PMUSKID_CONFIG_SKID))
		return -EINVAL;
	return pmuskid_counters_validate(config->counters, config->nr_counters);
}

static int check_access(const struct pmuskid_config *config)
{
	int err = config->flags & PMUSKID_CONFIG_CPUS ? pmuskid_check_system_access() : 0;

	if (err)
		return err;
	return config->flags & PMUSKID_CONFIG_KERNEL ? pmuskid_check_kernel_access() : 0;
}

static int set_period_range(struct pmuskid_sampler *sampler, u64 period, u64 spread)
{
	if (period > PMUSKID_MAX_PERIOD || spread > period / 2 ||
	    period + spread > PMUSKID_MAX_PERIOD || period - spread < sampler->min_period)
		return pmuskid_reason_to_error(PERIOD);
	WRITE_ONCE(sampler->period_range, (period - spread) | (2 * spread + 1) << 32);
	sampler->session.period = period;
	return 0;
}

static int set_mean_period(struct pmuskid_sampler *sampler, u64 period)
{
	const struct pmuskid_config *config = &sampler->config;

	if (!config->spread)
		return -EINVAL;
	if (period > PMUSKID_MAX_PERIOD)
		return pmuskid_reason_to_error(PERIOD);
	return set_period_range(sampler, period,
				div64_u64(period * config->spread, config->period));
}

static int apply_config(struct pmuskid_sampler *sampler)
{
	const struct pmuskid_config *config = &sampler->config;

	sampler->backend = &pmuskid_perf_backend;
	if (config->backend == PMUSKID_BACKEND_MSR) {
#ifdef CONFIG_X86_64
		sampler->backend = &pmuskid_msr_backend;
#else
		return pmuskid_reason_to_error(NO_PMU);
#endif
	}
	if (config->exact_event) {
		if (!PMUSKID_CAN_STEP)
			return -EOPNOTSUPP;
		sampler->backend = &pmuskid_exact_backend;
	}
	sampler->session.backend = config->backend;
	sampler->session.counter = config->counters[0];
	sampler->min_period = config->counters[0].index == PMUSKID_INDEX_IBS ? IBS_MIN_PERIOD :
									       COUNTER_MIN_PERIOD;
	sampler->pid_ns = get_pid_ns(task_active_pid_ns(current));
	sampler->see_kernel = !pmuskid_check_kernel_access();
	for (unsigned int i = 0; i < config->nr_counters; i++) {
		const struct pmuskid_counter *counter = &config->counters[i];

		sampler->sources[i] =
			(struct pmuskid_source){ sampler, counter, PMUSKID_SAMPLE_ID(i) };
		sampler->precise |= counter->precise || counter->index == PMUSKID_INDEX_IBS;
	}
	return set_period_range(sampler, config->period, config->spread);
}

static int allocate_buffers(struct pmuskid_sampler *sampler)
{
	const struct pmuskid_config *config = &sampler->config;
	int cpu, err;

	sampler->rings = kcalloc(nr_cpu_ids, sizeof(*sampler->rings), GFP_KERNEL_ACCOUNT);
	if (!sampler->rings || !zalloc_cpumask_var(&sampler->cpus, GFP_KERNEL) ||
	    !zalloc_cpumask_var(&sampler->restarted_cpus, GFP_KERNEL))
		return -ENOMEM;
	err = pmuskid_get_cpus(sampler->cpus, config->cpus, config->cpus_size);
	if (err)
		return err;
	for_each_cpu(cpu, sampler->cpus) {
		struct pmuskid_ring *ring = __pmuskid_ring_create(
			&sampler->session, cpu_to_node(cpu), config->ring_size, config->wakeup,
			pmuskid_sample_get_max_size(config),
			config->flags & PMUSKID_CONFIG_LAZY_RINGS);

		if (IS_ERR(ring))
			return PTR_ERR(ring);
		sampler->rings[cpu] = ring;
	}
	return config->flags & PMUSKID_CONFIG_SIDEBAND ? pmuskid_sideband_create(sampler) : 0;
}

static int create_sampler(struct pmuskid_session *session, void __user *arg, size_t size)
{
	struct pmuskid_sampler *sampler = to_sampler(session);
	struct pmuskid_config *config = &sampler->config;
	int err;

	pmuskid_events_init(sampler);
	err = copy_struct_from_user(config, sizeof(*config), arg, size);
	if (!err)
		err = validate_config(config);
	if (!err)
		err = check_access(config);
	if (!err)
		err = apply_config(sampler);
	if (!err)
		err = allocate_buffers(sampler);
	if (!err)
		err = sampler->backend->claim(sampler);
	if (err)
		return err;
	sampler->claimed = true;

	if (config->flags & PMUSKID_CONFIG_CPUS)
		return pmuskid_events_attach_cpus(sampler);
	session->target = pmuskid_pid_get(config->pid);
	err = pmuskid_events_attach_task(sampler);
	if (!err && config->flags & PMUSKID_CONFIG_ON_EXEC) {
		pmuskid_session_set_state(session, PMUSKID_STATE_RUNNING);
		pmuskid_events_start_rescheduling(sampler);
	}
	return err;
}

static void disarm_sampler(struct pmuskid_session *session)
{
	pmuskid_events_release(to_sampler(session));
}

static void destroy_sampler(struct pmuskid_session *session)
{
	struct pmuskid_sampler *sampler = to_sampler(session);

	pmuskid_events_destroy(sampler);
	if (sampler->claimed)
		sampler->backend->release(sampler);
	pmuskid_sideband_destroy(sampler->sideband);
	for (int cpu = 0; sampler->rings && cpu < nr_cpu_ids; cpu++)
		pmuskid_ring_put(sampler->rings[cpu]);
	kfree(sampler->rings);
	free_cpumask_var(sampler->restarted_cpus);
	free_cpumask_var(sampler->cpus);
	if (sampler->pid_ns)
		put_pid_ns(sampler->pid_ns);
}

static int start_sampling(struct pmuskid_sampler *sampler)
{
	/* Threads created since the configuration have disabled copies, which we cannot enable. */
	if (sampler->config.flags & PMUSKID_CONFIG_INHERIT &&
	    sampler->session.state == PMUSKID_STATE_STOPPED)
		pmuskid_events_release(sampler);
	if (sampler->session.target && list_empty(&sampler->events)) {
		int err = pmuskid_events_attach_task(sampler);

		if (err)
			return err;
	}
	pmuskid_events_start_rescheduling(sampler);
	/* The state changes first, so that no sample lacks its sideband records. */
	pmuskid_session_set_state(&sampler->session, PMUSKID_STATE_RUNNING);
	pmuskid_events_enable(sampler);
	return 0;
}

static int stop_sampling(struct pmuskid_sampler *sampler)
{
	pmuskid_events_disable(sampler);
	/*
	 * No exported call disables inherited copies or cancels enable_on_exec, so such events are
	 * released, and a later start creates new ones. That also ends an exact session's stepping.
	 */
	if (sampler->config.flags & (PMUSKID_CONFIG_INHERIT | PMUSKID_CONFIG_ON_EXEC) ||
	    sampler->exact) {
		pmuskid_events_release(sampler);
		sampler->config.flags &= ~PMUSKID_CONFIG_ON_EXEC;
	}
	pmuskid_session_set_state(&sampler->session, PMUSKID_STATE_STOPPED);
	return 0;
}

static int arm_oneshot(struct pmuskid_sampler *sampler, u64 period)
{
	if (sampler->config.flags & (TASK_FLAGS | PMUSKID_CONFIG_BATCH) || sampler->exact ||
	    (!sampler->session.target && cpumask_weight(sampler->cpus) > 1))
		return -EINVAL;
	if (!period || period > PMUSKID_MAX_PERIOD)
		return pmuskid_reason_to_error(PERIOD);

	/*
	 * The netlink notification is sent before the event is enabled: if kernel mode is counted,
	 * every later instruction counts towards @period.
	 */
	pmuskid_session_set_state(&sampler->session, PMUSKID_STATE_RUNNING);
	sampler->config.period = PMUSKID_MAX_PERIOD;
	sampler->config.spread = 0;
	set_period_range(sampler, PMUSKID_MAX_PERIOD, 0);
	pmuskid_events_load_oneshot(sampler, period);
	pmuskid_events_enable(sampler);
	return 0;
}

static int open_ring(struct pmuskid_sampler *sampler, unsigned long cpu)
{
	struct pmuskid_ring *ring;

	if (cpu >= nr_cpu_ids)
		return -ENXIO;
	ring = sampler->rings[array_index_nospec(cpu, nr_cpu_ids)];
	return ring ? pmuskid_ring_open_fd(ring) : -ENXIO;
}

static long handle_ioctl(struct pmuskid_session *session, unsigned int cmd, unsigned long arg)
{
	struct pmuskid_sampler *sampler = to_sampler(session);

	if ((cmd == PMUSKID_IOC_START || cmd == PMUSKID_IOC_ARM) &&
	    pmuskid_session_is_aborted(session))
		return pmuskid_session_get_abort_error(session);
	switch (cmd) {
	case PMUSKID_IOC_START:
		return arg ? -EINVAL : start_sampling(sampler);
	case PMUSKID_IOC_STOP:
		return arg ? -EINVAL : stop_sampling(sampler);
	case PMUSKID_IOC_ARM:
		return arm_oneshot(sampler, arg);
	case PMUSKID_IOC_PERIOD:
		return set_mean_period(sampler, arg);
	case PMUSKID_IOC_RING:
		return open_ring(sampler, arg);
	case PMUSKID_IOC_SIDEBAND:
		if (!sampler->sideband)
			return -EINVAL;
		return pmuskid_sideband_read(sampler->sideband, (void __user *)arg);
	default:
		return -ENOTTY;
	}
}

static __poll_t poll_sampler(struct pmuskid_session *session)
{
	struct pmuskid_sampler *sampler = to_sampler(session);
	int cpu;

	if (sampler->sideband && pmuskid_sideband_is_readable(sampler->sideband))
		return EPOLLIN | EPOLLRDNORM;
	for_each_cpu(cpu, sampler->cpus) {
		if (pmuskid_ring_is_readable(sampler->rings[cpu]))
			return EPOLLIN | EPOLLRDNORM;
	}
	return 0;
}

static void get_sampler_stats(struct pmuskid_session *session, struct pmuskid_stats *stats)
{
	struct pmuskid_sampler *sampler = to_sampler(session);

	pmuskid_sampler_read(sampler, stats);
	stats->dropped = atomic64_read(&sampler->dropped_without_ring);
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		if (!sampler->rings[cpu])
			continue;
		stats->delivered += READ_ONCE(sampler->rings[cpu]->delivered);
		stats->dropped += READ_ONCE(sampler->rings[cpu]->dropped);
	}
	stats->produced = stats->delivered + stats->dropped;
	stats->lost += atomic64_read(&sampler->lost);
	stats->late = atomic64_read(&sampler->late);
	stats->throttled = atomic64_read(&sampler->throttled);
	if (sampler->backend->get_margin)
		stats->margin = sampler->backend->get_margin(sampler);
	if (sampler->sideband)
		stats->dropped_sideband = pmuskid_sideband_get_dropped(sampler->sideband);
}

static int init_sampler_type(void)
{
	int err = pmuskid_task_events_init();

	if (err)
		return err;
	err = pmuskid_msr_init();
	if (err)
		pmuskid_task_events_exit();
	return err;
}

static void exit_sampler_type(void)
{
	pmuskid_msr_exit();
	pmuskid_task_events_exit();
}

const struct pmuskid_session_type pmuskid_sampler_type = {
	.name = "sample",
	.nr = _IOC_NR(PMUSKID_IOC_CONFIGURE),
	.size = sizeof(struct pmuskid_sampler),
	.init = init_sampler_type,
	.exit = exit_sampler_type,
	.create = create_sampler,
	.ioctl = handle_ioctl,
	.poll = poll_sampler,
	.stats = get_sampler_stats,
	.disarm = disarm_sampler,
	.destroy = destroy_sampler,
};
