/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Conversion of a recording's timestamps to wall-clock time. */
#ifndef PMUSKID_BINARY_SAMPLE_CLOCK_H
#define PMUSKID_BINARY_SAMPLE_CLOCK_H

#include <time.h>

#include "base/common.h"

struct sample_clock {
	bool has_clock_id; /* otherwise the clock is the kernel's local_clock() */
	clockid_t clock_id;
	/* One instant in both clocks. Unless the recording has one, it is measured on first use. */
	uint64_t reference_time;
	uint64_t reference_realtime;
};

/*
 * Whether @realtime, in nanoseconds of CLOCK_REALTIME, is certainly later than the timestamp @time.
 * A timestamp from an earlier boot converts to too late a time, which can only give false.
 */
bool sample_clock_is_later(struct sample_clock *clock, int64_t realtime, uint64_t time);

#endif
