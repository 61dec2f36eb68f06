// SPDX-License-Identifier: GPL-2.0-only
/* Registers and call chains on x86. */
#include <linux/uaccess.h>

#include <asm/unwind.h>

#include "arch/unwind.h"

void pmuskid_regs_copy(u64 *values, struct pt_regs *regs)
{
	const u64 ordered[PMUSKID_NR_REGS] = {
		regs->ax,  regs->bx,  regs->cx,	 regs->dx,    regs->si,	 regs->di,
		regs->bp,  regs->sp,  regs->ip,	 regs->flags, regs->r8,	 regs->r9,
		regs->r10, regs->r11, regs->r12, regs->r13,   regs->r14, regs->r15,
	};

	memcpy(values, ordered, sizeof(ordered));
}

unsigned int pmuskid_unwind_kernel(struct pt_regs *regs, u64 *frames, unsigned int capacity)
{
	struct unwind_state state;
	unsigned long address;
	unsigned int count = 0;

	frames[count++] = regs->ip;
	for (unwind_start(&state, current, regs, NULL); count < capacity && !unwind_done(&state);
	     unwind_next_frame(&state)) {
		address = unwind_get_return_address(&state);
		if (!address)
			break;
		/* Some unwinders give the starting point as their first frame. */
		if (count > 1 || address != regs->ip)
			frames[count++] = address;
	}
	return count;
}

/* Follows frame pointers, as perf does. A 32-bit task yields only its IP. */
unsigned int pmuskid_unwind_user(struct pt_regs *regs, u64 *frames, unsigned int capacity)
{
	u64 frame = regs->bp, min_frame = regs->sp, record[2];
	unsigned int count = 0;

	frames[count++] = regs->ip;
	/*
	 * A caller's frame lies above its callee's. Code without frame pointers mostly fails that
	 * test, which spares a page fault in the NMI.
	 */
	while (count < capacity && frame >= min_frame && user_64bit_mode(regs) &&
	       !copy_from_user_nmi(record, (void __user *)frame, sizeof(record))) {
		frames[count++] = record[1];
		min_frame = frame + sizeof(record);
		frame = record[0];
	}
	return count;
}
