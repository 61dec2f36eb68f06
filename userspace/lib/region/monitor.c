// SPDX-License-Identifier: LGPL-2.1-or-later
#include <poll.h>
#include <sys/pidfd.h>

#include "base/cancel.h"
#include "base/fd.h"
#include "monitor.h"
#include "shared/region_stats.h"

#define MIN_INTERVAL_NS 1000000

/* Bounds the delay with which a cancellation is noticed. */
#define MAX_POLL_TIMEOUT_MS 100

void subtract_region_stats(struct pmuskid_region_stats *stats,
			   const struct pmuskid_region_stats *previous)
{
	struct pmuskid_timing *worst = stats->worst;

	stats->count -= previous->count;
	stats->disturbed -= previous->disturbed;
	cost_subtract(stats->net, previous->net);
	cost_subtract(stats->interrupts, previous->interrupts);
	breakdown_subtract(breakdown_of(stats), breakdown_of(stats), breakdown_of(previous));

	stats->min[PMUSKID_NS] = UINT64_MAX;
	stats->max[PMUSKID_NS] = 0;
	for (unsigned int i = 0; i < PMUSKID_BUCKETS; i++) {
		stats->gross_ns[i] = subtract_saturating(stats->gross_ns[i], previous->gross_ns[i]);
		stats->net_ns[i] = subtract_saturating(stats->net_ns[i], previous->net_ns[i]);
		if (stats->net_ns[i]) {
			stats->max[PMUSKID_NS] = get_bucket_midpoint(i);
			stats->min[PMUSKID_NS] =
				MIN(stats->min[PMUSKID_NS], stats->max[PMUSKID_NS]);
		}
	}
	for (unsigned int kind = 0; kind < PMUSKID_WORSTS; kind++) {
		if (!stats_is_new_worst(previous, &worst[kind], kind))
			worst[kind].known = 0;
	}
	if (worst[PMUSKID_WORST_NET].known) {
		stats->max[PMUSKID_NS] = worst[PMUSKID_WORST_NET].net[PMUSKID_NS];
		stats->min[PMUSKID_NS] = MIN(stats->min[PMUSKID_NS], stats->max[PMUSKID_NS]);
	}
}

/* Returns the sum of the calls in @parts that are not in @previous_parts. */
static GArray *get_new_calls(const GArray *parts, const GArray *previous_parts)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GArray) differences = g_array_copy((GArray *)parts);

	for (guint i = 0; i < previous_parts->len; i++) {
		struct named_region *part = &g_array_index(previous_parts, struct named_region, i);

		g_hash_table_insert(by_id, &part->id, part);
	}
	for (guint i = 0; i < differences->len; i++) {
		struct named_region *part = &g_array_index(differences, struct named_region, i);
		const struct named_region *previous = g_hash_table_lookup(by_id, &part->id);

		if (previous)
			subtract_region_stats(&part->stats, &previous->stats);
	}
	return merge_region_parts(differences);
}

/* Returns false if the call is cancelled, or @pidfd's process exits, before @deadline_us. */
static bool wait_until(int64_t deadline_us, int pidfd)
{
	for (;;) {
		int64_t remaining_ms = (deadline_us - g_get_monotonic_time() + 999) / 1000;
		int timeout_ms = (int)CLAMP(remaining_ms, 0, MAX_POLL_TIMEOUT_MS);

		if (is_cancelled() || poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, timeout_ms) > 0)
			return false;
		if (!timeout_ms)
			return true;
	}
}

int region_monitor_open(struct region_monitor *monitor, pid_t pid, uint64_t interval_ns)
{
	int64_t now_us = g_get_monotonic_time();
	int err;

	*monitor = (struct region_monitor){ pid, -1, (int64_t)(interval_ns / 1000),
					    .start_us = now_us, .deadline_us = now_us };
	if (interval_ns < MIN_INTERVAL_NS)
		return fail(-EINVAL, "the interval must be at least 1ms");
	err = read_region_parts(pid, &monitor->parts);
	if (err || pid <= 0)
		return err;
	monitor->pidfd = pidfd_open(pid, 0);
	return monitor->pidfd < 0 ? fail_errno("cannot monitor process %d", pid) : 0;
}

void region_monitor_close(struct region_monitor *monitor)
{
	close_if_valid(&monitor->pidfd);
	g_clear_pointer(&monitor->parts, g_array_unref);
	g_clear_pointer(&monitor->regions, g_array_unref);
}

int region_monitor_next(struct region_monitor *monitor)
{
	g_autoptr(GArray) previous_parts = g_steal_pointer(&monitor->parts);
	int64_t start_us = monitor->start_us;
	int err;

	/* After a delay of a whole interval, skip ahead rather than return empty ones. */
	monitor->deadline_us = MAX(monitor->deadline_us, start_us - monitor->interval_us / 2) +
			       monitor->interval_us;
	if (!wait_until(monitor->deadline_us, monitor->pidfd))
		return 0;
	monitor->start_us = g_get_monotonic_time();
	monitor->duration_ns = (monitor->start_us - start_us) * 1000;
	monitor->end_time_ns = g_get_real_time() * 1000;
	err = read_region_parts(monitor->pid, &monitor->parts);
	/* The descriptors of a process that exits meanwhile may have been read in part. */
	if (!wait_until(0, monitor->pidfd))
		return 0;
	g_clear_pointer(&monitor->regions, g_array_unref);
	monitor->regions = get_new_calls(monitor->parts, previous_parts);
	return err ?: 1;
}
