// SPDX-License-Identifier: LGPL-2.1-or-later
#include <elf.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/sendfile.h>

#include "base/log.h"
#include "build_id_cache.h"
#include "pmu/ring.h"

/* Each queued file holds a descriptor. */
#define MAX_QUEUED_FILES 128
#define MAX_SENDFILE_SIZE (1 << 30)

/* One content of one file. The worker thread owns @fd and @id until it has been joined. */
struct mapped_file {
	char *path;
	int fd;
	struct stat status;
	struct build_id id;
	struct file_version version; /* its inode is 0 if the record had a build id */
};

struct build_id_cache {
	const struct perf_event_attr *attr;
	bool is_system_wide;
	struct sample_clock clock;
	GPtrArray *files;
	GHashTable *latest_files; /* by the bytes that identify the file in an MMAP2 record */
	GAsyncQueue *queue;	  /* of struct mapped_file; the cache itself ends the worker */
	sem_t queue_slots;
	GThread *worker;
	char *first_error;
};

static bool is_same_content(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && !memcmp(&a->st_mtim, &b->st_mtim, sizeof(a->st_mtim));
}

/* Whether @file is as it was when it was opened. Sets @status to its current status. */
static bool is_unmodified(struct mapped_file *file, struct stat *status)
{
	return !fstat(file->fd, status) && is_same_content(status, &file->status);
}

static int copy_file(struct mapped_file *file, const char *path)
{
	const struct output_file_options options = { .path = path, .is_private = true };
	g_autoptr(output_file) output = NULL;
	struct stat status;
	off_t offset = 0;
	ssize_t copied;
	int err = output_file_open(&options, &output);

	if (err)
		return err;
	do {
		copied = sendfile(fileno(output->stream), file->fd, &offset, MAX_SENDFILE_SIZE);
	} while (copied > 0);
	if (copied < 0)
		return fail_errno("cannot write %s", path);
	return is_unmodified(file, &status) ? output_file_commit(output) : 0;
}

/* As in perf, the copy is ~/.debug/PATH/ID/elf, and .build-id/XX/YYYY links to its directory. */
static int store_file(const struct build_id_cache *cache, struct mapped_file *file)
{
	g_autofree char *id_text = build_id_format(&file->id);
	g_autofree char *link = build_id_get_path(NULL, &file->id, "");
	g_autofree char *entry = build_id_get_path(NULL, &file->id, "/elf");
	g_autofree char *link_directory = g_path_get_dirname(link);
	g_autofree char *path = g_canonicalize_filename(file->path, "/");
	g_autofree char *target = g_build_filename("../..", path, id_text, NULL);
	g_autofree char *directory = g_canonicalize_filename(target, link_directory);
	g_autofree char *fd_path = g_strdup_printf("/proc/self/fd/%d", file->fd);
	g_auto(file_descriptor) entry_fd = file_open_regular(entry);
	bool is_installed = file_is_installed(path);

	if (entry_fd >= 0 && build_id_matches_fd(&file->id, entry_fd))
		return 0;
	/* perf's entries are hard links, which change when the original is overwritten. */
	if (entry_fd >= 0)
		unlink(entry);
	if (!g_file_test(link, G_FILE_TEST_IS_DIR)) {
		unlink(link);
		if (g_mkdir_with_parents(directory, 0700) ||
		    (!file_create_symlink(target, link) && errno != EEXIST))
			return fail_errno("cannot create %s", directory);
	}
	if (is_installed && !linkat(AT_FDCWD, fd_path, AT_FDCWD, entry, AT_SYMLINK_FOLLOW))
		return 0;
	/* Copies of everything that runs on a machine could take gigabytes. */
	if (is_installed && cache->is_system_wide)
		return 0;
	/* Another recorder may have stored the file meanwhile. */
	return copy_file(file, entry) && access(entry, F_OK) ? -EIO : 0;
}

static void save_file(struct build_id_cache *cache, struct mapped_file *file)
{
	struct stat status;

	if (!file->id.size && !build_id_read_fd(file->fd, &file->id) &&
	    !build_id_hash_fd(file->fd, &file->id))
		return;
	if (!is_unmodified(file, &status)) {
		file->id.size = 0;
		return;
	}
	if (store_file(cache, file) && !cache->first_error)
		cache->first_error = g_strdup(pmuskid_error());
	/* The new status, because a hard link changes the ctime. */
	if (file->id.is_content_hash && is_unmodified(file, &status))
		build_id_save_hash(&status, &file->id);
}

static void *run_worker(void *context)
{
	struct build_id_cache *cache = context;
	struct mapped_file *file;

	while ((file = g_async_queue_pop(cache->queue)) != context) {
		save_file(cache, file);
		close(file->fd);
		sem_post(&cache->queue_slots);
	}
	return NULL;
}

static void free_mapped_file(void *pointer)
{
	struct mapped_file *file = pointer;

	g_free(file->path);
	g_free(file);
}

struct build_id_cache *build_id_cache_new(const struct perf_event_attr *attr, bool is_system_wide)
{
	struct build_id_cache *cache = g_new0(struct build_id_cache, 1);
	sigset_t all_signals, previous_mask;

	cache->attr = attr;
	cache->is_system_wide = is_system_wide;
	cache->clock.has_clock_id = attr->use_clockid;
	cache->clock.clock_id = attr->clockid;
	cache->files = g_ptr_array_new_with_free_func(free_mapped_file);
	cache->latest_files = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						    (GDestroyNotify)g_bytes_unref, NULL);
	cache->queue = g_async_queue_new();
	sem_init(&cache->queue_slots, 0, MAX_QUEUED_FILES);
	/* Signals must interrupt the poll() of the recording thread. */
	sigfillset(&all_signals);
	pthread_sigmask(SIG_BLOCK, &all_signals, &previous_mask);
	cache->worker = g_thread_new("pmuskid-cache", run_worker, cache);
	pthread_sigmask(SIG_SETMASK, &previous_mask, NULL);
	return cache;
}

static void join_worker(struct build_id_cache *cache)
{
	g_async_queue_push(cache->queue, cache);
	g_clear_pointer(&cache->worker, g_thread_join);
}

void build_id_cache_free(struct build_id_cache *cache)
{
	if (!cache)
		return;
	join_worker(cache);
	g_async_queue_unref(cache->queue);
	sem_destroy(&cache->queue_slots);
	g_hash_table_unref(cache->latest_files);
	g_ptr_array_unref(cache->files);
	g_free(cache->first_error);
	g_free(cache);
}

/* Sets the descriptor and status of @file. The descriptor is -1 if the file no longer exists. */
static void open_mapped_file(const struct record_mmap *mapping, struct mapped_file *file)
{
	g_auto(GStrv) paths = g_new0(char *, 5);

	/* The process may be in another mount namespace. The last two reach deleted files. */
	paths[0] = g_strdup_printf("/proc/%d/root%s", mapping->pid, file->path);
	paths[1] = g_strdup(file->path);
	paths[2] = g_strdup_printf("/proc/%d/exe", mapping->pid);
	paths[3] = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
				   mapping->start, mapping->start + mapping->length);
	for (char **path = paths; *path; path++) {
		char magic[SELFMAG];

		file->fd = file_open_regular(*path);
		if (file->fd < 0)
			continue;
		if (!fstat(file->fd, &file->status) && read(file->fd, magic, SELFMAG) == SELFMAG &&
		    !memcmp(magic, ELFMAG, SELFMAG) &&
		    (file->id.size ?
			     build_id_matches_fd(&file->id, file->fd) :
			     file_matches_id(file->fd, &file->status, &file->version.file_id)))
			return;
		close(file->fd);
	}
	file->fd = -1;
}

static void queue_file(struct build_id_cache *cache, GBytes *key, const struct mapped_file *source)
{
	struct mapped_file *file = g_memdup2(source, sizeof(*source));

	file->path = g_strdup(source->path);
	g_ptr_array_add(cache->files, file);
	g_hash_table_insert(cache->latest_files, g_bytes_ref(key), file);
	TEMP_FAILURE_RETRY(sem_wait(&cache->queue_slots));
	g_async_queue_push(cache->queue, file);
}

static void add_mapping(struct build_id_cache *cache, const struct record_mmap2 *record)
{
	const struct perf_event_header *header = &record->mmap.header;
	uint64_t time =
		((const uint64_t *)record)[header->size / 8 - 1 -
					   count_field_words(cache->attr, TRAILER_AFTER_TIME)];
	g_autoptr(GBytes) key = g_bytes_new(&record->file_id, sizeof(record->file_id));
	struct mapped_file *latest = g_hash_table_lookup(cache->latest_files, key);
	struct mapped_file file = { .path = (char *)(record + 1) };

	if (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		build_id_set(&file.id, record->build_id, record->build_id_size);
	else
		file.version = (struct file_version){ record->file_id, time, .last_time = time };
	if (*file.path != '/' || (file.id.size ? !!latest : !file.version.file_id.inode))
		return;
	open_mapped_file(&record->mmap, &file);
	/* Without a build id, each mapping is checked: cp overwrites a file and keeps its inode. */
	if (latest && (file.fd < 0 || is_same_content(&file.status, &latest->status))) {
		if (time < latest->version.first_time &&
		    !sample_clock_is_later(&cache->clock,
					   file_get_change_time(file.path, &latest->status), time))
			latest->version.first_time = time;
		latest->version.last_time = MAX(latest->version.last_time, time);
	} else if (file.fd >= 0 &&
		   (file.id.size || !time ||
		    !sample_clock_is_later(&cache->clock,
					   file_get_change_time(file.path, &file.status), time))) {
		queue_file(cache, key, &file);
		return;
	}
	if (file.fd >= 0)
		close(file.fd);
}

static int scan_record(const struct perf_event_header *record, void *cache)
{
	if (record->type == PERF_RECORD_MMAP2 && !(record->misc & PERF_RECORD_MISC_MMAP_DATA))
		add_mapping(cache, (const void *)record);
	return 0;
}

void build_id_cache_scan(struct build_id_cache *cache, const struct iovec *iov, int iov_count)
{
	ring_walk(iov, iov_count, scan_record, cache, &(size_t){});
}

void build_id_cache_finish(struct build_id_cache *cache, struct writer *writer)
{
	join_worker(cache);
	if (cache->first_error)
		log_info("the recording will lose the symbols of any binary that is rebuilt: %s",
			 cache->first_error);
	for (size_t i = 0; i < cache->files->len; i++) {
		const struct mapped_file *file = cache->files->pdata[i];
		struct file_version version = file->version;

		if (!version.file_id.inode || !file->id.size)
			continue;
		memcpy(version.id, file->id.bytes, sizeof(version.id));
		version.id_size = file->id.size;
		version.is_content_hash = file->id.is_content_hash;
		g_byte_array_append(writer_get_feature(writer, FEATURE_FILE_VERSIONS),
				    (const void *)&version, sizeof(version));
	}
}
