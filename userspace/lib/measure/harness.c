// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/resource.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/stats.h"
#include "base/sysfs.h"
#include "builtin.h"
#include "harness.h"
#include "pmu/perf_open.h"
#include "position.h"

constexpr uint64_t DEFAULT_REACH = 1U << 24;
constexpr uint64_t MAX_REACH = 1ULL << 32;
/* An IBS record has no registers to tell the iteration by, so its probe is one long iteration. */
constexpr uint64_t IBS_STEP_COUNT = 1U << 17;
constexpr int WARM_UP_TRIALS = 15;
/* A skid is late from this multiple of the median, but not below rr's largest margin. */
constexpr int64_t LATE_SKID_FACTOR = 10;
constexpr int64_t MIN_LATE_SKID = 10000;
constexpr int64_t GRACE_PERIOD_US = 2000;

/* What was observed during a trial, apart from its values. */
struct trial_state {
	struct harness *harness;
	struct trial *trial;
	uint32_t sample_flags;
	bool has_sample;
	bool is_other_task;
	bool is_in_kernel;
	bool had_irqs_off;
	bool has_migration;
	bool has_context_switch;
	bool has_run_unswitched; /* the probe reached its end without a context switch or a sample */
	bool has_smi;
	bool has_tick;
};

static bool uses_ibs(const struct harness *harness)
{
	return harness->event.encodings[0].precision == PMUSKID_PRECISION_IBS;
}

/* Short, so that another interrupt seldom comes first, and random, to cover the whole body. */
static uint64_t choose_period(const struct harness *harness)
{
	const struct pmuskid_encoding *encoding = &harness->event.encodings[0];
	uint64_t period, range, step = MAX(encoding->period_step, 1);

	if (harness->period)
		return harness->period;
	if (harness->probe.has_static_events && !uses_ibs(harness)) {
		period = 32;
		range = MAX(harness->probe.loop_event_count, 1);
	} else if (harness->probe.has_trigger_events) {
		period = 4;
		range = 4;
	} else {
		/* Time passes in the kernel too, so the period must outlast the arming ioctl. */
		period = harness->event.cause == PMUSKID_CAUSE_CLOCK ? 40000 : 8192;
		range = period / 2;
	}
	period = MAX(period, encoding->min_period) +
		 g_rand_int_range(harness->rng, 0, (gint32)range);
	return (period + step - 1) / step * step;
}

/* Enough iterations for @period and the reach. */
static uint64_t get_max_iterations(const struct harness *harness, uint64_t period)
{
	const uint64_t max_steps_per_ns = 50; /* also a bound for each cycle */
	const struct probe *probe = &harness->probe;
	uint64_t period_iterations = period * max_steps_per_ns / probe->loop_length;

	if (uses_ibs(harness))
		return 1;
	if (probe->has_static_events || probe->has_trigger_events)
		period_iterations = period / MAX(probe->loop_event_count, 1);
	return period_iterations + harness->reach / probe->loop_length + 2;
}

static bool had_irqs_off([[maybe_unused]] const struct pmuskid_sample *sample)
{
#ifdef __x86_64__
	const unsigned int flags_register = 9, interrupt_flag = 0x200;
	uint64_t flags;

	/* The registers of a precise sample are those of the record, not of the landing. */
	return sample->ip == sample->landing &&
	       pmuskid_regs_get(&sample->regs, flags_register, &flags) && !(flags & interrupt_flag);
#else
	return false;
#endif
}

static int handle_sample(const struct pmuskid_sample *sample, unsigned int, void *context)
{
	struct trial_state *state = context;
	struct harness *harness = state->harness;
	struct pmuskid_shot *result = &state->trial->result;

	if (state->has_sample)
		return 0;
	state->has_sample = true;
	state->sample_flags = sample->flags;
	state->is_other_task = uses_ibs(harness) && sample->tid != gettid();
	state->is_in_kernel =
		sample->landing_in_kernel ||
		(sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	state->had_irqs_off = sample->landing_in_kernel && had_irqs_off(sample);
	trial_evaluate_sample(state->trial, &harness->probe, &harness->event, sample);
	/* perf restarts a user-only timer that expires in the kernel, for another whole period. */
	if (harness->event.cause == PMUSKID_CAUSE_CLOCK &&
	    harness->backend == PMUSKID_BACKEND_USER && !harness->event.kernel &&
	    result->overshoot != PMUSKID_UNKNOWN)
		result->overshoot %= (int64_t)result->period;
	if (harness->on_sample)
		harness->on_sample(sample, harness->context);
	return 0;
}

static long get_context_switch_count(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

/*
 * Perf's driver discards an interrupt that arrives while its task is switched out. On a machine that
 * has late interrupts, a context switch in the probe thus leaves it unknown whether one was lost.
 */
static enum pmuskid_label label_missing_interrupt(const struct trial_state *state)
{
	const struct harness *harness = state->harness;

	if (!state->has_run_unswitched && harness->backend != PMUSKID_BACKEND_MSR &&
	    harness->max_skid >= harness->min_late_skid)
		return PMUSKID_LABEL_SWITCHED;
	return PMUSKID_LABEL_LOST;
}

/* The probe ended without a sample. Waits briefly, disarms, and labels the trial if none came. */
static int handle_missing_sample(struct trial_state *state, const __u64 *ring_head)
{
	struct harness *harness = state->harness;
	struct pmuskid_shot *result = &state->trial->result;
	int64_t deadline = g_get_monotonic_time() + GRACE_PERIOD_US;
	uint64_t head = __atomic_load_n(ring_head, __ATOMIC_RELAXED),
		 late_count = harness->stats.late;
	int err;

	state->has_run_unswitched = get_context_switch_count() == harness->context_switch_count;
	err = pmuskid_session_read(harness->session, handle_sample, state);
	while (!state->has_sample && __atomic_load_n(ring_head, __ATOMIC_RELAXED) == head &&
	       g_get_monotonic_time() < deadline)
		;
	if (!err)
		err = pmuskid_session_stop(harness->session);
	if (!err)
		err = pmuskid_session_read(harness->session, handle_sample, state);
	if (err || state->has_sample)
		return err;

	g_usleep(GRACE_PERIOD_US);
	err = pmuskid_session_stats(harness->session, &harness->stats);
	if (!err && harness->stats.reason)
		return fail_reason(harness->stats.reason, 0);
	if (harness->stats.late > late_count)
		result->label = PMUSKID_LABEL_LATE;
	else if (harness->event.cause == PMUSKID_CAUSE_CLOCK)
		result->label = PMUSKID_LABEL_KERNEL;
	else if (harness->stats.count < result->period)
		result->label = PMUSKID_LABEL_NO_OVERFLOW;
	else
		result->label = label_missing_interrupt(state);
	return err;
}

/* @start_ns is CLOCK_MONOTONIC_COARSE, which advances at each tick and costs no system call. */
static void detect_disturbances(struct trial_state *state, int64_t start_ns)
{
	struct harness *harness = state->harness;
	uint64_t smi_count = harness->smi_count;
	long context_switch_count = harness->context_switch_count;

	state->has_tick = read_clock_ns(CLOCK_MONOTONIC_COARSE) != start_ns;
	state->has_migration = sched_getcpu() != harness->cpu;
	harness->context_switch_count = get_context_switch_count();
	state->has_context_switch = harness->context_switch_count != context_switch_count;
	if (harness->smi_fd >= 0 &&
	    read(harness->smi_fd, &harness->smi_count, sizeof(smi_count)) > 0)
		state->has_smi = harness->smi_count != smi_count;
}

void harness_reset_disturbances(struct harness *harness)
{
	detect_disturbances(&(struct trial_state){ .harness = harness }, 0);
}

static bool is_excess_unusual(const struct harness *harness, int64_t excess)
{
	return excess != PMUSKID_UNKNOWN && harness->median_excess != PMUSKID_UNKNOWN &&
	       excess != harness->median_excess;
}

/*
 * Some CPUs count a few events for the interrupt itself, and not always the same number. That is
 * so if at least a tenth of the otherwise clean trials have a small excess other than the median.
 */
static bool is_varying_overcount(struct harness *harness, int64_t excess)
{
	bool is_overcount =
		excess >= 0 && excess <= MAX_OVERCOUNT && is_excess_unusual(harness, excess);

	harness->clean_count++;
	harness->overcount_count += is_overcount;
	return is_overcount && harness->overcount_count >= MAX(harness->clean_count / 10, 3);
}

static enum pmuskid_label choose_label(const struct trial_state *state)
{
	const struct pmuskid_shot *result = &state->trial->result;
	struct harness *harness = state->harness;
	bool is_throttled = state->sample_flags & PMUSKID_EXTRA_THROTTLED;

	if (state->sample_flags & PMUSKID_EXTRA_LATE || result->skid >= harness->min_late_skid)
		return PMUSKID_LABEL_LATE;
	if (state->has_migration)
		return PMUSKID_LABEL_MIGRATED;
	/* The module announces throttling from a worker, which takes the CPU after the sample. */
	if ((state->has_context_switch && !is_throttled) || state->is_other_task)
		return PMUSKID_LABEL_SWITCHED;
	if (state->is_in_kernel)
		return state->had_irqs_off ? PMUSKID_LABEL_MASKED : PMUSKID_LABEL_KERNEL;
	if (result->landed && !probe_contains_address(&harness->probe, result->landing))
		return PMUSKID_LABEL_BEYOND_REACH;
	if (state->trial->has_syscall)
		return PMUSKID_LABEL_KERNEL;
	if (state->has_smi)
		return PMUSKID_LABEL_SMI;
	if (state->has_tick)
		return PMUSKID_LABEL_INTERRUPTED;
	/* Throttling begins at the sample, so it must not hide the earlier causes above. */
	if (is_throttled)
		return PMUSKID_LABEL_THROTTLED;
	if (result->skid != PMUSKID_UNKNOWN && result->skid < 0)
		return PMUSKID_LABEL_EARLY;
	if (is_varying_overcount(harness, result->excess))
		return PMUSKID_LABEL_CLEAN;
	return is_excess_unusual(harness, result->excess) ? PMUSKID_LABEL_DISAGREE :
							    PMUSKID_LABEL_CLEAN;
}

/*
 * With the user back end, a counter whose interrupt was lost stays armed. Linux reloads it when it
 * next schedules the task in, so a sample with a context switch before it and an overshoot of over
 * a period may come from a second overflow.
 */
static bool may_be_second_overflow(const struct trial_state *state)
{
	const struct pmuskid_shot *result = &state->trial->result;
	const struct harness *harness = state->harness;

	return state->has_context_switch && harness->backend == PMUSKID_BACKEND_USER &&
	       harness->event.cause != PMUSKID_CAUSE_CLOCK &&
	       result->overshoot >= MAX((int64_t)result->period, harness->min_late_skid);
}

int harness_run_trial(struct harness *harness, struct trial *trial)
{
	struct trial_state state = { .harness = harness, .trial = trial };
	struct pmuskid_shot *result = &trial->result;
	struct oneshot_request arming;
	int64_t start_ns;
	long ret;
	int err;

	if (harness->heartbeat)
		__atomic_add_fetch(harness->heartbeat, 1, __ATOMIC_RELAXED);
	trial_init(trial, choose_period(harness));
	trial->max_iterations = get_max_iterations(harness, result->period);
	err = session_prepare_oneshot(harness->session, result->period, &arming);
	if (err)
		return err;

	start_ns = read_clock_ns(CLOCK_MONOTONIC_COARSE);
	ret = probe_run(&harness->probe, &arming, trial->max_iterations, &trial->iteration_count);
	if (ret < 0)
		return session_fail_oneshot(harness->session, ret);
	err = pmuskid_session_read(harness->session, handle_sample, &state);
	if (!err && !state.has_sample)
		err = handle_missing_sample(&state, arming.head);
	if (err)
		return err;
	detect_disturbances(&state, start_ns);
	if (may_be_second_overflow(&state)) {
		trial_init(trial, result->period);
		result->label = label_missing_interrupt(&state);
	} else if (state.has_sample || state.has_migration) {
		result->label = choose_label(&state);
	}
	/* An interrupt before the overflow inflated the count, so the overflow's position is wrong. */
	if (result->skid < 0 ||
	    (result->label < PMUSKID_LABEL_EARLY && result->label != PMUSKID_LABEL_LATE &&
	     is_excess_unusual(harness, result->excess)))
		result->skid = PMUSKID_UNKNOWN;
	if (!state.has_context_switch)
		harness->max_skid = MAX(harness->max_skid, result->skid);
	/* The counter stays on its CPU, so no later trial could overflow on another. */
	return state.has_migration ? bind_to_cpu(harness->cpu) : 0;
}

/* Fills the caches, and finds the median skid and excess that later trials are compared with. */
static int run_warm_up(struct harness *harness)
{
	g_autoptr(pmuskid_dist) skids = pmuskid_dist_new(""), excesses = pmuskid_dist_new("");
	int no_overflow_count = 0;
	struct trial trial;

	harness->is_warm = true;
	for (int i = 0; i < WARM_UP_TRIALS && !is_cancelled(); i++) {
		int err = harness_run_trial(harness, &trial);

		if (err)
			return err;
		pmuskid_dist_add(skids, trial.result.skid, trial.result.skid != PMUSKID_UNKNOWN);
		pmuskid_dist_add(excesses, trial.result.excess,
				 trial.result.excess != PMUSKID_UNKNOWN);
		no_overflow_count += trial.result.label == PMUSKID_LABEL_NO_OVERFLOW;
	}
	if (no_overflow_count > WARM_UP_TRIALS * 2 / 3)
		return fail(
			-EOPNOTSUPP,
			"%s counts nothing in the %s probe; try another probe, and see whether 'pmuskid info' finds the counters dead",
			harness->event.name, harness->probe.name);
	harness->median_excess =
		pmuskid_dist_count(excesses) ? pmuskid_dist_quantile(excesses, 0.5) : 0;
	for (int64_t excess = 0; excess <= MAX_OVERCOUNT; excess++) {
		if (excess != harness->median_excess)
			harness->overcount_count += dist_count_above(excesses, excess - 1) -
						    dist_count_above(excesses, excess);
	}
	harness->min_late_skid = LATE_SKID_FACTOR * MAX(MIN_LATE_SKID / LATE_SKID_FACTOR,
							pmuskid_dist_quantile(skids, 0.5));
	return 0;
}

/* Intel counts SMIs in an MSR, which perf offers to root. */
static int open_smi_counter(void)
{
	const uint64_t smi_config = 4;
	struct perf_event_attr attr = { .size = sizeof(attr), .config = smi_config };

	if (access("/sys/bus/event_source/devices/msr/events/smi", F_OK))
		return -1;
	attr.type = (uint32_t)read_number("/sys/bus/event_source/devices/msr/type");
	return perf_open(&attr, 0, -1, -1, "SMIs");
}

int harness_attach(struct harness *harness)
{
	g_autofree char *cpus = g_strdup_printf("%d", harness->cpu);
	const struct pmuskid_session_options options = {
		.event = &harness->event,
		.backend = harness->backend,
		.cpus = cpus,
		.cpu_wide = uses_ibs(harness), /* Linux 6.1's IBS cannot follow a task. */
		.registers = true,
		.branches = harness->samples_branches,
		.ring_size = PMUSKID_MIN_RING,
	};
	int err = session_open_oneshot(&options, &harness->session);

	if (!err && harness->period)
		err = period_check(&harness->event, harness->period);
	if (err)
		return err;
	harness->event = harness->session->event;
	harness->backend = pmuskid_session_backend(harness->session);
	harness->stats = (struct pmuskid_stats){};
	harness->smi_fd = open_smi_counter();
	harness_reset_disturbances(harness);
	return harness->is_warm ? 0 : run_warm_up(harness);
}

void harness_detach(struct harness *harness)
{
	pmuskid_session_close(g_steal_pointer(&harness->session));
	if (harness->smi_fd >= 0)
		close(harness->smi_fd);
	harness->smi_fd = -1;
}

int harness_open(struct harness *harness, const struct pmuskid_measure_options *options, int cpu)
{
	g_autoptr(GByteArray) builtin_body = g_byte_array_new();
	struct pmuskid_event *event = &harness->event;
	struct pmuskid_probe_code builtin;
	int err;

	*harness = (struct harness){
		.event = *options->event,
		.backend = options->backend,
		.cpu = cpu,
		.smi_fd = -1,
		.period = options->period,
		.reach = options->reach ?: DEFAULT_REACH,
		.rng = g_rand_new_with_seed(1),
		.median_excess = PMUSKID_UNKNOWN,
		.min_late_skid = INT64_MAX,
	};
	if (harness->reach > MAX_REACH)
		return fail(-EINVAL, "the reach can be at most %" PRIu64 " instructions",
			    MAX_REACH);
	/* Timers and IBS keep running in the kernel, so excluding it would only hide their samples. */
	if (uses_ibs(harness))
		event->kernel = true;
	else if (!event->privilege_given && event->cause != PMUSKID_CAUSE_CLOCK)
		event->kernel = false;

	err = options->code ?
		      0 :
		      get_builtin_probe(options->probe, event->cause, &builtin, builtin_body);
	if (!err)
		err = probe_build(&harness->probe, options->code ?: &builtin, event->cause,
				  uses_ibs(harness) ? IBS_STEP_COUNT : 0);
	if (uses_ibs(harness))
		harness->reach = harness->probe.loop_length;
	return err;
}

void harness_close(struct harness *harness)
{
	harness_detach(harness);
	probe_destroy(&harness->probe);
	g_clear_pointer(&harness->rng, g_rand_free);
}
