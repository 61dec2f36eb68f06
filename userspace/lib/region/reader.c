// SPDX-License-Identifier: LGPL-2.1-or-later
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "pmu/backend.h"
#include "reader.h"
#include "result/machine.h"
#include "session.h"
#include "shared/region_stats.h"

/* The sequence number stays odd while a process is stopped in an update of its worst call. */
#define MAX_ATTEMPTS 1000

/* Finds or appends the element of @regions that has the name and the event of @part. */
static struct pmuskid_region_stats *get_region_sum(GArray *regions, const struct named_region *part)
{
	struct named_region *sum;

	for (guint i = 0; i < regions->len; i++) {
		sum = &g_array_index(regions, struct named_region, i);
		if (!strcmp(sum->stats.name, part->stats.name) &&
		    !strcmp(sum->event_name, part->event_name))
			return &sum->stats;
	}
	g_array_append_vals(regions, part, 1);
	sum = &g_array_index(regions, struct named_region, regions->len - 1);
	stats_init(&sum->stats);
	memcpy(sum->stats.name, part->stats.name, PMUSKID_REGION_NAME);
	sum->stats.known = part->stats.known;
	return &sum->stats;
}

GArray *merge_region_parts(const GArray *parts)
{
	GArray *regions = g_array_new(FALSE, FALSE, sizeof(struct named_region));

	for (guint i = 0; i < parts->len; i++) {
		const struct named_region *part = &g_array_index(parts, struct named_region, i);
		struct pmuskid_region_stats *sum = get_region_sum(regions, part);

		sum->known &= part->stats.known;
		stats_merge(sum, &part->stats);
	}
	return regions;
}

/* The file is not mapped, because its owner could truncate it and cause a SIGBUS here. */
static bool read_exactly(int fd, void *buffer, size_t size, size_t offset)
{
	return pread(fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

static bool read_stats(int fd, unsigned int index, size_t size, struct pmuskid_region_stats *stats)
{
	size_t offset = offsetof(struct region_table, stats) + index * size;
	size_t sequence_offset = offset + offsetof(struct pmuskid_region_stats, sequence);
	uint32_t before, after;

	for (unsigned int i = 0; i < MAX_ATTEMPTS; i++) {
		if (!read_exactly(fd, &before, sizeof(before), sequence_offset) ||
		    !read_exactly(fd, stats, size, offset) ||
		    !read_exactly(fd, &after, sizeof(after), sequence_offset))
			return false;
		if (before == after && !(before & 1))
			return true;
	}
	memset(stats->worst, 0, sizeof(stats->worst));
	return true;
}

static int read_region_table(int fd, GArray *parts)
{
	g_autofree struct named_region *part = g_new0(struct named_region, 1);
	struct region_table_header header;
	size_t size = sizeof(part->stats);
	struct stat status;

	/* A table that is still being created has no regions. */
	if (fstat(fd, &status) || !read_exactly(fd, &header, sizeof(header), 0) || !header.version)
		return 0;
	if (header.version > REGION_TABLE_VERSION)
		return fail(-EBADMSG, "the process uses a newer libpmuskid; read it with that one");
	if (header.version == 1)
		size = offsetof(struct pmuskid_region_stats, worst_ids);
	memcpy(part->event_name, header.event_name, EVENT_NAME_SIZE - 1);
	for (unsigned int i = 0; i < MIN(header.region_count, PMUSKID_MAX_REGIONS); i++) {
		if (!read_stats(fd, i, size, &part->stats))
			continue;
		part->id = status.st_ino * PMUSKID_MAX_REGIONS + i;
		part->stats.name[PMUSKID_REGION_NAME - 1] = '\0';
		g_array_append_vals(parts, part, 1);
	}
	return 0;
}

static int read_process_regions(pid_t pid, GArray *parts)
{
	g_autofree char *path =
		pid ? g_strdup_printf("/proc/%d/fd", pid) : g_strdup("/proc/thread-self/fd");
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	const char *name;
	int err = 0;

	if (!directory && errno == ENOENT)
		return fail(-ESRCH, "there is no process %d", pid);
	if (!directory)
		return fail(-EPERM, "process %d belongs to another user; run as root", pid);
	while (!err && (name = g_dir_read_name(directory))) {
		g_autofree char *link = g_build_filename(path, name, NULL);
		g_autofree char *target = g_file_read_link(link, NULL);
		bool is_table = !g_strcmp0(target, "/memfd:" REGION_TABLE_NAME " (deleted)");
		AUTO_CLOSE int fd =
			is_table ? open(link, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;

		/* The process may have reused the descriptor for a file that is not a memfd. */
		if (fd >= 0 && fcntl(fd, F_GET_SEALS) >= 0)
			err = read_region_table(fd, parts);
	}
	return err;
}

static int read_kernel_regions(GArray *parts)
{
	static const struct pmuskid_meter_options options = { .clock_only = true };
	g_autofree struct named_region *part = g_new0(struct named_region, 1);
	struct pmuskid_region_query query = {
		.stats = (uintptr_t)&part->stats,
		.stats_size = sizeof(part->stats),
	};
	AUTO_CLOSE int fd = time_session_open(&options, PMUSKID_FOLLOW_NOBODY, 0);

	if (fd < 0)
		return fd;
	while (!ioctl(fd, PMUSKID_IOC_METER_REGION, &query)) {
		json_auto_t *encoding = counter_to_json(&query.event, false);

		g_strlcpy(part->event_name,
			  part->stats.known & UNIT_BIT(PMUSKID_EVENT) ?
				  json_string_value(encoding) :
				  "",
			  EVENT_NAME_SIZE);
		part->id = query.id;
		g_array_append_vals(parts, part, 1);
	}
	return errno == ENOENT ? 0 : fail_device(fd, "cannot read the kernel's regions");
}

int read_region_parts(pid_t pid, GArray **parts)
{
	*parts = g_array_new(FALSE, FALSE, sizeof(struct named_region));
	return pid == PMUSKID_KERNEL ? read_kernel_regions(*parts) :
				       read_process_regions(pid, *parts);
}

int read_named_regions(pid_t pid, GArray **regions)
{
	g_autoptr(GArray) parts = NULL;
	int err = read_region_parts(pid, &parts);

	if (!err)
		*regions = merge_region_parts(parts);
	return err;
}

int pmuskid_regions_read(pid_t pid, struct pmuskid_region_stats **stats, size_t *count)
{
	g_autoptr(GArray) regions = NULL;
	int err = read_named_regions(pid, &regions);

	if (err)
		return err;
	*count = regions->len;
	*stats = g_new(struct pmuskid_region_stats, regions->len);
	for (guint i = 0; i < regions->len; i++)
		(*stats)[i] = g_array_index(regions, struct named_region, i).stats;
	return 0;
}
