/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers that the current NMI interrupted. Only x86 defines these functions. */
#ifndef PMUSKID_NMI_REGS_H
#define PMUSKID_NMI_REGS_H

#include <linux/mutex.h>
#include <linux/ptrace.h>

/* Reference-counted. Both sleep. */
int pmuskid_nmi_regs_enable(void);
void pmuskid_nmi_regs_disable(void);

/* Valid while enabled. Returns NULL outside NMI context. */
struct pt_regs *pmuskid_get_nmi_regs(void);

#endif
