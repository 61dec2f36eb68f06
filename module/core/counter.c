// SPDX-License-Identifier: GPL-2.0-only
/* Validation and creation of perf counters. */
#include "counter.h"
#include "session.h"

bool pmuskid_pmu_held_by_msr;
struct perf_event pmuskid_null_counter = { .hw.state = PERF_HES_STOPPED };

int pmuskid_counters_validate(const struct pmuskid_counter *counters, unsigned int count)
{
	if (!count || count > PMUSKID_MAX_COUNTERS ||
	    memchr_inv(counters + count, 0, (PMUSKID_MAX_COUNTERS - count) * sizeof(*counters)))
		return -EINVAL;
	for (unsigned int i = 0; i < count; i++) {
		if (counters[i].precise > 3)
			return -EINVAL;
	}
	return 0;
}

static bool is_type_allowed(const struct pmuskid_counter *counter)
{
	if (counter->type == PERF_TYPE_SOFTWARE)
		return !counter->precise && (counter->config == PERF_COUNT_SW_CPU_CLOCK ||
					     counter->config == PERF_COUNT_SW_TASK_CLOCK);
	return counter->type != PERF_TYPE_TRACEPOINT && counter->type != PERF_TYPE_BREAKPOINT;
}

/* A dynamic type can name any PMU, such as kprobes or a memory controller. */
static bool is_pmu_allowed(const struct pmuskid_counter *counter, const struct pmu *pmu)
{
	const char *name = pmu->name ?: "";

	if (counter->index == PMUSKID_INDEX_IBS)
		return !strcmp(name, "ibs_op") && !counter->precise;
	if (counter->type == PERF_TYPE_SOFTWARE)
		return true;
	/* Intel PT and IBS use the hardware context too, but RDPMC cannot read them. */
	if (IS_ENABLED(CONFIG_X86_64) && !str_has_prefix(name, "cpu"))
		return false;
	return pmu->task_ctx_nr == perf_hw_context;
}

/* Adds a reason to an error from perf, where @attr implies one. */
static int translate_perf_error(const struct perf_event_attr *attr, int err)
{
	switch (err) {
	case -EBUSY:
		if (READ_ONCE(pmuskid_pmu_held_by_msr))
			return pmuskid_reason_to_error(HELD_BY_MSR);
		return pmuskid_reason_to_error(HELD_BY_OTHER);
	case -EACCES:
		return pmuskid_reason_to_error(CAP_PERFMON);
	case -ENOENT:
		return pmuskid_reason_to_error(EVENT);
	case -ENODEV:
	case -EINVAL:
	case -EOPNOTSUPP:
		if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
			return pmuskid_reason_to_error(NO_LBR);
		return attr->precise_ip ? pmuskid_reason_to_error(NO_PRECISE) :
					  pmuskid_reason_to_error(EVENT);
	default:
		return err;
	}
}

struct perf_event *pmuskid_counter_create(const struct pmuskid_counter *counter,
					  struct perf_event_attr *attr, int cpu,
					  struct task_struct *task, perf_overflow_handler_t handler,
					  void *context)
{
	bool disabled = attr->disabled, ibs = counter->index == PMUSKID_INDEX_IBS;
	struct perf_event *event;

	if (counter->core_id || (counter->index && !ibs) || counter->precise > 3)
		return ERR_PTR(-EINVAL);
	if (!is_type_allowed(counter))
		return ERR_PTR(pmuskid_reason_to_error(EVENT));
	/* Intel's driver would turn branches at period 1 into BTS, which bypasses @handler. */
	if (attr->sample_period == 1)
		attr->sample_period = 2;
	attr->size = sizeof(*attr);
	attr->type = counter->type;
	attr->config = counter->config;
	attr->config1 = counter->config1;
	attr->config2 = counter->config2;
	attr->precise_ip = counter->precise;
	/* Otherwise PEBS reloads automatically and batches records without calling @handler. */
	attr->wakeup_events = 1;
	if (ibs) {
		attr->exclude_user = 0;
		attr->exclude_kernel = 0;
		attr->sample_period = round_up(attr->sample_period, 16);
	} else {
		attr->exclude_hv = attr->exclude_kernel;
		attr->exclude_guest = 1;
	}

	/* The event must not run before its PMU has been checked. */
	attr->disabled = 1;
	event = perf_event_create_kernel_counter(attr, cpu, task, handler, context);
	attr->disabled = disabled;
	if (IS_ERR(event))
		return ERR_PTR(translate_perf_error(attr, PTR_ERR(event)));
	if (!is_pmu_allowed(counter, event->pmu)) {
		perf_event_release_kernel(event);
		return ERR_PTR(pmuskid_reason_to_error(EVENT));
	}
	if (!disabled)
		perf_event_enable(event);
	return event;
}

struct perf_event *pmuskid_counter_create_core(const struct pmuskid_counter *counters,
					       unsigned int count, struct perf_event_attr *attr,
					       int cpu, struct task_struct *task,
					       perf_overflow_handler_t handler, void *context)
{
	struct perf_event *event = ERR_PTR(pmuskid_reason_to_error(EVENT));

	for (unsigned int i = 0; i < count && PTR_ERR(event) == pmuskid_reason_to_error(EVENT);
	     i++) {
		const struct pmuskid_counter *counter = &counters[i];

		if (counter->type != PERF_TYPE_SOFTWARE && !counter->precise && !counter->index)
			event = pmuskid_counter_create(counter, attr, cpu, task, handler, context);
	}
	return event;
}
