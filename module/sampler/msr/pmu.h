/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_MSR_PMU_H
#define PMUSKID_MSR_PMU_H

#include "cpu_state.h"

extern struct pmu pmuskid_msr_pmu;
void msr_overflow_marker(struct perf_event *event, struct perf_sample_data *data,
			 struct pt_regs *regs);

/* These three act on the current CPU, and require interrupts to be disabled. */
void msr_pause_counter(struct msr_cpu *cpu);
void msr_resume_counter(struct msr_cpu *cpu);
void msr_flush_pebs(void);

#endif
