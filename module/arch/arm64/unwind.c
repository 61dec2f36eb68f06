// SPDX-License-Identifier: GPL-2.0-only
/* Registers and call chains on arm64. */
#include <linux/uaccess.h>

#include "arch/unwind.h"

void pmuskid_regs_copy(u64 *values, struct pt_regs *regs)
{
	memcpy(values, regs->regs, sizeof(regs->regs));
	values[PERF_REG_ARM64_SP] = regs->sp;
	values[PERF_REG_ARM64_PC] = regs->pc;
}

/* No exported unwinder starts from registers, so this follows the frame records itself. */
static unsigned int walk_frame_records(struct pt_regs *regs, u64 *frames, unsigned int capacity)
{
	u64 frame = regs->regs[29], record[2];
	unsigned int count = 0;

	frames[count++] = regs->pc;
	while (count < capacity && frame && IS_ALIGNED(frame, sizeof(u64))) {
		if (user_mode(regs) ?
			    copy_from_user_nofault(record, (void __user *)frame, sizeof(record)) :
			    copy_from_kernel_nofault(record, (void *)frame, sizeof(record)))
			break;
		if (!record[1])
			break;
		/* Strips the pointer authentication code. Bit 55 selects kernel or user space. */
		frames[count++] = record[1] & BIT_ULL(55) ?
					  record[1] | GENMASK_ULL(63, VA_BITS_MIN) :
					  record[1] & GENMASK_ULL(VA_BITS_MIN - 1, 0);
		if (record[0] <= frame)
			break;
		frame = record[0];
	}
	return count;
}

unsigned int pmuskid_unwind_kernel(struct pt_regs *regs, u64 *frames, unsigned int capacity)
{
	return walk_frame_records(regs, frames, capacity);
}

unsigned int pmuskid_unwind_user(struct pt_regs *regs, u64 *frames, unsigned int capacity)
{
	return walk_frame_records(regs, frames, compat_user_mode(regs) ? 1 : capacity);
}
