/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PMUSKID_MSR_NMI_H
#define PMUSKID_MSR_NMI_H

int msr_register_nmi(void);
void msr_unregister_nmi(void);

#endif
