/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_MSR_IBS_H
#define PMUSKID_MSR_IBS_H

#include "cpu_state.h"

int ibs_check_present(void);
int ibs_validate(const struct pmuskid_counter *counter, const struct pmuskid_config *config);
int ibs_prepare(struct msr_cpu *cpu);
void ibs_start(struct msr_cpu *cpu, u64 period, u64 initial_count);
s64 ibs_read_overshoot(struct msr_cpu *cpu);
s64 ibs_stop(struct msr_cpu *cpu);
bool ibs_handle_interrupt(struct msr_cpu *cpu, struct pt_regs *regs, u64 time);

#endif
