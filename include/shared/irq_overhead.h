/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Calibration of an interrupt's overhead (struct pmuskid_toll): its cost outside the tracepoints,
 * in the hardware and in the entry and exit code. A short loop is timed repeatedly while one
 * injected interrupt is pending. The interrupted trial is longer by the handler, which the
 * tracepoints measure, and by the overhead. The module calibrates ring 0, and the library user mode.
 */
#ifndef PMUSKID_SHARED_IRQ_OVERHEAD_H
#define PMUSKID_SHARED_IRQ_OVERHEAD_H

/* Each side's own region API, whose functions have the same names */
#ifdef __KERNEL__
#include <linux/pmuskid_region.h>
#else
#include <pmuskid/region.h>
#endif

#include "irq_breakdown.h"

#define OVERHEAD_SAMPLES 31
#define OVERHEAD_MIN_SAMPLES 5
#define OVERHEAD_TIMEOUT_NS 100000000 /* for each path */
#define OVERHEAD_LOOP_ITERATIONS 1000
#define OVERHEAD_MIN_TRIAL_NS 20 /* a coarse clock may report 0 */
#define OVERHEAD_MIN_DELAY_NS 10000
#define OVERHEAD_MAX_DELAY_NS 2560000

/* A value of enum pmuskid_path that stands for no interrupt, or for no overhead. */
#define PATH_NONE PMUSKID_PATHS

struct overhead_samples {
	unsigned int count;
	__s64 values[PMUSKID_UNITS][OVERHEAD_SAMPLES]; /* sorted */
};

struct calibrator;

/* Times one call of the calibrator's region, into its span. */
typedef void (*trial_fn)(struct calibrator *calibrator);

struct calibrator {
	/* Schedules an interrupt, as PMUSKID_IOC_METER_PROVOKE does. Returns nonzero on failure. */
	int (*inject_interrupt)(struct calibrator *calibrator, unsigned int path, __u32 delay_ns);
	trial_fn run_softirq_trial; /* a loop trial that no softirq thread preempts; or NULL */
	int has_threaded_softirqs;  /* PREEMPT_RT */
	struct pmuskid_region *region;
	struct pmuskid_span span;
	struct overhead_samples samples;
};

/* A baseline is valid only for the same machine code, so these two must not be inlined. */
static __attribute__((__noinline__, __unused__)) void run_empty_trial(struct calibrator *calibrator)
{
	pmuskid_region_begin(calibrator->region, &calibrator->span);
	pmuskid_region_end(&calibrator->span);
	__asm__ __volatile__(""); /* a tail call would put the epilogue into the region */
}

static __attribute__((__noinline__, __unused__)) void run_loop_trial(struct calibrator *calibrator)
{
	pmuskid_region_begin(calibrator->region, &calibrator->span);
	for (unsigned int i = 0; i < OVERHEAD_LOOP_ITERATIONS; i++)
		__asm__ __volatile__("");
	pmuskid_region_end(&calibrator->span);
}

/* Whether a trial contains exactly the interrupts that an injection on @path causes. */
static inline int trial_matches_path(const struct calibrator *calibrator, unsigned int path)
{
	static const __u8 expected[PMUSKID_PATHS][PMUSKID_CLASSES] = {
		[PMUSKID_PATH_TIMER] = { [PMUSKID_CLASS_IRQ] = 1 },
		[PMUSKID_PATH_VECTOR] = { [PMUSKID_CLASS_IRQ] = 2 },
		[PMUSKID_PATH_DEVICE] = { [PMUSKID_CLASS_IRQ] = 1 },
		[PMUSKID_PATH_SOFTIRQ] = { [PMUSKID_CLASS_IRQ] = 1, [PMUSKID_CLASS_SOFTIRQ] = 1 },
		[PMUSKID_PATH_NMI] = { [PMUSKID_CLASS_NMI] = 1 },
		[PMUSKID_PATH_SWITCH] = { [PMUSKID_CLASS_PREEMPTED] = 1 },
	};
	/* The two softirq entries are the thread's wake-up and the timer's softirq in it. */
	static const __u8 threaded_switch[PMUSKID_CLASSES] = {
		[PMUSKID_CLASS_IRQ] = 1,
		[PMUSKID_CLASS_SOFTIRQ] = 2,
		[PMUSKID_CLASS_PREEMPTED] = 1,
	};
	const struct pmuskid_timing *timing = &calibrator->span.timing;
	int is_threaded = path == PMUSKID_PATH_SWITCH && calibrator->has_threaded_softirqs;

	if (path == PATH_NONE || !timing->disturbed)
		return path == PATH_NONE && !timing->disturbed;
	for (unsigned int i = 0; i < PMUSKID_CLASSES; i++) {
		if (timing->ledger.classes[i].count !=
		    (is_threaded ? threaded_switch : expected[path])[i])
			return 0;
	}
	return 1;
}

/* Inserts @cost minus @baseline. Noise can make that difference negative. */
static inline void insert_overhead_sample(struct overhead_samples *samples, const __u64 *cost,
					  const __u64 *baseline)
{
	for_each_unit(unit) {
		__s64 *values = samples->values[unit], excess = cost[unit] - baseline[unit];
		unsigned int i;

		for (i = samples->count; i && values[i - 1] > excess; i--)
			values[i] = values[i - 1];
		values[i] = excess;
	}
	samples->count++;
}

/* The cost is the median, and the spread its larger distance to the first and last deciles. */
static inline void summarize_overhead(struct pmuskid_toll *overhead,
				      const struct overhead_samples *samples)
{
	unsigned int count = samples->count;

	overhead->samples = count;
	for_each_unit(unit) {
		const __s64 *values = samples->values[unit];
		__s64 median = values[count / 2], below = median - values[count / 10];
		__s64 above = values[count - 1 - count / 10] - median;

		overhead->cost[unit] = median > 0 ? median : 0;
		overhead->spread[unit] = below > above ? below : above;
	}
}

/*
 * Repeats @run_trial until one matches @path. Returns 0 after twice @delay_ns: the interrupt arrived
 * between two trials, or together with another.
 */
static inline int wait_for_trial(struct calibrator *calibrator, unsigned int path,
				 trial_fn run_trial, __u32 delay_ns)
{
	for (__u64 elapsed_ns = 0; elapsed_ns < 2ULL * delay_ns;) {
		run_trial(calibrator);
		if (trial_matches_path(calibrator, path))
			return 1;
		elapsed_ns += calibrator->span.timing.gross[PMUSKID_NS] + OVERHEAD_MIN_TRIAL_NS;
	}
	return 0;
}

/*
 * Sets @overhead to a trial's median cost beyond @baseline and its handlers, and leaves it
 * unchanged if too few trials match.
 */
static inline void measure_overhead(struct calibrator *calibrator, unsigned int path,
				    trial_fn run_trial, const __u64 *baseline,
				    struct pmuskid_toll *overhead)
{
	struct pmuskid_timing *timing = &calibrator->span.timing;
	struct overhead_samples *samples = &calibrator->samples;
	__u32 delay_ns = OVERHEAD_MIN_DELAY_NS;
	__u64 remaining_ns = OVERHEAD_TIMEOUT_NS;

	samples->count = 0;
	for (unsigned int i = 0; remaining_ns && samples->count < OVERHEAD_SAMPLES; i++) {
		/* The varying offset moves the interrupt to different instructions of the trial. */
		if (path != PATH_NONE &&
		    calibrator->inject_interrupt(calibrator, path, delay_ns + i * 389 % 4096))
			break;
		remaining_ns = subtract_saturating(remaining_ns, delay_ns);
		if (wait_for_trial(calibrator, path, run_trial, delay_ns)) {
			if (timing->disturbed)
				cost_subtract(timing->gross, timing->ledger.handlers);
			insert_overhead_sample(samples, timing->gross, baseline);
			delay_ns = delay_ns > OVERHEAD_MIN_DELAY_NS ? delay_ns / 2 : delay_ns;
		} else if (delay_ns < OVERHEAD_MAX_DELAY_NS) {
			delay_ns *= 2;
		}
	}
	calibrator->inject_interrupt(calibrator, PATH_NONE, 0);
	if (samples->count >= OVERHEAD_MIN_SAMPLES)
		summarize_overhead(overhead, samples);
}

/* Estimates an unmeasured overhead by @similar, adding 1/@divisor of the cost to the spread. */
static inline void derive_overhead(struct pmuskid_toll *overhead,
				   const struct pmuskid_toll *similar, unsigned int divisor)
{
	overhead->samples = 0;
	for_each_unit(unit) {
		overhead->cost[unit] = similar->cost[unit];
		overhead->spread[unit] = similar->spread[unit] + similar->cost[unit] / divisor;
	}
}

/*
 * Measures the costs that depend on the privilege level: that of an @empty region, and the
 * overheads of the timer, IPIs, softirqs and NMIs. A device interrupt cannot be injected, so its
 * overhead is the timer's plus @dispatch_cost, the cost of the generic IRQ layer.
 */
static inline void calibrate_overheads(struct calibrator *calibrator, const __u64 *dispatch_cost,
				       struct pmuskid_toll *empty, struct pmuskid_toll *paths)
{
	static const __u64 zero_cost[PMUSKID_UNITS];
	struct pmuskid_toll *timer = &paths[PMUSKID_PATH_TIMER], *nmi = &paths[PMUSKID_PATH_NMI];
	struct pmuskid_toll *vector = &paths[PMUSKID_PATH_VECTOR], baseline;
	struct pmuskid_toll *softirq = &paths[PMUSKID_PATH_SOFTIRQ];
	struct pmuskid_toll *device = &paths[PMUSKID_PATH_DEVICE];

	/* A failed measurement keeps ring 0's value only for the paths that do not depend on mode. */
	*empty = baseline = *timer = *nmi = *vector = (struct pmuskid_toll){};
	measure_overhead(calibrator, PATH_NONE, run_empty_trial, zero_cost, empty);
	measure_overhead(calibrator, PATH_NONE, run_loop_trial, zero_cost, &baseline);
	measure_overhead(calibrator, PMUSKID_PATH_TIMER, run_loop_trial, baseline.cost, timer);
	measure_overhead(calibrator, PMUSKID_PATH_NMI, run_loop_trial, baseline.cost, nmi);
	if (!nmi->samples)
		derive_overhead(nmi, timer, 1);
	/* A timer interrupt triggers the remaining paths, so its overhead joins the baseline. */
	cost_add(baseline.cost, timer->cost);
	if (calibrator->run_softirq_trial)
		measure_overhead(calibrator, PMUSKID_PATH_SOFTIRQ, calibrator->run_softirq_trial,
				 baseline.cost, softirq);
	measure_overhead(calibrator, PMUSKID_PATH_VECTOR, run_loop_trial, baseline.cost, vector);
	if (!vector->samples)
		derive_overhead(vector, timer, 4);
	if (calibrator->has_threaded_softirqs) {
		struct pmuskid_toll *task_switch = &paths[PMUSKID_PATH_SWITCH];

		cost_add(baseline.cost, softirq->cost);
		measure_overhead(calibrator, PMUSKID_PATH_SWITCH, run_loop_trial, baseline.cost,
				 task_switch);
		/* Other scheduling classes and longer run queues may double the cost. */
		for_each_unit(unit)
			task_switch->spread[unit] = task_switch->cost[unit];
	}

	derive_overhead(device, timer, 8);
	for_each_unit(unit) {
		/* Interrupt controllers differ in how they are acknowledged. */
		device->cost[unit] += dispatch_cost[unit];
		device->spread[unit] += dispatch_cost[unit] / 2;
		/* One IPI represents all vectors, but the reschedule IPI has a shorter entry path. */
		vector->spread[unit] += vector->cost[unit] / 4;
		/* Softirqs that run in one batch share most of their entry path. */
		softirq->spread[unit] += softirq->cost[unit] / 2;
	}
}

#endif
