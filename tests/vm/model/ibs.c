// SPDX-License-Identifier: GPL-2.0-only
/* AMD's instruction-based sampling of ops. Every instruction is one op; fetches are not sampled. */
#include "qemu/osdep.h"
#include "pmu.h"

#define FIRST_REGISTER 0xc0011030

enum {
	FETCH_CONTROL,
	FETCH_LINEAR,
	FETCH_PHYSICAL,
	OP_CONTROL,
	OP_RIP,
	OP_DATA,
	OP_DATA2,
	OP_DATA3,
	DATA_LINEAR,
	DATA_PHYSICAL,
	IBS_CONTROL,
	BRANCH_TARGET,
};

#define CONTROL_L3_MISS_ONLY BIT_ULL(16)
#define CONTROL_ENABLE BIT_ULL(17)
#define CONTROL_VALID BIT_ULL(18)
#define CONTROL_COUNT_OPS BIT_ULL(19)
#define COUNT_SHIFT 32
#define COUNT_BITS 27
#define RANDOM_COUNT_BITS 7

#define CAPABILITY_ZEN4 BIT(11)
/* The offset of the extended LVT entry is valid, and is 0. */
#define LVT_OFFSET_VALID BIT_ULL(8)

#define DATA_RETURN BIT_ULL(34)
#define DATA_TAKEN BIT_ULL(35)
#define DATA_MISPREDICTED BIT_ULL(36)
#define DATA_BRANCH BIT_ULL(37)

#define DATA2_DRAM 3

#define DATA3_LOAD BIT_ULL(0)
#define DATA3_STORE BIT_ULL(1)
#define DATA3_CACHE_MISS BIT_ULL(7)
#define DATA3_LINEAR_VALID BIT_ULL(17)
#define DATA3_PHYSICAL_VALID BIT_ULL(18)
#define DATA3_L2_MISS BIT_ULL(20)
#define DATA3_LATENCY_SHIFT 32

static enum pmu_access access_control(struct pmu *pmu, struct pmu_msr *msr)
{
	struct pmu_ibs *ibs = &pmu->ibs;
	uint64_t writable = MAKE_64BIT_MASK(0, 27) | MAKE_64BIT_MASK(COUNT_SHIFT, COUNT_BITS);
	uint64_t value = deposit64(ibs->control, COUNT_SHIFT, COUNT_BITS, ibs->count);
	enum pmu_access result;

	if (!(pmu_part.ibs & CAPABILITY_ZEN4))
		writable &= ~CONTROL_L3_MISS_ONLY;
	result = pmu_register(msr, &value, writable);
	ibs->control = value;
	ibs->count = extract64(value, COUNT_SHIFT, COUNT_BITS);
	/* The write itself is never sampled: the period that it ran under is gone. */
	if (msr->write && result == PMU_DONE)
		pmu->ibs_running = false;
	return result;
}

enum pmu_access ibs_access(struct pmu *pmu, struct pmu_msr *msr)
{
	uint32_t index = msr->number - FIRST_REGISTER;

	if (index > BRANCH_TARGET)
		return PMU_FAULT;
	if (index == OP_CONTROL)
		return access_control(pmu, msr);
	if (index == IBS_CONTROL)
		return pmu_read_only(msr, LVT_OFFSET_VALID);
	return pmu_register(msr, &pmu->ibs.data[index], UINT64_MAX);
}

bool ibs_enabled(const struct pmu *pmu)
{
	return pmu->ibs.control & CONTROL_ENABLE;
}

static uint64_t get_period(const struct pmu_ibs *ibs)
{
	return extract64(ibs->control, 0, 16) << 4 | (ibs->control & MAKE_64BIT_MASK(20, 7));
}

/* Counting rests while a sample waits to be read. There is no filter by privilege. */
void ibs_program(struct pmu *pmu)
{
	pmu->ibs_running = ibs_enabled(pmu) && !(pmu->ibs.control & CONTROL_VALID) &&
			   get_period(&pmu->ibs) && !pmu_config.dead;
}

void ibs_count(struct pmu *pmu)
{
	const struct pmu_step *step = &pmu->step;
	struct pmu_ibs *ibs = &pmu->ibs;
	bool retired = step->events & EV_INSTRUCTION;

	ibs->count += ibs->control & CONTROL_COUNT_OPS ? retired : step->elapsed[CLOCK_CORE];
	if (!retired || ibs->count < get_period(ibs))
		return;

	/* The count restarts with random low bits, so that sampling cannot lock onto a loop. */
	ibs->count = g_rand_int_range(pmu->random, 0, BIT(RANDOM_COUNT_BITS));
	pmu->ibs_tagged = !(ibs->control & CONTROL_L3_MISS_ONLY) || (step->events & EV_LLC_MISS);
}

static void describe_branch(uint64_t *data, const struct pmu_step *step)
{
	data[OP_DATA] |= DATA_BRANCH | (step->events & EV_TAKEN ? DATA_TAKEN : 0) |
			 (step->events & EV_BRANCH_MISS ? DATA_MISPREDICTED : 0) |
			 (step->events & EV_RETURN ? DATA_RETURN : 0);
	data[BRANCH_TARGET] = step->next;
}

static void describe_memory(uint64_t *data, const struct pmu_step *step, CPUState *cpu)
{
	hwaddr page = cpu_get_phys_page_debug(cpu, step->address & TARGET_PAGE_MASK);

	data[OP_DATA3] = DATA3_LINEAR_VALID | (step->events & EV_LOAD ? DATA3_LOAD : 0) |
			 (step->events & EV_STORE ? DATA3_STORE : 0);
	data[DATA_LINEAR] = step->address;
	if (page != -1) {
		data[OP_DATA3] |= DATA3_PHYSICAL_VALID;
		data[DATA_PHYSICAL] = page | (step->address & ~TARGET_PAGE_MASK);
	}
	if (step->events & EV_L1_MISS)
		data[OP_DATA3] |= DATA3_CACHE_MISS | (uint64_t)step->load_latency
							     << DATA3_LATENCY_SHIFT;
	if (step->events & EV_LLC_MISS)
		data[OP_DATA3] |= DATA3_L2_MISS;
	if (step->events & EV_LOAD_LLC_MISS)
		data[OP_DATA2] = DATA2_DRAM;
}

void ibs_record(struct pmu *pmu)
{
	const struct pmu_step *step = &pmu->step;
	struct pmu_mark mark = pmu_mark(pmu, NULL);
	struct pmu_cause cause = { NULL, mark, mark, true };
	uint64_t *data = pmu->ibs.data;

	/* Addresses keep their old values when they do not apply: only the valid bits tell. */
	data[OP_RIP] = step->ip;
	data[OP_DATA] = (uint64_t)MIN(step->elapsed[CLOCK_CORE] + 1, 0xffff) << 16 | 1;
	data[OP_DATA2] = 0;
	data[OP_DATA3] = 0;
	if (step->events & EV_BRANCH)
		describe_branch(data, step);
	if (step->events & (EV_LOAD | EV_STORE))
		describe_memory(data, step, env_cpu(pmu->env));

	pmu->ibs.control |= CONTROL_VALID;
	ibs_program(pmu);
	log_count(STAT_RECORDS);
	log_record(pmu, &cause);
	interrupt_request(pmu, LINE_IBS, cause);
}
