/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The periods of a recording's samples: their sum, and the events after each task's last sample. */
#ifndef PMUSKID_RECORD_PERIODS_H
#define PMUSKID_RECORD_PERIODS_H

#include "perfdata/writer.h"

struct periods {
	uint64_t sum;
	uint64_t max;
	/* For each thread and CPU. While it is NULL, only the sum is kept. */
	GHashTable *last_samples;
};

void periods_track_last_samples(struct periods *periods);
void periods_clear(struct periods *periods);

/* Reads the whole records in @iov, which will be written at @file_offset. */
void periods_scan(struct periods *periods, uint64_t sample_type, const struct iovec *iov,
		  int iov_count, uint64_t file_offset);

/* Rewrites the periods of the last samples so that all periods add up to @event_count. */
int periods_distribute_remainder(struct periods *periods, uint64_t event_count,
				 struct writer *writer);

#endif
