// SPDX-License-Identifier: GPL-2.0-only
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/tick.h>

#include "calibrate.h"
#include "core/access.h"
#include "period_control.h"
#include "tick_session.h"

#define TIMER_FLAGS (PMUSKID_TICK_DISCIPLINE | PMUSKID_TICK_HRTIMER)
#define HEARTBEAT_JIFFIES (HZ / 10)

#define to_tick_session(pointer, member) container_of(pointer, struct tick_session, member)

static int check_config(const struct pmuskid_tick_config *config)
{
	bool watchdog = config->flags & PMUSKID_TICK_WATCHDOG;
	int err = pmuskid_counters_validate(config->counters, config->nr_counters);

	if (err)
		return err;
	if (config->flags & ~(watchdog ? PMUSKID_TICK_WATCHDOG : TIMER_FLAGS) || config->reserved)
		return -EINVAL;
	if (config->period < (watchdog ? PMUSKID_MIN_LIMIT : PMUSKID_MIN_TICK) ||
	    config->period > PMUSKID_MAX_TICK)
		return pmuskid_reason_to_error(PERIOD);
	if (!watchdog)
		return pmuskid_check_system_access();
	err = pmuskid_check_kernel_access();
	/* The watchdog requires NMI delivery of counter overflows. */
	return err || IS_ENABLED(CONFIG_X86_64) ? err : -EOPNOTSUPP;
}

static enum hrtimer_restart on_hrtimer(struct hrtimer *timer)
{
	struct tick_session *tick = to_tick_session(timer, hrtimer);

	if (pmuskid_session_is_aborted(&tick->session))
		return HRTIMER_NORESTART;
	tick_write_record(tick->hrtimer_ring, ktime_get_mono_fast_ns(), tick->hrtimer_tick_count++);
	hrtimer_forward_now(timer, tick->period_ns);
	return HRTIMER_RESTART;
}

static void schedule_heartbeat(struct cpu_tick *state)
{
	WRITE_ONCE(state->stalled_ns, 0);
	state->last_heartbeat_ns = ktime_get_mono_fast_ns();
	queue_delayed_work_on(state->cpu, system_highpri_wq, &state->heartbeat, HEARTBEAT_JIFFIES);
}

static void run_heartbeat(struct work_struct *work)
{
	struct cpu_tick *state = container_of(work, struct cpu_tick, heartbeat.work);

	/* Perf never reschedules an evicted pinned event unless it is enabled again. */
	if (pmuskid_counter_is_evicted(state->event)) {
		perf_event_enable(state->event);
		state->status.unscheduled += ktime_get_mono_fast_ns() - state->last_heartbeat_ns;
	}
	tick_recover_lost_interrupt(state);
	schedule_heartbeat(state);
}

/* Returns U64_MAX if the kernel does not account idle time. */
static u64 get_idle_ns(int cpu)
{
	u64 idle = get_cpu_idle_time_us(cpu, NULL);

	return idle == U64_MAX ? idle : (idle + get_cpu_iowait_time_us(cpu, NULL)) * NSEC_PER_USEC;
}

static int start_ticking(struct cpu_tick *state)
{
	struct tick_session *tick = state->tick;
	u64 scaled_period;
	int err;

	if (!state->calibrated) {
		err = tick_calibrate(state);
		if (err)
			return err;
		state->start_ns = ktime_get_mono_fast_ns();
		state->idle_at_start_ns = get_idle_ns(state->cpu);
	}
	state->count_offset = state->status.count - pmuskid_counter_get_count(state->event);
	state->estimated_rate = state->nominal_rate;
	state->output_ring = state->ring;
	state->tick_limit = U64_MAX;
	schedule_heartbeat(state);
	state->last_interrupt_ns = ktime_get_mono_fast_ns();
	state->next_tick_ns = state->last_interrupt_ns + tick->period_ns;
	if (tick->hrtimer_ring)
		hrtimer_start(&tick->hrtimer, state->next_tick_ns + tick->period_ns / 2,
			      HRTIMER_MODE_ABS_PINNED_HARD);
	scaled_period = (tick->period_ns - state->dead_time_ns) * state->nominal_rate;
	state->period_events = scaled_period >> RATE_SHIFT;
	state->period_fraction = scaled_period & RATE_MASK;
	return tick_enable_counter(state, state->period_events);
}

static void stop_cpu(struct pmuskid_cpu_client *client, unsigned int cpu)
{
	struct cpu_tick *state = xa_load(&to_tick_session(client, cpu_client)->cpu_ticks, cpu);

	if (!state || !state->event)
		return;
	WRITE_ONCE(state->status.online, false);
	cancel_delayed_work_sync(&state->heartbeat);
	hrtimer_cancel(&state->tick->hrtimer);
	perf_event_release_kernel(state->event);
	state->event = NULL;
	irq_work_sync(&state->watchdog.ipi);
}

static int start_cpu(struct pmuskid_cpu_client *client, unsigned int cpu)
{
	struct tick_session *tick = to_tick_session(client, cpu_client);
	struct perf_event_attr attr = {
		.sample_period = PMUSKID_MAX_PERIOD,
		.pinned = 1,
		.disabled = 1,
	};
	struct cpu_tick *state = xa_load(&tick->cpu_ticks, cpu);
	struct perf_event *event;
	int err;

	if (!state)
		return 0;
	event = pmuskid_counter_create_core(tick->config.counters, tick->config.nr_counters, &attr,
					    cpu, NULL, tick_handle_overflow, state);
	if (IS_ERR(event))
		return PTR_ERR(event);
	state->event = event;
	err = start_ticking(state);
	if (err)
		stop_cpu(client, cpu);
	else
		WRITE_ONCE(state->status.online, true);
	return err;
}

static void abort_on_start_error(struct pmuskid_cpu_client *client, int err)
{
	pmuskid_session_abort(&to_tick_session(client, cpu_client)->session,
			      pmuskid_error_to_reason(err) ?: PMUSKID_REASON_UNSCHEDULED);
}

/* Sets *@ring only on success. */
static int create_ring(struct tick_session *tick, int cpu, struct pmuskid_ring **ring)
{
	size_t record_size = is_watchdog(tick) ? sizeof(struct pmuskid_alarm) :
						 sizeof(struct pmuskid_tick_record);
	struct pmuskid_ring *created =
		pmuskid_ring_create(&tick->session, cpu_to_node(cpu), tick->config.ring_size,
				    tick->config.wakeup, record_size);

	if (!IS_ERR(created))
		*ring = created;
	return PTR_ERR_OR_ZERO(created);
}

static int create_cpu_tick(struct tick_session *tick, int cpu)
{
	struct cpu_tick *state = kzalloc_node(sizeof(*state), GFP_KERNEL_ACCOUNT, cpu_to_node(cpu));
	int err;

	if (!state || xa_insert(&tick->cpu_ticks, cpu, state, GFP_KERNEL_ACCOUNT)) {
		kfree(state);
		return -ENOMEM;
	}
	state->tick = tick;
	state->cpu = cpu;
	INIT_DELAYED_WORK(&state->heartbeat, run_heartbeat);
	err = create_ring(tick, cpu, &state->ring);
	watchdog_init(&state->watchdog, cpu, tick->config.period, state->ring, tick->pid_ns);
	if (!err && tick->config.flags & PMUSKID_TICK_HRTIMER)
		err = create_ring(tick, cpu, &tick->hrtimer_ring);
	return err;
}

static int create_cpu_ticks(struct tick_session *tick)
{
	cpumask_var_t cpus;
	int cpu, err;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	err = pmuskid_get_cpus(cpus, tick->config.cpus, tick->config.cpus_size);
	if (!err && !is_watchdog(tick) && cpumask_weight(cpus) != 1)
		err = -EINVAL;
	if (!err && !cpumask_intersects(cpus, cpu_online_mask))
		err = -ENXIO;
	for_each_cpu(cpu, cpus) {
		if (!err)
			err = create_cpu_tick(tick, cpu);
	}
	free_cpumask_var(cpus);
	return err;
}

static int tick_create(struct pmuskid_session *session, void __user *arg, size_t size)
{
	struct tick_session *tick = to_tick_session(session, session);
	struct pmuskid_tick_config *config = &tick->config;
	int err = copy_struct_from_user(config, sizeof(*config), arg, size);

	xa_init(&tick->cpu_ticks);
	if (!err)
		err = check_config(config);
	if (err)
		return err;
	hrtimer_setup(&tick->hrtimer, on_hrtimer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	tick->period_ns = config->period / (is_watchdog(tick) ? WATCHDOG_SAMPLES_PER_LIMIT : 1);
	tick->pid_ns = get_pid_ns(task_active_pid_ns(current));
	tick->cpu_client = (struct pmuskid_cpu_client){ start_cpu, stop_cpu, abort_on_start_error };
	session->backend = PMUSKID_BACKEND_PERF;
	session->counter = config->counters[0];
	session->period = config->period;

	err = create_cpu_ticks(tick);
	if (!err)
		err = pmuskid_cpu_client_register(&tick->cpu_client);
	if (!err)
		pmuskid_session_set_state(session, PMUSKID_STATE_RUNNING);
	return err;
}

static void tick_disarm(struct pmuskid_session *session)
{
	pmuskid_cpu_client_unregister(&to_tick_session(session, session)->cpu_client);
}

static void tick_destroy(struct pmuskid_session *session)
{
	struct tick_session *tick = to_tick_session(session, session);
	struct cpu_tick *state;
	unsigned long cpu;

	tick_disarm(session);
	xa_for_each(&tick->cpu_ticks, cpu, state) {
		pmuskid_ring_put(state->ring);
		kfree(state);
	}
	xa_destroy(&tick->cpu_ticks);
	pmuskid_ring_put(tick->hrtimer_ring);
	if (tick->pid_ns)
		put_pid_ns(tick->pid_ns);
}

static void read_status(struct cpu_tick *state, struct pmuskid_tick_status *status)
{
	/* The handler keeps running, so the fields may differ by one tick. */
	*status = data_race(state->status);
	status->cpu = state->cpu;
	if (!state->start_ns)
		return;
	status->elapsed = ktime_get_mono_fast_ns() - state->start_ns;
	status->idle = get_idle_ns(state->cpu);
	if (status->idle != U64_MAX)
		status->idle -= min(status->idle, state->idle_at_start_ns);
}

static int get_status(struct tick_session *tick, void __user *arg, size_t size)
{
	struct pmuskid_tick_status status;
	struct cpu_tick *state;
	u32 cpu;

	if (size < sizeof(cpu))
		return -EINVAL;
	if (get_user(cpu, (u32 __user *)arg))
		return -EFAULT;
	state = xa_load(&tick->cpu_ticks, cpu);
	if (!state)
		return -ENXIO;
	read_status(state, &status);
	return pmuskid_copy_out(arg, size, &status, sizeof(status));
}

static long tick_ioctl(struct pmuskid_session *session, unsigned int cmd, unsigned long arg)
{
	struct tick_session *tick = to_tick_session(session, session);
	struct cpu_tick *state;

	switch (PMUSKID_UNSIZED(cmd)) {
	case PMUSKID_IOC_TICK_RING:
		if (arg == PMUSKID_RING_HRTIMER && tick->hrtimer_ring)
			return pmuskid_ring_open_fd(tick->hrtimer_ring);
		state = xa_load(&tick->cpu_ticks, arg);
		return state ? pmuskid_ring_open_fd(state->ring) : -ENXIO;
	case PMUSKID_UNSIZED(PMUSKID_IOC_TICK_STATUS):
		return get_status(tick, (void __user *)arg, _IOC_SIZE(cmd));
	default:
		return -ENOTTY;
	}
}

static __poll_t tick_poll(struct pmuskid_session *session)
{
	struct tick_session *tick = to_tick_session(session, session);
	bool readable = tick->hrtimer_ring && pmuskid_ring_is_readable(tick->hrtimer_ring);
	struct cpu_tick *state;
	unsigned long cpu;

	xa_for_each(&tick->cpu_ticks, cpu, state)
		readable |= pmuskid_ring_is_readable(state->ring);
	return readable ? EPOLLIN | EPOLLRDNORM : 0;
}

static void tick_get_stats(struct pmuskid_session *session, struct pmuskid_stats *stats)
{
	struct pmuskid_tick_status status;
	struct cpu_tick *state;
	unsigned long cpu;

	xa_for_each(&to_tick_session(session, session)->cpu_ticks, cpu, state) {
		read_status(state, &status);
		stats->count += status.count;
		stats->time_enabled += status.elapsed;
		stats->time_running += status.elapsed - status.unscheduled;
		stats->lost += status.lost;
		stats->delivered += READ_ONCE(state->ring->delivered);
		stats->dropped += READ_ONCE(state->ring->dropped);
	}
	stats->produced = stats->delivered + stats->dropped;
}

const struct pmuskid_session_type pmuskid_tick_type = {
	.name = "tick",
	.nr = _IOC_NR(PMUSKID_IOC_TICK),
	.size = sizeof(struct tick_session),
	.create = tick_create,
	.ioctl = tick_ioctl,
	.poll = tick_poll,
	.stats = tick_get_stats,
	.disarm = tick_disarm,
	.destroy = tick_destroy,
};
