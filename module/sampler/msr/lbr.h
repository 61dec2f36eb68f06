/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_MSR_LBR_H
#define PMUSKID_MSR_LBR_H

#include "cpu_state.h"

unsigned int lbr_get_depth(void);
int lbr_prepare(struct msr_cpu *cpu, const struct x86_pmu_caps *pmu);
void lbr_start(struct msr_cpu *cpu);
void lbr_stop(void);
void lbr_read(struct msr_cpu *cpu, struct pmuskid_sample_data *hit);

#endif
