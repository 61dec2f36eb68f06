// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The data section is read rather than mapped: mapped pages would count as our memory, and a file
 * that shrinks would raise SIGBUS.
 */
#include "stream.h"

/* Several of the largest records, and still within the second-level cache. */
#define WINDOW_SIZE (4UL * MAX_RECORD_SIZE)

/* perf reaches a ratio of several hundred, on stack dumps of a tight loop. */
#define MAX_COMPRESSION_RATIO 4096
#define UNLIMITED_DECOMPRESSED_MIB 64

static void window_init(struct window *window)
{
	window->buffer = g_malloc(WINDOW_SIZE);
	window->at = window->buffer;
	window->end = window->buffer;
}

/* Moves the unread bytes to the front of @window, and returns their number. */
static size_t window_compact(struct window *window)
{
	size_t remaining = window->end - window->at;

	memmove(window->buffer, window->at, remaining);
	window->at = window->buffer;
	window->end = window->buffer + remaining;
	return remaining;
}

void stream_init(struct stream *stream, struct perfdata *data)
{
	*stream = (struct stream){
		.current = &stream->file,
		.data = data,
		.fd = data->source->fd,
		.limit = data->source->data_end,
		.read_offset = data->source->data_start,
	};
	data->source->part_index = 0;
	g_hash_table_remove_all(data->source->member_counts);
	window_init(&stream->file);
	window_init(&stream->decompressed);
}

void stream_clear(struct stream *stream)
{
	ZSTD_freeDStream(stream->zstd);
	g_free(stream->file.buffer);
	g_free(stream->decompressed.buffer);
}

static uint64_t get_next_offset(const struct stream *stream)
{
	return stream->read_offset - (stream->file.end - stream->file.at);
}

uint64_t stream_get_offset(const struct stream *stream)
{
	if (stream->current == &stream->file && stream->record &&
	    stream->record->type == PERF_RECORD_SAMPLE)
		return get_next_offset(stream) - stream->record->size;
	return stream->offset;
}

/* 1 if the window starts with a whole record, 0 if it needs more, or an error. */
static int window_peek(struct stream *stream, struct perf_event_header *header)
{
	size_t remaining = stream->current->end - stream->current->at;

	if (remaining < sizeof(*header))
		return 0;
	memcpy(header, stream->current->at, sizeof(*header));
	if (header->size < sizeof(*header) || !header->type ||
	    (header->type & ~RECORD_SIMPLEPERF_FIRST) >= RECORD_TYPE_LIMIT)
		return fail_malformed(stream->data, stream->offset,
				      "no record has type %u and size %u", header->type,
				      header->size);
	return header->size <= remaining;
}

static bool open_next_part(struct stream *stream)
{
	struct perfdata_source *source = stream->data->source;
	const struct part *part;

	if (source->part_index == source->parts->len)
		return false;
	part = &g_array_index(source->parts, struct part, source->part_index++);
	stream->fd = part->fd;
	stream->limit = part->size;
	stream->read_offset = 0;
	stream->file.at = stream->file.end;
	stream->decompressed.at = stream->decompressed.end;
	ZSTD_freeDStream(g_steal_pointer(&stream->zstd));
	return true;
}

/* 1 if it read anything, 0 at the end, or an error. */
static int read_file_block(struct stream *stream)
{
	const struct perfdata_source *source = stream->data->source;
	size_t remaining = window_compact(&stream->file);
	size_t requested_size = MIN(WINDOW_SIZE - remaining, stream->limit - stream->read_offset);
	ssize_t read_size = TEMP_FAILURE_RETRY(pread(stream->fd, stream->file.buffer + remaining,
						     requested_size, (off_t)stream->read_offset));

	if (read_size < 0)
		return fail_errno("cannot read %s", stream->data->name);
	if (!read_size &&
	    (requested_size || remaining || stream->decompressed.at != stream->decompressed.end)) {
		if (!requested_size && source->is_complete && !source->part_index)
			return fail_malformed(stream->data, stream->offset,
					      "a record runs past the end of the data");
		mark_truncated(stream->data, stream->offset);
	}
	stream->file.end += read_size;
	stream->read_offset += read_size;
	return read_size > 0 || open_next_part(stream);
}

/* All compressed records form one zstd stream, and a record inside may straddle two of them. */
static int decompress_more(struct stream *stream)
{
	ZSTD_outBuffer out = { stream->decompressed.buffer, WINDOW_SIZE, 0 };
	size_t result, old_size;

	if (!stream->has_more_output) {
		stream->current = &stream->file;
		return 1;
	}
	old_size = window_compact(&stream->decompressed);
	out.pos = old_size;
	result = ZSTD_decompressStream(stream->zstd, &out, &stream->compressed);
	if (ZSTD_isError(result))
		return fail_malformed(stream->data, stream->offset,
				      "cannot decompress a record: %s", ZSTD_getErrorName(result));
	stream->decompressed_size += out.pos - old_size;
	if (stream->decompressed_size >
	    (UNLIMITED_DECOMPRESSED_MIB << 20) + MAX_COMPRESSION_RATIO * stream->compressed_size)
		return fail(
			-EFBIG,
			"%s exceeds the limit on zstd expansion: %d MiB plus %d times the compressed size",
			stream->data->name, UNLIMITED_DECOMPRESSED_MIB, MAX_COMPRESSION_RATIO);
	stream->decompressed.end = stream->decompressed.buffer + out.pos;
	stream->has_more_output =
		stream->compressed.pos < stream->compressed.size || out.pos == out.size;
	return 1;
}

static int start_decompression(struct stream *stream, const struct perf_event_header *record)
{
	const uint8_t *bytes = (const uint8_t *)(record + 1);
	uint64_t size = record->size - sizeof(*record);

	if (record->type == RECORD_COMPRESSED2) {
		/* COMPRESSED2 records are padded, so the payload begins with its size. */
		if (size < sizeof(size) || *(const uint64_t *)bytes > size - sizeof(size))
			return fail_malformed(stream->data, stream->offset,
					      "compressed data does not fit in its record");
		size = *(const uint64_t *)bytes;
		bytes += sizeof(size);
	}
	if (!stream->zstd)
		stream->zstd = ZSTD_createDStream();
	if (!stream->zstd)
		return fail(-ENOMEM, "out of memory");
	/* The file window is not refilled until this payload has been decompressed and consumed. */
	stream->compressed.src = bytes;
	stream->compressed.size = size;
	stream->compressed.pos = 0;
	stream->compressed_size += size;
	stream->has_more_output = true;
	stream->current = &stream->decompressed;
	return 1;
}

/* TRACING_DATA and AUXTRACE records are followed by a payload that their size omits. */
static void skip_payload(struct stream *stream, const struct perf_event_header *record)
{
	uint64_t start = get_next_offset(stream), size = 0;
	uint64_t available_size = stream->limit - start;

	memcpy(&size, record + 1,
	       MIN(record->size - sizeof(*record),
		   record->type == RECORD_AUXTRACE ? sizeof(uint64_t) : sizeof(uint32_t)));
	if (size > available_size)
		mark_truncated(stream->data, stream->offset);
	stream->payload.offset = start;
	stream->payload.size = MIN(size, available_size);
	stream->read_offset = start + stream->payload.size;
	stream->file.at = stream->file.end;
}

/* Some versions of perf write records whose size is not a multiple of 8. */
static const struct perf_event_header *consume_record(struct window *window, size_t size)
{
	uint8_t *record = window->buffer + (window->at - window->buffer) / 8 * 8;

	/* The preceding bytes have been consumed, so the record can move down to be aligned. */
	if (record != window->at)
		memmove(record, window->at, size);
	window->at += size;
	return (const void *)record;
}

const struct perf_event_header *stream_refill(struct stream *stream)
{
	const struct perf_event_header *record;
	struct perf_event_header header;
	int ret;

	do {
		bool in_file = stream->current == &stream->file;

		if (in_file)
			stream->offset = get_next_offset(stream);
		ret = window_peek(stream, &header);
		if (ret <= 0) {
			if (!ret)
				ret = in_file ? read_file_block(stream) : decompress_more(stream);
			continue;
		}
		record = consume_record(stream->current, header.size);
		if (in_file &&
		    (header.type == RECORD_COMPRESSED || header.type == RECORD_COMPRESSED2)) {
			ret = start_decompression(stream, record);
			continue;
		}
		if (in_file &&
		    (header.type == RECORD_TRACING_DATA || header.type == RECORD_AUXTRACE))
			skip_payload(stream, record);
		return record;
	} while (ret > 0);

	/* After a crash, a file may end in blocks that were never written. */
	if (ret == -EBADMSG && stream->data->source->is_unfinished) {
		mark_truncated(stream->data, stream->offset);
		ret = 0;
	}
	stream->error = ret;
	return NULL;
}
