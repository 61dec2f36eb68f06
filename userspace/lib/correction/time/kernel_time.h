/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Evidence, from each time sample, of where a program enters and leaves the kernel. */
#ifndef PMUSKID_CORRECTION_TIME_KERNEL_TIME_H
#define PMUSKID_CORRECTION_TIME_KERNEL_TIME_H

#include "correction/profile.h"

/* The last sample of recently seen threads. It starts zeroed. */
struct kernel_time_tracker {
	struct last_sample {
		uint64_t time;
		int32_t tid;
		uint16_t event;
		bool in_kernel;
	} threads[256];
};

/*
 * Takes samples in file order, and updates kernel_entry_count of the entries. Returns whether
 * @sample counts towards its entry's after_kernel_count.
 */
bool track_kernel_time(struct kernel_time_tracker *tracker, struct profile *profile,
		       struct perfdata *data, const struct perfdata_sample *sample);

#endif
