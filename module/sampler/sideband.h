/* SPDX-License-Identifier: GPL-2.0-only */
/* The mmap, comm, fork and exit records of PMUSKID_CONFIG_SIDEBAND. */
#ifndef PMUSKID_SIDEBAND_H
#define PMUSKID_SIDEBAND_H

#include "sampler.h"

/* Sets sampler->sideband, which pmuskid_sideband_destroy() frees even after a failure. */
int pmuskid_sideband_create(struct pmuskid_sampler *sampler);
void pmuskid_sideband_destroy(struct pmuskid_sideband *sideband);

/* Implements PMUSKID_IOC_SIDEBAND. The caller holds session.lock. */
long pmuskid_sideband_read(struct pmuskid_sideband *sideband, void __user *arg);

bool pmuskid_sideband_is_readable(struct pmuskid_sideband *sideband);
u64 pmuskid_sideband_get_dropped(struct pmuskid_sideband *sideband);

#endif
