// SPDX-License-Identifier: GPL-2.0-only
/*
 * Intel and AMD general-purpose and fixed counters. Every MSR address is derived from CPUID and a
 * validated counter index, so user space cannot choose an MSR.
 */
#include <asm/nmi.h>

#include "counter.h"

#define SELECT_EVENT_BITS                                                                         \
	(ARCH_PERFMON_EVENTSEL_EVENT | ARCH_PERFMON_EVENTSEL_UMASK | ARCH_PERFMON_EVENTSEL_EDGE | \
	 ARCH_PERFMON_EVENTSEL_INV | ARCH_PERFMON_EVENTSEL_CMASK)
#define SELECT_UMASK2 GENMASK_ULL(47, 40)
#define V6_GENERAL_COUNT_MSR 0x1900
#define V6_GENERAL_SELECT_MSR 0x1901
#define V6_FIXED_COUNT_MSR 0x1980
#define FIXED_KERNEL 0x1ULL
#define FIXED_USER 0x2ULL
#define FIXED_INTERRUPT 0x8ULL
#define FIXED_BITS 4
#define CAP_FULL_WIDTH BIT_ULL(13)
#define RDPMC_FIXED BIT(30)
/* Before perfmon v6, further counters, such as Arrow Lake-H's last two, are unused. */
#define MAX_LEGACY_GENERAL 8
#define MAX_FIXED 3 /* higher fixed counters count top-down slots */

struct pmu_layout {
	u32 select_msr; /* of general counter 0 */
	u32 count_msr;
	u32 stride; /* from one counter's MSRs to the next one's */
	u32 global_ctrl_msr;
	u32 ack_msr;
	u32 fixed_count_msr;
};

static const struct pmu_layout layouts[] = {
	[X86_PMU_INTEL] = { MSR_ARCH_PERFMON_EVENTSEL0, MSR_ARCH_PERFMON_PERFCTR0, 1,
			    MSR_CORE_PERF_GLOBAL_CTRL, MSR_CORE_PERF_GLOBAL_OVF_CTRL,
			    MSR_CORE_PERF_FIXED_CTR0 },
	[X86_PMU_AMD_LEGACY] = { MSR_K7_EVNTSEL0, MSR_K7_PERFCTR0, 1 },
	[X86_PMU_AMD_EXTENDED] = { MSR_F15H_PERF_CTL, MSR_F15H_PERF_CTR, 2 },
	[X86_PMU_AMD_V2] = { MSR_F15H_PERF_CTL, MSR_F15H_PERF_CTR, 2,
			     MSR_AMD64_PERF_CNTR_GLOBAL_CTL,
			     MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR },
};

static const struct pmu_layout perfmon_v6_layout = {
	V6_GENERAL_SELECT_MSR,	   V6_GENERAL_COUNT_MSR,	  4,
	MSR_CORE_PERF_GLOBAL_CTRL, MSR_CORE_PERF_GLOBAL_OVF_CTRL, V6_FIXED_COUNT_MSR
};

static u32 reserved_msrs[MAX_LEGACY_GENERAL];
static unsigned int reserved_count;

static const struct pmu_layout *get_layout(const struct x86_pmu_caps *pmu)
{
	return pmu->version >= 6 ? &perfmon_v6_layout : &layouts[pmu->kind];
}

static unsigned long get_general_counters(const struct x86_pmu_caps *pmu)
{
	return pmu->version >= 6 ? pmu->general : pmu->general & GENMASK(MAX_LEGACY_GENERAL - 1, 0);
}

static u32 get_select_msr(const struct x86_pmu_caps *pmu, unsigned int index)
{
	return get_layout(pmu)->select_msr + index * get_layout(pmu)->stride;
}

/*
 * Excludes perf, which reserves every event select for its first hardware event and fails if it
 * cannot. The caller must call counter_release_all() even after a failure. The kernel ignores
 * reservations of perfmon v6's MSRs; exclusive_event.c excludes perf there.
 */
int counter_reserve_all(const struct x86_pmu_caps *pmu)
{
	unsigned long general = pmu->version >= 6 ? 0 : pmu->general, index;

	for_each_set_bit(index, &general, MAX_LEGACY_GENERAL) {
		if (!reserve_evntsel_nmi(get_select_msr(pmu, index)))
			return pmuskid_reason_to_error(HELD_BY_PERF);
		reserved_msrs[reserved_count++] = get_select_msr(pmu, index);
	}
	return 0;
}

void counter_release_all(void)
{
	while (reserved_count)
		release_evntsel_nmi(reserved_msrs[--reserved_count]);
}

static int validate_counter(const struct x86_pmu_caps *pmu, const struct pmuskid_counter *counter)
{
	u64 allowed = SELECT_EVENT_BITS | (pmu->kind == X86_PMU_INTEL ? 0 : AMD64_EVENTSEL_EVENT) |
		      (pmu->has_umask2 ? SELECT_UMASK2 : 0);
	u32 fixed = counter->index - PMUSKID_INDEX_FIXED;

	if (counter->config & ~allowed || counter->config1 > (counter->precise ? U16_MAX : 0))
		return pmuskid_reason_to_error(EVENT);
	if (counter->index < PMUSKID_INDEX_FIXED && get_general_counters(pmu) & BIT(counter->index))
		return 0;
	if (fixed < MAX_FIXED && pmu->fixed & BIT(fixed) && pmu->fixed_width >= 40)
		return 0;
	return pmuskid_reason_to_error(EVENT);
}

/* Returns @busy_error if any counter of the current CPU is enabled. */
int counter_check_idle(const struct x86_pmu_caps *pmu, int busy_error)
{
	unsigned long general = get_general_counters(pmu), index;
	u64 select;

	for_each_set_bit(index, &general, PMUSKID_INDEX_FIXED) {
		if (rdmsrq_safe(get_select_msr(pmu, index), &select))
			return pmuskid_reason_to_error(NO_PMU);
		if (select & ARCH_PERFMON_EVENTSEL_ENABLE)
			return busy_error;
	}
	if (!pmu->fixed)
		return 0;
	if (rdmsrq_safe(MSR_CORE_PERF_FIXED_CTR_CTRL, &select))
		return pmuskid_reason_to_error(NO_PMU);
	return select & (FIXED_KERNEL | FIXED_USER) * 0x11111111 ? busy_error : 0;
}

/* A PEBS counter must not request an interrupt: the buffer's threshold raises it instead. */
static void compute_registers(struct msr_cpu *cpu, const struct x86_pmu_caps *pmu)
{
	const struct pmuskid_counter *counter = cpu->source->counter;
	const struct pmu_layout *layout = get_layout(pmu);
	bool user = pmuskid_msr_owner->config.flags & PMUSKID_CONFIG_USER;
	bool kernel = pmuskid_msr_owner->config.flags & PMUSKID_CONFIG_KERNEL;
	u32 fixed_index = counter->index - PMUSKID_INDEX_FIXED;

	cpu->global_ctrl_msr = layout->global_ctrl_msr;
	cpu->global_ctrl_bits = BIT_ULL(counter->index);
	cpu->ack_msr = layout->ack_msr;
	cpu->ack_bits = BIT_ULL(counter->index);
	if (counter->index < PMUSKID_INDEX_FIXED) {
		cpu->rdpmc_index = counter->index;
		cpu->count_msr = layout->count_msr + counter->index * layout->stride;
		cpu->select_msr = get_select_msr(pmu, counter->index);
		cpu->count_high_mask = x86_make_low_mask(pmu->general_width - 32);
		cpu->select = counter->config | ARCH_PERFMON_EVENTSEL_ENABLE |
			      (user ? ARCH_PERFMON_EVENTSEL_USR : 0) |
			      (kernel ? ARCH_PERFMON_EVENTSEL_OS : 0) |
			      (counter->precise ? 0 : ARCH_PERFMON_EVENTSEL_INT);
	} else {
		cpu->rdpmc_index = RDPMC_FIXED | fixed_index;
		cpu->count_msr = layout->fixed_count_msr + fixed_index * layout->stride;
		cpu->select_msr = MSR_CORE_PERF_FIXED_CTR_CTRL;
		cpu->count_high_mask = x86_make_low_mask(pmu->fixed_width - 32);
		cpu->select = (user ? FIXED_USER : 0) | (kernel ? FIXED_KERNEL : 0) |
			      (counter->precise ? 0 : FIXED_INTERRUPT);
		cpu->select <<= fixed_index * FIXED_BITS;
	}
}

/* Enables the counter globally, so that one write to its select MSR starts or stops it. */
int counter_prepare(struct msr_cpu *cpu, const struct x86_pmu_caps *pmu)
{
	u32 index = cpu->source->counter->index;
	const u64 pattern = 0x5a5a5a;
	int err = validate_counter(pmu, cpu->source->counter);
	u64 value;

	/* Perf is excluded by now, so an enabled counter belongs to another user. */
	if (!err)
		err = counter_check_idle(pmu, pmuskid_reason_to_error(HELD_BY_OTHER));
	if (err)
		return err;
	compute_registers(cpu, pmu);
	/* Some versions of KVM mask LVTPC for AMD guests too. */
	cpu->pmi_may_mask = cpu->intel || boot_cpu_has(X86_FEATURE_HYPERVISOR);

	/* Read @pattern back, because some hypervisors accept counter writes and discard them. */
	if (msr_save_and_write(cpu, cpu->select_msr, 0) ||
	    msr_save_and_write(cpu, cpu->count_msr, pattern) ||
	    rdmsrq_safe(cpu->count_msr, &value) || value != pattern)
		return pmuskid_reason_to_error(NO_PMU);
	/* The legacy counter MSR accepts only 32 bits, so restore through its full-width alias. */
	if (cpu->count_msr == MSR_ARCH_PERFMON_PERFCTR0 + index &&
	    msr_get_perf_capabilities() & CAP_FULL_WIDTH)
		cpu->saved[cpu->nr_saved - 1].msr = MSR_IA32_PMC0 + index;
	if (cpu->global_ctrl_msr &&
	    (msr_save_and_write(cpu, cpu->global_ctrl_msr, cpu->global_ctrl_bits) ||
	     wrmsrq_safe(cpu->ack_msr, cpu->ack_bits)))
		return pmuskid_reason_to_error(NO_PMU);
	return 0;
}
