// SPDX-License-Identifier: LGPL-2.1-or-later
#include "exact.h"
#include "pmu/backend.h"

enum pmuskid_exact_event exact_get_event(enum pmuskid_cause cause)
{
	switch (cause) {
	case PMUSKID_CAUSE_INSTRUCTION:
		return PMUSKID_EXACT_INSTRUCTIONS;
	case PMUSKID_CAUSE_BRANCH:
		return PMUSKID_EXACT_BRANCHES;
	case PMUSKID_CAUSE_COND_BRANCH:
		return PMUSKID_EXACT_COND_BRANCHES;
	default:
		return PMUSKID_EXACT_NONE;
	}
}

int exact_check_options(const struct pmuskid_session_options *options)
{
	const struct pmuskid_event *event = options->event;

	if (!options->exact && (options->margin || options->measures_skid))
		return fail(-EINVAL, "a margin and measures_skid require exact sampling");
	if (!options->exact)
		return 0;
	if (options->backend && options->backend != PMUSKID_BACKEND_PERF)
		return fail(-EOPNOTSUPP, "exact sampling needs the perf back end; %s cannot step",
			    pmuskid_backend_name(options->backend));
	if (options->cpu_wide)
		return fail(-EINVAL, "exact sampling follows a process, not whole CPUs");
	if (options->memory || options->branches)
		return fail(-EINVAL, "an exact sample has no data address, latency or LBR");
	if (options->user_stack_size || options->clock_id)
		return fail(-EINVAL, "exact sampling cannot copy stacks or use another clock");
	if (options->margin > PMUSKID_MAX_PERIOD)
		return fail(-EINVAL, "the margin can be at most %llu", PMUSKID_MAX_PERIOD);
	if (!exact_get_event(event->cause))
		return fail(-EINVAL,
			    "exact sampling takes instructions, branches or cond-branches, not %s",
			    event->name);
	if (event->privilege_given && event->kernel)
		return fail(-EINVAL, "%s: exact sampling steps only user mode; drop the :k",
			    event->name);
	if (event->encodings[0].precision)
		return fail(-EINVAL, "%s: exact samples have no skid; drop the :p", event->name);
	return 0;
}

int exact_open_device(int *device)
{
	struct pmuskid_caps caps;

	*device = device_open(&caps);
	if (*device < 0)
		return fail(*device, "exact sampling needs the module: %s", pmuskid_error());
	if (!(caps.features & PMUSKID_FEATURE_EXACT))
		return fail(
			-EOPNOTSUPP,
			"exact sampling needs this release of the module on x86-64, in a kernel with KVM support and without PREEMPT_RT");
	return 0;
}
