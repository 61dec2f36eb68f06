// SPDX-License-Identifier: GPL-2.0-only
/* AMD's core counters: the four legacy ones, the six of PerfCtrExt, and PerfMonV2's controls. */
#include "qemu/osdep.h"
#include "pmu.h"

#define LEGACY_SELECT0 0xc0010000
#define LEGACY_COUNTER0 0xc0010004
#define LEGACY_COUNTERS 4
/* Select and counter registers alternate. The first four pairs are the legacy ones again. */
#define EXTENDED_SELECT0 0xc0010200
#define GLOBAL_STATUS 0xc0000300
#define GLOBAL_CONTROL 0xc0000301
#define GLOBAL_STATUS_CLEAR 0xc0000302
#define GLOBAL_STATUS_SET 0xc0000303

#define SELECT_GUEST_ONLY BIT_ULL(40)
#define SELECT_HOST_ONLY BIT_ULL(41)
#define SELECT_BITS \
	((MAKE_64BIT_MASK(0, 36) & ~SELECT_ANY_THREAD) | SELECT_GUEST_ONLY | SELECT_HOST_ONLY)

static enum pmu_access access_pair(const struct pmu *pmu, struct pmu_counter *counter,
				   struct pmu_msr *msr, bool value)
{
	if (!value)
		return pmu_register(msr, &counter->select, SELECT_BITS);
	/* Unlike Intel's, these counters ignore the bits beyond their width. */
	if (msr->write) {
		counter_audit_write(pmu, counter, msr->value);
		counter_write(counter, msr->value);
	}
	msr->value = counter_read(counter);
	return PMU_DONE;
}

static enum pmu_access access_global(struct pmu *pmu, struct pmu_msr *msr)
{
	switch (msr->number) {
	case GLOBAL_STATUS:
		return pmu_read_only(msr, pmu->global_status);
	case GLOBAL_CONTROL:
		return pmu_register(msr, &pmu->global_control, pmu_general_mask(pmu));
	case GLOBAL_STATUS_CLEAR:
		/* Linux writes ones to the reserved bits here. */
		pmu->global_status &= ~msr->value;
		return PMU_DONE;
	default:
		pmu->global_status |= msr->value & pmu_general_mask(pmu);
		return PMU_DONE;
	}
}

enum pmu_access amd_access(struct pmu *pmu, struct pmu_msr *msr)
{
	uint32_t legacy = msr->number - LEGACY_SELECT0;
	uint32_t extended = msr->number - EXTENDED_SELECT0;

	if (legacy < 2 * LEGACY_COUNTERS)
		return access_pair(pmu, &pmu->counter[legacy % LEGACY_COUNTERS], msr,
				   msr->number >= LEGACY_COUNTER0);
	if (pmu_part.version >= 1 && extended < 2 * pmu_part.general)
		return access_pair(pmu, &pmu->counter[extended / 2], msr, extended % 2);
	if (pmu_part.version >= 2 && msr->number >= GLOBAL_STATUS &&
	    msr->number <= GLOBAL_STATUS_SET)
		return access_global(pmu, msr);
	return pmu_part.ibs ? ibs_access(pmu, msr) : PMU_FAULT;
}

void amd_program(struct pmu *pmu)
{
	uint64_t other_mode =
		pmu->env->hflags & HF_GUEST_MASK ? SELECT_HOST_ONLY : SELECT_GUEST_ONLY;

	/* Without PerfMonV2 the global control keeps its reset value, with every counter enabled. */
	for_each_set_bit(index, pmu->global_control) {
		struct pmu_counter *counter = &pmu->counter[index];
		uint64_t where = counter->select & (SELECT_GUEST_ONLY | SELECT_HOST_ONLY);

		if (!(counter->select & SELECT_ENABLE) || where == other_mode)
			continue;
		events_decode(pmu, counter, counter->select);
		counter_start(pmu, counter, counter->select);
	}
	ibs_program(pmu);
}
