// SPDX-License-Identifier: LGPL-2.1-or-later
/* The file is laid out as: header, note, ids, attributes, records, features. */
#include <fcntl.h>

#include "writer.h"

/* Reserved for the statistics, so that the final note fits in place even on a full disk */
#define NOTE_GROWTH 1024

struct event_entry {
	GByteArray *attr;
	struct file_section ids; /* within the writer's ids */
};

struct writer {
	struct output_file *file;
	int fd;
	bool is_spooled; /* @file cannot seek, so @fd is a temporary file that the commit copies */
	bool has_failed;
	struct file_header header;
	uint32_t note_size;
	GArray *events;
	GByteArray *ids;
	GByteArray *features[NR_FEATURES];
};

int write_iovecs(int fd, const struct iovec *iov, int count)
{
	size_t offset = 0; /* within the first element */

	while (count) {
		ssize_t written_size =
			offset ? write(fd, (char *)iov->iov_base + offset, iov->iov_len - offset) :
				 writev(fd, iov, count);

		if (written_size < 0 && errno == EINTR)
			continue;
		if (written_size < 0)
			return -1;
		for (offset += written_size; count && offset >= iov->iov_len; count--)
			offset -= iov++->iov_len;
	}
	return 0;
}

static int fail_write(struct writer *writer)
{
	writer->has_failed = true;
	return fail_errno("cannot write %s", writer->file->path);
}

static int write_bytes(struct writer *writer, const void *bytes, size_t size)
{
	const struct iovec iov = { (void *)bytes, size };

	return write_iovecs(writer->fd, &iov, 1) ? fail_write(writer) : 0;
}

int writer_overwrite(struct writer *writer, const void *bytes, size_t size, off_t offset)
{
	errno = ENOSPC;
	return pwrite(writer->fd, bytes, size, offset) == (ssize_t)size ? 0 : fail_write(writer);
}

int open_spool_file(void)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "pmuskid.XXXXXX", NULL);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return fail_errno("cannot create a temporary file in %s", g_get_tmp_dir());
	unlink(path);
	return fd;
}

int writer_open(const struct output_file_options *options, struct writer **result)
{
	g_autoptr(perfdata_writer) writer = g_new0(struct writer, 1);
	int err;

	writer->header =
		(struct file_header){ .magic = RECORDING_MAGIC, .size = sizeof(writer->header) };
	writer->events = g_array_new(FALSE, FALSE, sizeof(struct event_entry));
	writer->ids = g_byte_array_new();
	err = output_file_open(options, &writer->file);
	if (err)
		return err;
	writer->fd = fileno(writer->file->stream);
	if (writer->file->stream == stdout || lseek(writer->fd, 0, SEEK_CUR) < 0) {
		writer->fd = open_spool_file();
		if (writer->fd < 0)
			return writer->fd;
		writer->is_spooled = true;
	}
	*result = g_steal_pointer(&writer);
	return 0;
}

int writer_open_recording(const char *path, char *const *command, struct writer **writer)
{
	const struct output_file_options options = {
		.path = path,
		.protected_paths = (const char *const *)command,
		.is_private = true,
		.replaces_recording = true,
		.keeps_backup = true,
	};
	struct stat file;
	/* Opening a FIFO would wait for its reader. */
	bool is_pipe = !stat(path, &file) && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));

	if (!is_pipe) {
		int err = writer_open(&options, writer);

		if (err || !(*writer)->is_spooled)
			return err;
		g_clear_pointer(writer, writer_free);
	}
	return fail(-EINVAL,
		    "a recording cannot be written to a pipe or to standard output; name a file");
}

void writer_free(struct writer *writer)
{
	if (!writer)
		return;
	if (writer->is_spooled)
		close(writer->fd);
	output_file_free(writer->file);
	for (size_t i = 0; i < writer->events->len; i++)
		g_byte_array_unref(g_array_index(writer->events, struct event_entry, i).attr);
	for (size_t i = 0; i < NR_FEATURES; i++)
		g_clear_pointer(&writer->features[i], g_byte_array_unref);
	g_array_unref(writer->events);
	g_byte_array_unref(writer->ids);
	g_free(writer);
}

void writer_add_event(struct writer *writer, const void *attr, size_t attr_size,
		      const uint64_t *ids, size_t id_count)
{
	const struct event_entry entry = {
		.attr = g_byte_array_append(g_byte_array_new(), attr, attr_size),
		.ids = { writer->ids->len, id_count * sizeof(*ids) },
	};

	g_byte_array_append(writer->ids, (const void *)ids, entry.ids.size);
	g_array_append_val(writer->events, entry);
	writer->header.attr_size = MAX(writer->header.attr_size, attr_size + sizeof(entry.ids));
}

GByteArray *writer_get_feature(struct writer *writer, unsigned int feature)
{
	if (!writer->features[feature])
		writer->features[feature] = g_byte_array_new();
	return writer->features[feature];
}

static int write_note(struct writer *writer, const json_t *note)
{
	const struct note_header header = { NOTE_MAGIC, NOTE_VERSION, writer->note_size };
	g_autofree char *bytes = g_strnfill(sizeof(header) + header.size, ' ');

	memcpy(bytes, &header, sizeof(header));
	if (json_dumpb(note, bytes + sizeof(header), header.size, JSON_COMPACT) > header.size)
		return fail(-EOVERFLOW, "the note of %s exceeds its reserved size",
			    writer->file->path);
	return writer_overwrite(writer, bytes, sizeof(header) + header.size,
				sizeof(writer->header));
}

int writer_checkpoint(struct writer *writer)
{
	return writer_overwrite(writer, &writer->header, sizeof(writer->header), 0);
}

int writer_begin(struct writer *writer, const json_t *note)
{
	struct file_header *header = &writer->header;
	size_t size = header->attr_size, count = writer->events->len;
	g_autofree uint8_t *attrs = g_malloc0_n(count, size);
	uint64_t ids_offset;
	int err;

	writer->note_size = (json_dumpb(note, NULL, 0, JSON_COMPACT) + NOTE_GROWTH) / 8 * 8;
	ids_offset = sizeof(*header) + sizeof(struct note_header) + writer->note_size;
	for (size_t i = 0; i < count; i++) {
		struct event_entry entry = g_array_index(writer->events, struct event_entry, i);

		entry.ids.offset += ids_offset;
		memcpy(attrs + i * size, entry.attr->data, entry.attr->len);
		memcpy(attrs + (i + 1) * size - sizeof(entry.ids), &entry.ids, sizeof(entry.ids));
	}
	header->attrs = (struct file_section){ ids_offset + writer->ids->len, count * size };
	header->data.offset = header->attrs.offset + header->attrs.size;

	err = writer_checkpoint(writer);
	if (!err)
		err = write_note(writer, note);
	if (err)
		return err;
	if (lseek(writer->fd, (off_t)ids_offset, SEEK_SET) < 0)
		return fail_write(writer);
	err = write_bytes(writer, writer->ids->data, writer->ids->len);
	return err ?: write_bytes(writer, attrs, count * size);
}

static void write_block(const void *bytes, size_t size, void *stream)
{
	fwrite(bytes, 1, size, stream);
}

int writer_commit(struct writer *writer)
{
	if (writer->is_spooled && !file_read_blocks(writer->fd, write_block, writer->file->stream))
		return fail_write(writer);
	return output_file_commit(writer->file);
}

int writer_append(struct writer *writer, const struct iovec *iov, int count)
{
	/* A failed write may have left a partial record, after which nothing could be parsed. */
	if (writer->has_failed)
		return -EIO;
	if (write_iovecs(writer->fd, iov, count))
		return fail_write(writer);
	for (int i = 0; i < count; i++)
		writer->header.data.size += iov[i].iov_len;
	return 0;
}

int writer_append_bytes(struct writer *writer, const void *records, size_t size)
{
	return writer_append(writer, &(struct iovec){ (void *)records, size }, 1);
}

uint64_t writer_get_size(const struct writer *writer)
{
	return writer->header.data.offset + writer->header.data.size;
}

static int write_features(struct writer *writer)
{
	g_autoptr(GByteArray) sections = g_byte_array_new();
	uint8_t bitmap[NR_FEATURES / 8] = { 0 };
	struct file_section section;
	size_t count = 0;
	int err;

	for (size_t i = 0; i < NR_FEATURES; i++)
		count += !!writer->features[i];
	g_byte_array_set_size(sections, count * sizeof(section));
	count = 0;
	for (size_t i = 0; i < NR_FEATURES; i++) {
		const GByteArray *feature = writer->features[i];

		if (!feature)
			continue;
		section = (struct file_section){ writer_get_size(writer) + sections->len,
						 feature->len };
		memcpy(sections->data + count++ * sizeof(section), &section, sizeof(section));
		g_byte_array_append(sections, feature->data, feature->len);
		bitmap[i / 8] |= 1U << i % 8;
	}
	err = write_bytes(writer, sections->data, sections->len);
	if (!err)
		memcpy(writer->header.features, bitmap, sizeof(bitmap));
	/* A reader would parse partly written features as records. */
	else if (ftruncate(writer->fd, (off_t)writer_get_size(writer)))
		return fail_write(writer);
	return err;
}

int writer_finish(struct writer *writer, const json_t *note)
{
	int err = write_note(writer, note);

	if (!err)
		err = writer_checkpoint(writer);
	if (err || writer->has_failed)
		return err;
	err = write_features(writer);
	if (!err)
		err = writer_checkpoint(writer);
	/* Network file systems report a full disk only when a descriptor is closed. */
	if (!err && close(dup(writer->fd)))
		return fail_write(writer);
	return err;
}
