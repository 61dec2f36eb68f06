/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses the functions of a time profile for which an excerpt suffices. */
#ifndef PMUSKID_CORRECTION_TIME_SPARSE_H
#define PMUSKID_CORRECTION_TIME_SPARSE_H

#include "correction/address_histogram.h"
#include "correction/profile.h"

/*
 * Decodes the sparsely sampled functions of @histogram, which is sorted, as excerpts. Does nothing
 * unless @histogram is of a time event that is the only one with samples.
 */
void decode_sparse_functions(struct pmuskid_report *report, const struct profile *profile,
			     const struct address_histogram *histogram);

#endif
