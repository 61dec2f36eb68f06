// SPDX-License-Identifier: GPL-2.0-only
/* Intel's last branch records, in the model-specific form that lasted until Ice Lake. */
#include "qemu/osdep.h"
#include "pmu.h"

enum {
	LBR_SELECT = 0x1c8,
	LBR_TOS = 0x1c9,
	LBR_FROM0 = 0x680,
	LBR_TO0 = 0x6c0,
	LBR_INFO0 = 0xdc0,
};

/* All but the last suppress the branches that they name. The ring is that of the target. */
enum {
	OMIT_KERNEL = 1 << 0,
	OMIT_USER = 1 << 1,
	OMIT_CONDITIONAL = 1 << 2,
	OMIT_RELATIVE_CALL = 1 << 3,
	OMIT_INDIRECT_CALL = 1 << 4,
	OMIT_RETURN = 1 << 5,
	OMIT_INDIRECT_JUMP = 1 << 6,
	OMIT_RELATIVE_JUMP = 1 << 7,
	OMIT_FAR = 1 << 8,
	CALL_STACK = 1 << 9,
};

#define MISPREDICTED BIT_ULL(63)
#define MAX_CYCLES 0xffff

enum pmu_access lbr_access(struct pmu *pmu, struct pmu_msr *msr)
{
	unsigned int depth = pmu_part.lbr_depth;
	struct pmu_lbr *lbr = &pmu->lbr;
	uint32_t number = msr->number;

	if (!depth)
		return PMU_FAULT;
	if (number == LBR_SELECT)
		return pmu_register(msr, &lbr->select,
				    pmu_part.lbr_format == LBR_FLAGS ? 0x1ff : 0x3ff);
	if (number == LBR_TOS)
		return pmu_register(msr, &lbr->top, depth - 1);
	if (number - LBR_FROM0 < depth)
		return pmu_register(msr, &lbr->from[number - LBR_FROM0], UINT64_MAX);
	if (number - LBR_TO0 < depth)
		return pmu_register(msr, &lbr->to[number - LBR_TO0], UINT64_MAX);
	if (number - LBR_INFO0 < depth && pmu_part.lbr_format == LBR_INFO)
		return pmu_register(msr, &lbr->info[number - LBR_INFO0],
				    MAKE_64BIT_MASK(61, 3) | MAX_CYCLES);
	return PMU_FAULT;
}

static unsigned int get_branch_kind(uint32_t events)
{
	if (events & EV_FAR)
		return OMIT_FAR;
	if (events & EV_COND)
		return OMIT_CONDITIONAL;
	if (events & EV_RETURN)
		return OMIT_RETURN;
	if (events & EV_CALL)
		return events & EV_INDIRECT ? OMIT_INDIRECT_CALL : OMIT_RELATIVE_CALL;
	return events & EV_INDIRECT ? OMIT_INDIRECT_JUMP : OMIT_RELATIVE_JUMP;
}

static void push_branch(struct pmu *pmu)
{
	const struct pmu_step *step = &pmu->step;
	struct pmu_lbr *lbr = &pmu->lbr;
	uint64_t flag = step->events & EV_BRANCH_MISS ? MISPREDICTED : 0;
	uint64_t cycles = (pmu->timing.now - lbr->last_tick) / TICKS_PER_CYCLE;

	lbr->top = (lbr->top + 1) % pmu_part.lbr_depth;
	lbr->last_tick = pmu->timing.now;
	lbr->from[lbr->top] = step->ip;
	lbr->to[lbr->top] = step->next;

	/* Without an information register, flags displace the top bits of the source. */
	if (pmu_part.lbr_format == LBR_INFO)
		lbr->info[lbr->top] = flag | MIN(cycles, MAX_CYCLES);
	else
		lbr->from[lbr->top] =
			flag | extract64(step->ip, 0, pmu_part.lbr_format == LBR_FLAGS ? 63 : 61);
}

/* The last step was a taken branch or an interrupt. */
void lbr_record(struct pmu *pmu)
{
	const struct pmu_step *step = &pmu->step;
	struct pmu_lbr *lbr = &pmu->lbr;

	if (lbr->select &
	    (get_branch_kind(step->events) | (pmu_in_user_mode(pmu) ? OMIT_USER : OMIT_KERNEL)))
		return;

	if (lbr->select & CALL_STACK) {
		if (step->events & EV_RETURN) {
			lbr->from[lbr->top] = 0;
			lbr->to[lbr->top] = 0;
			lbr->top = (lbr->top - 1) % pmu_part.lbr_depth;
			return;
		}
		/* A call to the next instruction only fetches its address and never returns. */
		if (step->next == step->ip + step->insn.length)
			return;
	}
	push_branch(pmu);
}
