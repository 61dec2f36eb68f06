// SPDX-License-Identifier: GPL-2.0-only
/* The msr back end's entry points: request validation and exclusive ownership of the PMUs. */
#include <linux/module.h>

#include "core/access.h"
#include "core/counter.h"
#include "claim.h"
#include "counter.h"
#include "ibs.h"
#include "lbr.h"
#include "msr.h"
#include "pebs.h"
#include "pmu.h"
#include "pebs_format.h"

#define ARCHITECTURAL_PEBS 0xf

/* Protects changes of @pmuskid_msr_owner. */
static DEFINE_MUTEX(owner_lock);

/* Returns the holder's PID in the caller's namespace, -1 if not visible there, or 0 if none. */
static pid_t get_holder(void)
{
	pid_t pid = 0;

	mutex_lock(&owner_lock);
	if (pmuskid_msr_owner)
		pid = pid_vnr(pmuskid_msr_owner->session.owner) ?: -1;
	mutex_unlock(&owner_lock);
	return pid;
}

static bool swap_owner(struct pmuskid_sampler *old, struct pmuskid_sampler *new)
{
	bool swapped;

	mutex_lock(&owner_lock);
	swapped = pmuskid_msr_owner == old;
	if (swapped) {
		pmuskid_msr_owner = new;
		WRITE_ONCE(pmuskid_pmu_held_by_msr, !!new);
	}
	mutex_unlock(&owner_lock);
	return swapped;
}

/* Describes the current CPU's PMU in @pmu, and checks that this back end supports it. */
static int probe_pmu(struct x86_pmu_caps *pmu)
{
	preempt_disable();
	x86_pmu_read_caps(pmu);
	preempt_enable();
	if (pmu->kind == X86_PMU_NONE || !boot_cpu_has(X86_FEATURE_APIC) ||
	    pmu->general_width < 40 || !tsc_khz)
		return pmuskid_reason_to_error(NO_PMU);
	/* A paravirtual Xen guest has no local APIC of its own, and gets no PMI as an NMI. */
	if (cpu_feature_enabled(X86_FEATURE_XENPV))
		return pmuskid_reason_to_error(NO_PMU);
	/* Intel's version 1 has no global registers. */
	return pmu->version == 1 ? pmuskid_reason_to_error(NO_PMU) : 0;
}

static int check_pebs(void)
{
	if (pebs_get_format() == ARCHITECTURAL_PEBS)
		return pmuskid_reason_to_error(NEW_PMU);
	if (pebs_get_format() > PEBS_LAST_FORMAT)
		return pmuskid_reason_to_error(NO_PRECISE);
	return msr_is_kvm_loaded() ? pmuskid_reason_to_error(KVM) : 0;
}

/* Only reads state: even a brief reservation could make a concurrent perf_event_open() fail. */
void pmuskid_msr_get_caps(struct pmuskid_caps *caps)
{
	struct x86_pmu_caps pmu;
	int err, precise;

	caps->msr_holder = get_holder();
	preempt_disable();
	err = probe_pmu(&pmu);
	if (!err)
		err = caps->msr_holder ?
			      pmuskid_reason_to_error(HELD_BY_MSR) :
			      counter_check_idle(&pmu, pmuskid_reason_to_error(HELD_BY_PERF));
	preempt_enable();
	caps->pebs_format = pebs_get_format();
	precise = pmu.kind == X86_PMU_INTEL ? check_pebs() : ibs_check_present();

	if (err != pmuskid_reason_to_error(NO_PMU)) {
		caps->features |= PMUSKID_FEATURE_MSR;
		if (!precise || precise == pmuskid_reason_to_error(KVM))
			caps->features |= PMUSKID_FEATURE_MSR_PRECISE;
		if (lbr_get_depth())
			caps->features |= PMUSKID_FEATURE_MSR_LBR;
		err = pmuskid_check_msr_access() ?: err;
	}
	caps->msr_obstacle = pmuskid_error_to_reason(err);
	if (pmu.kind != X86_PMU_INTEL && err == pmuskid_reason_to_error(HELD_BY_PERF))
		err = 0;
	caps->msr_precise_obstacle = pmuskid_error_to_reason(err ?: precise);
	if (caps->msr_holder && pmuskid_check_system_access())
		caps->msr_holder = -1;
}

/* The checks common to all core types. Each CPU validates its own counter in program_cpu(). */
static int check_request(const struct pmuskid_config *config)
{
	const struct pmuskid_counter *first = config->counters;
	bool batch = config->flags & PMUSKID_CONFIG_BATCH;
	unsigned int i;
	int err;

	for (i = 0; i < config->nr_counters; i++) {
		const struct pmuskid_counter *counter = &config->counters[i];

		if (counter->type != PERF_TYPE_RAW || counter->config2 ||
		    !counter->precise != !first->precise ||
		    (counter->index == PMUSKID_INDEX_IBS && config->nr_counters > 1))
			return -EINVAL;
	}
	if (config->sample_type & PERF_SAMPLE_BRANCH_STACK && (batch || !lbr_get_depth()))
		return pmuskid_reason_to_error(NO_LBR);
	if (batch && (first->index == PMUSKID_INDEX_IBS || !first->precise))
		return pmuskid_reason_to_error(NO_PRECISE);
	if (first->index == PMUSKID_INDEX_IBS)
		return ibs_validate(first, config);
	if (!first->precise)
		return 0;
	err = check_pebs();
	/* Batched records need a timestamp (format 3) to be matched with the right mappings. */
	return !err && batch && pebs_get_format() < 3 ? pmuskid_reason_to_error(NO_PRECISE) : err;
}

static void msr_release_session(struct pmuskid_sampler *sampler)
{
	msr_release_hardware();
	swap_owner(sampler, NULL);
}

static int msr_claim_session(struct pmuskid_sampler *sampler)
{
	struct x86_pmu_caps pmu;
	int err = pmuskid_check_msr_access();

	if (!err)
		err = probe_pmu(&pmu);
	if (!err)
		err = check_request(&sampler->config);
	if (err)
		return err;
	if (!swap_owner(NULL, sampler))
		return pmuskid_reason_to_error(HELD_BY_MSR);
	err = msr_claim_hardware(&pmu);
	if (err)
		msr_release_session(sampler);
	return err;
}

/*
 * Linux 6.1 stores the PMU of a context's first event in the context for the task's lifetime.
 * Create the context with a dummy event, since pmuskid_msr_pmu is freed with the module.
 */
static int make_software_context(struct task_struct *task)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attr, -1, task, NULL, NULL);

	return IS_ERR(event) ? PTR_ERR(event) : perf_event_release_kernel(event);
}

/* One event serves all core types, because each CPU is programmed with its own encoding. */
static struct perf_event *msr_create_event(struct pmuskid_source *source,
					   struct perf_event_attr *attr, int cpu,
					   struct task_struct *task)
{
	int err;

	if (source != source->sampler->sources)
		return NULL;
	err = task ? make_software_context(task) : 0;
	if (err)
		return ERR_PTR(err);
	attr->type = pmuskid_msr_pmu.type;
	return perf_event_create_kernel_counter(attr, cpu, task, msr_overflow_marker, NULL);
}

const struct pmuskid_sampler_backend pmuskid_msr_backend = {
	.claim = msr_claim_session,
	.release = msr_release_session,
	.create = msr_create_event,
};

int pmuskid_msr_init(void)
{
	return perf_pmu_register(&pmuskid_msr_pmu, "pmuskid", -1);
}

void pmuskid_msr_exit(void)
{
	perf_pmu_unregister(&pmuskid_msr_pmu);
}
