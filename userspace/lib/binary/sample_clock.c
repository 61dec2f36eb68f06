// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "file.h"
#include "sample_clock.h"

/* NTP slews the wall clock by at most 500 ppm. */
#define MAX_DRIFT_DIVISOR 2000

/*
 * No system call reads local_clock(), and it drifts from CLOCK_MONOTONIC by seconds a day. So map
 * the ring of an event that records mappings, and take the timestamp of that record. 0 on failure.
 */
static uint64_t read_local_clock(void)
{
	struct perf_event_attr attr = {
		.size = PERF_ATTR_SIZE_VER0,
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.exclude_kernel = 1,
		.mmap_data = 1,
		.sample_id_all = 1,
	};
	g_auto(file_descriptor) fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	size_t page_size = getpagesize();
	struct perf_event_mmap_page *ring = mmap(NULL, 2 * page_size, PROT_READ, MAP_SHARED, fd, 0);
	uint64_t time = 0;

	if (ring == MAP_FAILED)
		return 0;
	if (ring->data_head)
		time = ((const uint64_t *)ring)[(page_size + ring->data_head) / sizeof(time) - 1];
	munmap(ring, 2 * page_size);
	return time;
}

bool sample_clock_is_later(struct sample_clock *clock, int64_t realtime, uint64_t time)
{
	int64_t elapsed;

	if (!clock->reference_realtime) {
		/* Opening a perf event can take 20 ms, and most files are older than the boot. */
		if (realtime < read_clock_ns(CLOCK_REALTIME) - read_clock_ns(CLOCK_BOOTTIME))
			return false;
		clock->reference_time = clock->has_clock_id ?
						(uint64_t)read_clock_ns(clock->clock_id) :
						read_local_clock();
		clock->reference_realtime = read_clock_ns(CLOCK_REALTIME);
	}
	elapsed = (int64_t)(time - clock->reference_time);
	return clock->reference_time && realtime > (__int128)clock->reference_realtime + elapsed +
							   ABS(elapsed / MAX_DRIFT_DIVISOR);
}
