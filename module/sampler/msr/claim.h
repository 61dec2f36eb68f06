/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_MSR_CLAIM_H
#define PMUSKID_MSR_CLAIM_H

#include "cpu_state.h"

bool msr_is_kvm_loaded(void);
int msr_claim_hardware(const struct x86_pmu_caps *pmu);
void msr_release_hardware(void);

#endif
