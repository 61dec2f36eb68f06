/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_MSR_EXCLUSIVE_EVENT_H
#define PMUSKID_MSR_EXCLUSIVE_EVENT_H

#include "cpu_state.h"

/* Both act on the current CPU, and sleep. Call the second even if the first fails. */
int exclusive_event_create(struct msr_cpu *cpu, const struct x86_pmu_caps *pmu);
void exclusive_event_release(struct msr_cpu *cpu);

#endif
