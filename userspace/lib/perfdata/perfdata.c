// SPDX-License-Identifier: LGPL-2.1-or-later
#include <fcntl.h>

#include "header.h"
#include "perfdata.h"
#include "sideband.h"
#include "tasks.h"
#include "writer.h"

/* A recording is read more than once, so a pipe is copied to an unnamed file. */
static int copy_pipe_to_spool_file(struct perfdata *data)
{
	g_autofree char *buffer = g_malloc(MAX_RECORD_SIZE);
	int pipe_fd = data->source->fd, err;
	bool is_first_block = true;
	ssize_t read_size;

	data->source->fd = open_spool_file();
	err = MIN(data->source->fd, 0);
	while (!err && (read_size = read(pipe_fd, buffer, MAX_RECORD_SIZE))) {
		struct iovec iov = { buffer, read_size };

		if (read_size < 0 && errno != EINTR)
			err = fail_errno("cannot read %s", data->name);
		if (read_size < 0)
			continue;
		if (write_iovecs(data->source->fd, &iov, 1))
			err = fail_errno("cannot keep a copy of %s in %s", data->name,
					 g_get_tmp_dir());
		/* Input that is not a recording may never end. header_read() will refuse it. */
		if (is_first_block && memcmp(buffer, RECORDING_MAGIC,
					     MIN((size_t)read_size, strlen(RECORDING_MAGIC))) != 0)
			break;
		is_first_block = false;
	}
	close(pipe_fd);
	return err;
}

/* perf's --threads and --kcore write a directory: "data" has the header, "data.N" more records. */
static int open_directory(struct perfdata *data)
{
	struct perfdata_source *source = data->source;
	int directory = source->fd, err = 0;

	source->is_directory = true;
	if (!faccessat(directory, "kcore_dir/kallsyms", R_OK, 0))
		data->tasks->kernel.kcore_directory =
			g_build_filename(data->name, "kcore_dir", NULL);
	source->fd = openat(directory, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (source->fd < 0)
		err = fail_errno("%s is a directory, and not one of perf's: cannot open its 'data'",
				 data->name);
	while (!err) {
		g_autofree char *name = g_strdup_printf("data.%u", source->parts->len);
		struct part part = { openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
				     0 };
		struct stat file;

		if (part.fd < 0 && errno == ENOENT)
			break;
		if (part.fd < 0 || fstat(part.fd, &file))
			err = fail_errno("cannot open %s/%s", data->name, name);
		else
			part.size = file.st_size;
		if (part.fd >= 0)
			g_array_append_val(source->parts, part);
	}
	close(directory);
	return err;
}

static int open_source(struct perfdata *data)
{
	struct perfdata_source *source = data->source;
	struct stat file;
	int err;

	if (fstat(source->fd, &file))
		return fail_errno("cannot read %s", data->name);
	if (isatty(source->fd))
		return fail(-EINVAL, "%s is a terminal; name a recording with -i", data->name);
	if (!S_ISREG(file.st_mode)) {
		err = S_ISDIR(file.st_mode) ? open_directory(data) : copy_pipe_to_spool_file(data);
		if (err)
			return err;
		if (fstat(source->fd, &file))
			return fail_errno("cannot read %s", data->name);
	}
	source->size = file.st_size;
	data->file_status = file;
	return 0;
}

static void clear_stored_event(void *element)
{
	struct stored_event *stored_events = element;

	g_bytes_unref(stored_events->attr);
	g_bytes_unref(stored_events->ids);
}

int perfdata_open_fd(int fd, const char *name, struct perfdata **result)
{
	g_autoptr(perfdata) data = g_new0(struct perfdata, 1);
	struct perfdata_source *source = g_new0(struct perfdata_source, 1);
	int err;

	source->fd = fd;
	source->parts = g_array_new(FALSE, FALSE, sizeof(struct part));
	source->stored_events = g_array_new(FALSE, FALSE, sizeof(struct stored_event));
	g_array_set_clear_func(source->stored_events, clear_stored_event);
	source->event_by_id = g_hash_table_new(NULL, NULL);
	source->member_counts = g_hash_table_new(NULL, NULL);
	source->build_ids = g_byte_array_new();
	data->source = source;
	data->name = g_strdup(name);
	data->tasks = tasks_new();
	data->dsos = data->tasks->dsos;

	err = open_source(data);
	if (!err)
		err = header_read(data);
	if (!err)
		err = sideband_read(data);
	if (err)
		return err;
	if (source->features[FEATURE_DIR_FORMAT] && !source->is_directory)
		return fail(-EBADMSG, "%s is only one part of a recording; name its directory",
			    name);
	*result = g_steal_pointer(&data);
	return 0;
}

int perfdata_open(const char *path, struct perfdata **data)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			    open(path, O_RDONLY | O_CLOEXEC);
	const char *name = is_stdin ? "standard input" : path;

	if (fd < 0 && errno == ENOENT && !strcmp(path, "perf.data"))
		return fail(
			-ENOENT,
			"there is no perf.data here; make one with 'pmuskid record -- COMMAND', or name another file with -i");
	return fd < 0 ? fail_errno("cannot open %s", name) : perfdata_open_fd(fd, name, data);
}

void perfdata_close(struct perfdata *data)
{
	struct perfdata_source *source;

	if (!data)
		return;
	source = data->source;
	if (source->fd >= 0)
		close(source->fd);
	for (size_t i = 0; i < source->parts->len; i++)
		close(g_array_index(source->parts, struct part, i).fd);
	g_array_unref(source->parts);
	g_array_unref(source->stored_events);
	g_clear_pointer(&source->file_versions, g_tree_unref);
	g_hash_table_unref(source->event_by_id);
	g_hash_table_unref(source->member_counts);
	g_byte_array_unref(source->build_ids);
	for (size_t i = 0; i < NR_FEATURES; i++)
		g_bytes_unref(source->features[i]);
	g_free(source);
	tasks_free(data->tasks);
	for (size_t i = 0; i < data->nr_events; i++) {
		g_free(data->events[i].name);
		g_free(data->events[i].pmu);
	}
	g_free(data->events);
	json_decref(data->note);
	g_free(data->cpuid);
	g_free(data->cpu);
	g_free(data->arch);
	g_free(data->kernel);
	g_free(data->hostname);
	g_free(data->name);
	g_free(data);
}
