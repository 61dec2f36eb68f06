/* SPDX-License-Identifier: GPL-2.0-only */
/* Registers and call chains, as each architecture provides them. Safe in NMI context. */
#ifndef PMUSKID_UNWIND_H
#define PMUSKID_UNWIND_H

#include <linux/perf_event.h>

#ifdef CONFIG_X86_64
#define PMUSKID_NR_REGS 18
#else
#define PMUSKID_NR_REGS 33
#endif

/* Copies PMUSKID_NR_REGS registers to @values, in the order of <asm/perf_regs.h>. */
void pmuskid_regs_copy(u64 *values, struct pt_regs *regs);

/* Each stores up to @capacity addresses, beginning with the IP in @regs, and returns their count. */
unsigned int pmuskid_unwind_kernel(struct pt_regs *regs, u64 *frames, unsigned int capacity);
unsigned int pmuskid_unwind_user(struct pt_regs *regs, u64 *frames, unsigned int capacity);

#endif
