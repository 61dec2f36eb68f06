// SPDX-License-Identifier: LGPL-2.1-or-later
/* An interrupt from user mode also switches stacks and page tables, and checks for work on return. */
#include <sys/ioctl.h>

#include "base/log.h"
#include "calibrate.h"
#include "pmu/backend.h"
#include "session.h"
#include "shared/irq_overhead.h"
#include "shared/region_stats.h"

static int inject_user_interrupt(struct calibrator *calibrator, unsigned int path, __u32 delay_ns)
{
	return ioctl(calibrator->region->context->session_fd, PMUSKID_IOC_METER_PROVOKE,
		     &(struct pmuskid_provocation){ path, delay_ns });
}

/*
 * The module calibrates with a kernel span, for which its hooks do less work than for a tracked
 * thread. A softirq takes the same path at both privilege levels, so the difference between its two
 * overheads is that extra work.
 */
static void add_tracking_overhead(struct pmuskid_tolls *overheads)
{
	const struct pmuskid_toll *user = &overheads->user.paths[PMUSKID_PATH_SOFTIRQ];
	const struct pmuskid_toll *kernel = &overheads->kernel.paths[PMUSKID_PATH_SOFTIRQ];
	__u64 extra_cost[PMUSKID_UNITS];

	if (!user->samples || !kernel->samples)
		return;
	for_each_unit(unit)
		extra_cost[unit] = subtract_saturating(user->cost[unit], kernel->cost[unit]);
	for (unsigned int path = 0; path < PMUSKID_PATHS; path++)
		cost_add(overheads->kernel.paths[path].cost, extra_cost);
}

int calibrate_user_overheads(struct pmuskid_meter *context)
{
	g_autofree struct pmuskid_region_stats *stats = g_new(struct pmuskid_region_stats, 1);
	struct calibrator calibrator = { inject_user_interrupt,
					 .region = &(struct pmuskid_region){ context, stats } };
	struct pmuskid_toll *paths = context->overheads.user.paths, empty;
	__u64 dispatch_cost[PMUSKID_UNITS];

	if (ioctl(context->session_fd, PMUSKID_IOC_METER_GET_TOLLS, &context->overheads))
		return fail_device(context->session_fd, "cannot get the module's calibration");
	for_each_unit(unit)
		dispatch_cost[unit] = paths[PMUSKID_PATH_DEVICE].cost[unit] -
				      paths[PMUSKID_PATH_TIMER].cost[unit];

	stats_init(stats);
	/* The module accepts this injection only on PREEMPT_RT. */
	calibrator.has_threaded_softirqs =
		!inject_user_interrupt(&calibrator, PMUSKID_PATH_SWITCH, PMUSKID_MAX_DELAY);
	/* User mode cannot keep a softirq thread from preempting it, so ring 0's overhead is kept. */
	calibrator.run_softirq_trial = calibrator.has_threaded_softirqs ? NULL : run_loop_trial;
	calibrate_overheads(&calibrator, dispatch_cost, &empty, paths);
	context->valid_units &= calibrator.span.timing.known;
	memcpy(context->empty_cost, empty.cost, sizeof(context->empty_cost));
	add_tracking_overhead(&context->overheads);
	/* The module takes every switch's overhead from the kernel-mode set. */
	if (calibrator.has_threaded_softirqs)
		context->overheads.kernel.paths[PMUSKID_PATH_SWITCH] = paths[PMUSKID_PATH_SWITCH];
	if (!paths[PMUSKID_PATH_TIMER].samples)
		log_info(
			"no interrupt could be timed in isolation, so entry and exit overhead is not subtracted");
	return time_session_set_overheads(context->session_fd, &context->overheads);
}
