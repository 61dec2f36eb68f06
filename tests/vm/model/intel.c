// SPDX-License-Identifier: GPL-2.0-only
/* Intel's architectural performance monitoring registers, versions 3 to 6. */
#include "qemu/osdep.h"
#include "pmu.h"

enum {
	IA32_PMC0 = 0xc1,
	IA32_PERFEVTSEL0 = 0x186,
	OFFCORE_RSP0 = 0x1a6,
	OFFCORE_RSP1 = 0x1a7,
	IA32_FIXED_CTR0 = 0x309,
	IA32_PERF_CAPABILITIES = 0x345,
	IA32_FIXED_CTR_CTRL = 0x38d,
	IA32_PERF_GLOBAL_STATUS = 0x38e,
	IA32_PERF_GLOBAL_CTRL = 0x38f,
	IA32_PERF_GLOBAL_STATUS_RESET = 0x390,
	IA32_PERF_GLOBAL_STATUS_SET = 0x391,
	IA32_PERF_GLOBAL_INUSE = 0x392,
	IA32_PEBS_ENABLE = 0x3f1,
	PEBS_DATA_CFG = 0x3f2,
	PEBS_LD_LAT = 0x3f6,
	PEBS_FRONTEND = 0x3f7,
	IA32_A_PMC0 = 0x4c1,
	IA32_DS_AREA = 0x600,
	IA32_PMC_GP0_CTR = 0x1900,
	IA32_PMC_FX0_CTR = 0x1980,
};

#define SELECT_ADAPTIVE BIT_ULL(34)
/* Version 6's EQ bit and second unit mask. They are accepted, and have no effect. */
#define SELECT_VERSION6 (BIT_ULL(36) | MAKE_64BIT_MASK(40, 8))
#define MSRS_PER_COUNTER 4

/* Each fixed counter has four bits of IA32_FIXED_CTR_CTRL, and four more 32 bits higher. */
#define FIXED_KERNEL BIT_ULL(0)
#define FIXED_USER BIT_ULL(1)
#define FIXED_INTERRUPT BIT_ULL(3)
#define FIXED_ADAPTIVE BIT_ULL(32)

static bool has_pebs(void)
{
	return pmu_part.pebs_format != PEBS_NONE;
}

static bool has_adaptive_pebs(void)
{
	return pmu_part.pebs_format >= PEBS_FIRST_ADAPTIVE;
}

static uint64_t get_capabilities(void)
{
	const uint64_t trap_like = BIT(6), all_registers = BIT(7), smm_freeze = BIT(12);
	const uint64_t full_width_writes = BIT(13), baseline = BIT(14);
	uint64_t value = pmu_part.lbr_format | smm_freeze | full_width_writes;

	if (has_pebs())
		value |= trap_like | all_registers | pmu_part.pebs_format << 8;
	return value | (has_adaptive_pebs() ? baseline : 0);
}

static uint64_t get_fixed_control_bits(const struct pmu *pmu)
{
	uint64_t each = 0xf | (has_adaptive_pebs() ? FIXED_ADAPTIVE : 0), all = 0;

	for (unsigned int i = 0; i < pmu->part->fixed; i++)
		all |= each << 4 * i;
	return all;
}

/* Linux assumes top-down metrics on hybrid P-cores. The bit is accepted, and has no effect. */
static uint64_t get_metrics_bit(const struct pmu *pmu)
{
	return pmu->part->efficiency_core ? STATUS_PERF_METRICS : 0;
}

static uint64_t get_status_bits(const struct pmu *pmu)
{
	/* Uncore, buffer and condition-changed; version 4 adds trace, freeze and enclave bits. */
	uint64_t flags = MAKE_64BIT_MASK(61, 3);

	if (pmu_part.version >= 4)
		flags |= BIT_ULL(55) | MAKE_64BIT_MASK(58, 3);
	return pmu_counter_mask(pmu) | get_metrics_bit(pmu) | flags;
}

static uint64_t get_pebs_enable_bits(const struct pmu *pmu)
{
	uint64_t precise_store = pmu_part.generation == GEN_SANDYBRIDGE ? BIT_ULL(63) : 0;

	if (has_adaptive_pebs())
		return pmu_counter_mask(pmu);
	/* The upper half enables load latency, not the fixed counters. */
	return pmu_general_mask(pmu) | pmu_general_mask(pmu) << 32 | precise_store;
}

static uint64_t get_fixed_select(const struct pmu *pmu, unsigned int i)
{
	uint64_t control = pmu->fixed_control >> 4 * i;

	return (control & FIXED_KERNEL ? SELECT_KERNEL : 0) |
	       (control & FIXED_USER ? SELECT_USER : 0) |
	       (control & FIXED_INTERRUPT ? SELECT_INTERRUPT : 0) |
	       (control & FIXED_ADAPTIVE ? SELECT_ADAPTIVE : 0);
}

static uint64_t get_in_use_bits(const struct pmu *pmu)
{
	bool interrupts = pmu->pebs_enable;
	uint64_t value = 0;

	for_each_set_bit(index, pmu_counter_mask(pmu)) {
		bool fixed = index >= FIRST_FIXED;
		uint64_t select = fixed ? get_fixed_select(pmu, index - FIRST_FIXED) :
					  pmu->counter[index].select;

		if (select & (fixed ? SELECT_KERNEL | SELECT_USER : 0xff))
			value |= BIT_ULL(index);
		interrupts |= !!(select & SELECT_INTERRUPT);
	}
	return value | (uint64_t)interrupts << 63;
}

static enum pmu_access access_counter(const struct pmu *pmu, struct pmu_counter *counter,
				      struct pmu_msr *msr)
{
	uint64_t value = counter_read(counter);
	enum pmu_access result = pmu_register(msr, &value, COUNTER_MASK);

	if (msr->write && result == PMU_DONE) {
		counter_audit_write(pmu, counter, value);
		counter_write(counter, value);
	}
	return result;
}

static enum pmu_access change_status(struct pmu *pmu, struct pmu_msr *msr, bool set)
{
	uint64_t bits = 0;
	enum pmu_access result = pmu_register(msr, &bits, get_status_bits(pmu));

	pmu->global_status = set ? pmu->global_status | bits : pmu->global_status & ~bits;
	return result;
}

static enum pmu_access access_pebs(struct pmu *pmu, struct pmu_msr *msr)
{
	/* Memory, integer registers, vector registers, branch records and their number. */
	const uint64_t groups = 0xff00000f;

	switch (msr->number) {
	case IA32_PEBS_ENABLE:
		return pmu_register(msr, &pmu->pebs_enable,
				    has_pebs() ? get_pebs_enable_bits(pmu) : 0);
	case PEBS_DATA_CFG:
		return has_adaptive_pebs() ? pmu_register(msr, &pmu->pebs_groups, groups) :
					     PMU_FAULT;
	case PEBS_LD_LAT:
		return pmu_register(msr, &pmu->load_latency_threshold, 0xffff);
	case PEBS_FRONTEND:
		return pmu_part.version >= 4 ? pmu_register(msr, &pmu->frontend, 0x7fff1f) :
					       PMU_FAULT;
	default:
		return PMU_FAULT;
	}
}

static enum pmu_access access_global(struct pmu *pmu, struct pmu_msr *msr)
{
	switch (msr->number) {
	case IA32_PERF_CAPABILITIES:
		return pmu_read_only(msr, get_capabilities());
	case IA32_FIXED_CTR_CTRL:
		return pmu_register(msr, &pmu->fixed_control, get_fixed_control_bits(pmu));
	case IA32_PERF_GLOBAL_STATUS:
		return pmu_read_only(msr, pmu->global_status);
	case IA32_PERF_GLOBAL_CTRL:
		return pmu_register(msr, &pmu->global_control,
				    pmu_counter_mask(pmu) | get_metrics_bit(pmu));
	case IA32_PERF_GLOBAL_STATUS_RESET:
		return change_status(pmu, msr, false);
	case IA32_PERF_GLOBAL_STATUS_SET:
		return pmu_part.version >= 4 ? change_status(pmu, msr, true) : PMU_FAULT;
	case IA32_PERF_GLOBAL_INUSE:
		return pmu_part.version >= 4 ? pmu_read_only(msr, get_in_use_bits(pmu)) : PMU_FAULT;
	case OFFCORE_RSP0 ... OFFCORE_RSP1:
		return pmu_register(msr, &pmu->offcore[msr->number - OFFCORE_RSP0], UINT64_MAX);
	case IA32_PEBS_ENABLE ... PEBS_FRONTEND:
		return access_pebs(pmu, msr);
	case IA32_DS_AREA:
		if (msr->write && sextract64(msr->value, 0, 48) != msr->value)
			return PMU_FAULT;
		return pmu_register(msr, &pmu->ds_area, UINT64_MAX);
	default:
		return lbr_access(pmu, msr);
	}
}

static enum pmu_access access_select(struct pmu_counter *counter, struct pmu_msr *msr)
{
	return pmu_register(msr, &counter->select,
			    UINT32_MAX | (has_adaptive_pebs() ? SELECT_ADAPTIVE : 0) |
				    (pmu_part.version >= 6 ? SELECT_VERSION6 : 0));
}

/* Version 6 gives each counter a block of aliases: its value, then a general counter's select. */
static enum pmu_access access_alias(struct pmu *pmu, struct pmu_msr *msr)
{
	unsigned int index = (msr->number - IA32_PMC_GP0_CTR) / MSRS_PER_COUNTER;
	unsigned int offset = msr->number % MSRS_PER_COUNTER;

	QEMU_BUILD_BUG_ON(IA32_PMC_GP0_CTR + FIRST_FIXED * MSRS_PER_COUNTER != IA32_PMC_FX0_CTR);
	if (!(pmu_counter_mask(pmu) & BIT_ULL(index)))
		return PMU_FAULT;
	if (offset == 0)
		return access_counter(pmu, &pmu->counter[index], msr);
	if (offset == 1 && index < FIRST_FIXED)
		return access_select(&pmu->counter[index], msr);
	return PMU_FAULT;
}

enum pmu_access intel_access(struct pmu *pmu, struct pmu_msr *msr)
{
	uint32_t number = msr->number;

	if (pmu_part.version >= 6 && number >= IA32_PMC_GP0_CTR && number <= 0x19ff)
		return access_alias(pmu, msr);
	if (number - IA32_PMC0 < pmu->part->general) {
		/* The old address takes 32 bits and extends their sign. */
		msr->value = (int32_t)msr->value & COUNTER_MASK;
		return access_counter(pmu, &pmu->counter[number - IA32_PMC0], msr);
	}
	if (number - IA32_A_PMC0 < pmu->part->general)
		return access_counter(pmu, &pmu->counter[number - IA32_A_PMC0], msr);
	if (number - IA32_FIXED_CTR0 < pmu->part->fixed)
		return access_counter(pmu, &pmu->counter[number - IA32_FIXED_CTR0 + FIRST_FIXED],
				      msr);
	if (number - IA32_PERFEVTSEL0 < pmu->part->general)
		return access_select(&pmu->counter[number - IA32_PERFEVTSEL0], msr);
	return access_global(pmu, msr);
}

/* Before Ice Lake, only general counters write records, and only for events at retirement. */
static bool can_record(unsigned int index, uint64_t select)
{
	unsigned int code = select & 0xff;

	return has_adaptive_pebs() || (index < FIRST_FIXED && code >= 0xc0 && code <= 0xd3);
}

/* PDIR and PDist foresee the overflow, and so record the very instruction that causes it. */
static bool records_exactly(unsigned int index, uint64_t select)
{
	if (pmu_part.generation & GEN_BEFORE_ICELAKE)
		return index == 1 && (select & 0xffff) == 0x01c0;
	return index == FIRST_FIXED || (pmu_part.generation == GEN_GOLDENCOVE && index == 0);
}

static void program_counter(struct pmu *pmu, unsigned int index)
{
	static const enum pmu_clock fixed_clocks[MAX_FIXED] = { CLOCK_NONE, CLOCK_CORE,
								CLOCK_REFERENCE, CLOCK_SLOTS };
	struct pmu_counter *counter = &pmu->counter[index];
	uint64_t select = counter->select;

	if (index >= FIRST_FIXED) {
		select = get_fixed_select(pmu, index - FIRST_FIXED);
		counter->clock = fixed_clocks[index - FIRST_FIXED];
		counter->events = counter->clock ? 0 : EV_INSTRUCTION;
	} else if (select & SELECT_ENABLE) {
		events_decode(pmu, counter, select);
	} else {
		return;
	}

	counter->pebs = (pmu->pebs_enable & BIT_ULL(index)) && can_record(index, select);
	/* Before version 5, load latency needs a second enable bit. */
	if (pmu_part.version < 5 && (select & 0xffff) == 0x01cd)
		counter->pebs &= extract64(pmu->pebs_enable, 32 + index, 1);
	counter->pebs_armed &= counter->pebs;
	counter->pebs_exact = records_exactly(index, select);
	counter->pebs_adaptive = select & SELECT_ADAPTIVE;
	counter_start(pmu, counter, select);
}

void intel_program(struct pmu *pmu)
{
	if (!(pmu->global_status & STATUS_COUNTERS_FROZEN))
		for_each_set_bit(index, pmu->global_control & pmu_counter_mask(pmu))
			program_counter(pmu, index);

	pmu->lbr_running = pmu_part.lbr_depth && (pmu->debugctl & DEBUGCTL_LBR) &&
			   !(pmu->global_status & STATUS_LBR_FROZEN);
}

/* On a PMI, version 4 freezes through status bits; earlier versions clear the enable bits. */
void intel_freeze(struct pmu *pmu)
{
	bool counters = pmu->debugctl & DEBUGCTL_FREEZE_COUNTERS;
	bool lbr = pmu->debugctl & DEBUGCTL_FREEZE_LBR;

	if (!counters && !lbr)
		return;
	if (pmu_part.version >= 4) {
		pmu->global_status |= counters ? STATUS_COUNTERS_FROZEN : 0;
		pmu->global_status |= lbr ? STATUS_LBR_FROZEN : 0;
	} else {
		pmu->global_control = counters ? 0 : pmu->global_control;
		pmu->debugctl &= lbr ? ~DEBUGCTL_LBR : UINT64_MAX;
	}
	pmu_program(pmu);
}
