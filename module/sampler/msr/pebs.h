/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_MSR_PEBS_H
#define PMUSKID_MSR_PEBS_H

#include "cpu_state.h"

u32 pebs_get_format(void);
int pebs_allocate(struct msr_cpu *cpu);
void pebs_release(struct msr_cpu *cpu);
int pebs_prepare(struct msr_cpu *cpu, const struct x86_pmu_caps *pmu);
void pebs_set_reload(struct msr_cpu *cpu);
void pebs_deliver(struct msr_cpu *cpu, struct pmuskid_sample_data *hit);
void pebs_deliver_batch(struct msr_cpu *cpu, struct pmuskid_ring *ring);

static __always_inline bool pebs_has_records(const struct msr_cpu *cpu)
{
	return READ_ONCE(cpu->ds->pebs_index) != cpu->ds->pebs_buffer_base;
}

#endif
