// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/mman.h>

#include "binary/running.h"
#include "process/maps.h"
#include "synthesize.h"

#define REFERENCE_SYMBOL "_text"

/* Appends a record: its fixed part, a padded @name if there is one, and @trailer_size zeroes. */
static void append_record(GByteArray *records, void *fixed_part, size_t size, const char *name,
			  size_t trailer_size)
{
	size_t length = name ? strnlen(name, PATH_MAX) : 0, offset = records->len;
	struct perf_event_header *header = fixed_part;

	header->size = (name ? (size + length) / 8 * 8 + 8 : size) + trailer_size;
	g_byte_array_set_size(records, offset + header->size);
	memset(records->data + offset, 0, header->size);
	memcpy(records->data + offset, fixed_part, size);
	if (name)
		memcpy(records->data + offset + size, name, length);
}

static void append_synthesized_record(const struct synthesis *synthesis, void *fixed_part,
				      size_t size, const char *name)
{
	const struct perf_event_attr *attr = synthesis->attr;

	append_record(synthesis->records, fixed_part, size, name,
		      attr->sample_id_all ? 8 * count_field_words(attr, TRAILER_FIELDS) : 0);
}

static void append_build_id(GByteArray *list, uint16_t mode, const struct build_id *id,
			    const char *name)
{
	struct record_build_id entry = {
		.header.misc = mode | MISC_BUILD_ID_SIZE,
		.pid = KERNEL_PID,
		.size = id->size,
	};

	memcpy(entry.bytes, id->bytes, sizeof(entry.bytes));
	append_record(list, &entry, sizeof(entry), name, 0);
}

static char **read_lines(const char *path)
{
	g_autofree char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return g_strsplit(text ?: "", "\n", 0);
}

static void synthesize_kernel_mapping(const struct synthesis *synthesis, const char *name,
				      uint64_t start, uint64_t length, uint64_t offset)
{
	struct record_mmap mmap = {
		{ PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, 0 },
		KERNEL_PID,
		0,
		start,
		length,
		offset,
	};

	append_synthesized_record(synthesis, &mmap, sizeof(mmap), name);
}

void synthesize_kernel(const struct synthesis *synthesis, GByteArray *build_ids)
{
	g_autoptr(GByteArray) records = g_byte_array_new();
	const struct synthesis modules = { synthesis->attr, records };
	uint64_t start = kernel_find_running_symbol(REFERENCE_SYMBOL), end = UINT64_MAX;
	g_auto(GStrv) lines = read_lines("/proc/modules");
	struct build_id id;
	size_t size;

	if (kernel_get_running_vdso(&size, &id) && id.size)
		append_build_id(build_ids, PERF_RECORD_MISC_USER, &id, "[vdso]");
	if (kernel_read_running_build_id(NULL, &id))
		append_build_id(build_ids, PERF_RECORD_MISC_KERNEL, &id, KERNEL_NAME);
	if (!start)
		return;

	/* "NAME SIZE USERS USED_BY STATE ADDRESS" */
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, " ", 0);
		uint64_t address =
			g_strv_length(fields) > 5 ? g_ascii_strtoull(fields[5], NULL, 16) : 0;
		g_autofree char *name = g_strconcat("[", fields[0], "]", NULL);

		if (!address)
			continue;
		synthesize_kernel_mapping(&modules, name, address,
					  g_ascii_strtoull(fields[1], NULL, 10), 0);
		if (kernel_read_running_build_id(fields[0], &id))
			append_build_id(build_ids, PERF_RECORD_MISC_KERNEL, &id, name);
		if (address > start)
			end = MIN(end, address);
	}
	/* The real end is at the end of kallsyms, which is slow to read. Readers rely on symbols. */
	synthesize_kernel_mapping(synthesis, KERNEL_NAME REFERENCE_SYMBOL, start, end - start,
				  start);
	g_byte_array_append(synthesis->records, records->data, records->len);
}

void synthesize_comm(const struct synthesis *synthesis, pid_t pid, pid_t tid, const char *name)
{
	struct record_comm comm = { .header.type = PERF_RECORD_COMM, .pid = pid, .tid = tid };

	append_synthesized_record(synthesis, &comm, sizeof(comm), name);
}

static void synthesize_threads(const struct synthesis *synthesis, pid_t pid)
{
	g_autofree char *directory = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) threads = g_dir_open(directory, 0, NULL);
	const char *tid;

	while (threads && (tid = g_dir_read_name(threads))) {
		g_autofree char *path = g_build_filename(directory, tid, "comm", NULL);
		g_auto(GStrv) lines = read_lines(path);

		if (*lines)
			synthesize_comm(synthesis, pid, (pid_t)strtol(tid, NULL, 10), *lines);
	}
}

/* The build id of a mapped file, as its process sees it; remembered in @build_ids_by_inode by inode. */
static const struct build_id *get_mapped_build_id(GHashTable *build_ids_by_inode, pid_t pid,
						  const struct record_mmap2 *map, const char *path)
{
	g_autofree char *key = g_strdup_printf("%u:%u:%" PRIu64, map->file_id.major,
					       map->file_id.minor, map->file_id.inode);
	struct build_id *id = g_hash_table_lookup(build_ids_by_inode, key);

	if (!id) {
		/* map_files reaches even a deleted file, but requires CAP_SYS_ADMIN. */
		g_autofree char *map_files_path =
			g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
					map->mmap.start, map->mmap.start + map->mmap.length);
		g_autofree char *namespace_path = g_strdup_printf("/proc/%d/root%s", pid, path);

		id = g_new0(struct build_id, 1);
		if (!build_id_read_file(map_files_path, id))
			build_id_read_file(namespace_path, id);
		g_hash_table_insert(build_ids_by_inode, g_steal_pointer(&key), id);
	}
	return id;
}

static void synthesize_mapping(const struct synthesis *synthesis, GHashTable *build_ids_by_inode,
			       pid_t pid, const struct process_mapping *mapping)
{
	struct record_mmap2 map = {
		.mmap = { { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0 },
			  pid,
			  pid,
			  mapping->start,
			  mapping->end - mapping->start,
			  mapping->offset },
		.file_id = { mapping->major, mapping->minor, mapping->inode, 0 },
		.protection = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
	};
	const char *path = *mapping->path ? mapping->path : "//anon";
	const struct build_id *id =
		mapping->inode ? get_mapped_build_id(build_ids_by_inode, pid, &map, path) : NULL;

	if (id && id->size) {
		map.mmap.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		map.build_id_size = id->size;
		memset(map.reserved, 0, sizeof(map.reserved));
		memcpy(map.build_id, id->bytes, sizeof(map.build_id));
	}
	append_synthesized_record(synthesis, &map, sizeof(map), path);
}

static void synthesize_process(const struct synthesis *synthesis, GHashTable *build_ids_by_inode,
			       pid_t pid)
{
	g_autoptr(GArray) mappings = process_read_code_mappings(pid);

	synthesize_threads(synthesis, pid);
	for (size_t i = 0; i < mappings->len; i++)
		synthesize_mapping(synthesis, build_ids_by_inode, pid,
				   &g_array_index(mappings, struct process_mapping, i));
}

void synthesize_processes(const struct synthesis *synthesis, pid_t pid)
{
	g_autoptr(GHashTable) build_ids_by_inode =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GDir) proc_directory = pid < 0 ? g_dir_open("/proc", 0, NULL) : NULL;
	const char *name;

	if (pid >= 0)
		synthesize_process(synthesis, build_ids_by_inode, pid);
	while (proc_directory && (name = g_dir_read_name(proc_directory))) {
		if (g_ascii_isdigit(*name))
			synthesize_process(synthesis, build_ids_by_inode,
					   (pid_t)strtol(name, NULL, 10));
	}
}

void synthesize_losses(const struct synthesis *synthesis, uint64_t id,
		       const struct pmuskid_stats *stats)
{
	struct record_lost dropped = { { .type = PERF_RECORD_LOST }, id, stats->dropped };
	struct record_lost_samples lost = { { .type = PERF_RECORD_LOST_SAMPLES }, stats->lost };

	if (stats->dropped)
		append_synthesized_record(synthesis, &dropped, sizeof(dropped), NULL);
	if (stats->lost)
		append_synthesized_record(synthesis, &lost, sizeof(lost), NULL);
}
