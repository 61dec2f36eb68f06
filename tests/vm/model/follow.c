// SPDX-License-Identifier: GPL-2.0-only
/*
 * Choose how finely translated code is instrumented. This affects only speed, never a result.
 *
 * Code in a ring where nothing counts has no calls to the model. Far from an overflow, code
 * "coasts": it reports only each block's last instruction and the number of instructions before it.
 * That suffices for instruction counts and, since a branch ends its block, for branch counts.
 * Otherwise it reports every instruction.
 */
#include "qemu/osdep.h"
#include "pmu.h"
#include "tcg/tcg.h"

#define INSIDE_BLOCKS (EV_DIVIDE | EV_LOAD | EV_STORE)

/* Instructions that can retire before one in the middle of a block could matter. */
static uint64_t get_instructions_until_event(const struct pmu *pmu)
{
	uint64_t remaining = pmu->due_retired - pmu->retired;

	if (pmu->timed)
		return 0;
	for_each_set_bit(index, pmu->running_mask) {
		const struct pmu_counter *counter = &pmu->counter[index];

		if ((counter->events & INSIDE_BLOCKS) || counter->pebs_armed)
			return 0;
		if (counter->events & EV_INSTRUCTION)
			remaining = MIN(remaining, counter->wraps_at - counter->total);
	}
	return remaining;
}

void follow_choose(struct pmu *pmu)
{
	/* Skid, branch records and IBS cross rings. */
	bool everywhere = pmu->lbr_running || pmu->ibs_running || interrupt_is_in_flight(pmu);
	uint64_t remaining = get_instructions_until_event(pmu);
	uint32_t flags = HF_PMU_MASK;

	pmu->next_review = pmu->due_retired;
	if (remaining > 2 * TCG_MAX_INSNS) {
		flags |= HF_PMU_COAST_MASK;
		pmu->next_review = pmu->retired + remaining - TCG_MAX_INSNS;
	}
	for (int user = 0; user < 2; user++)
		pmu->env->pmu.tb_flags[user] = everywhere || pmu->running[user][0] ? flags : 0;
}
