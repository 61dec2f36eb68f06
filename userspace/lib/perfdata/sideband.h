/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The records that are not samples. */
#ifndef PMUSKID_PERFDATA_SIDEBAND_H
#define PMUSKID_PERFDATA_SIDEBAND_H

#include "source.h"

/* Reads every record but the samples, which it only counts. */
int sideband_read(struct perfdata *data);

#endif
