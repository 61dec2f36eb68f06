/* SPDX-License-Identifier: GPL-2.0-only */
/* The interface of the msr back end to the rest of the module. */
#ifndef PMUSKID_MSR_H
#define PMUSKID_MSR_H

#include "sampler/sampler.h"

#ifdef CONFIG_X86_64
extern const struct pmuskid_sampler_backend pmuskid_msr_backend;

int pmuskid_msr_init(void);
void pmuskid_msr_exit(void);
void pmuskid_msr_get_caps(struct pmuskid_caps *caps);
#else
static inline int pmuskid_msr_init(void)
{
	return 0;
}

static inline void pmuskid_msr_exit(void)
{
}

static inline void pmuskid_msr_get_caps(struct pmuskid_caps *caps)
{
}
#endif

#endif
