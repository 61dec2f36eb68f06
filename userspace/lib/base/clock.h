/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Clocks in nanoseconds. */
#ifndef PMUSKID_BASE_CLOCK_H
#define PMUSKID_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t read_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
