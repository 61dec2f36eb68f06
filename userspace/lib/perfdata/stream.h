/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The data section of a recording, as a sequence of records. */
#ifndef PMUSKID_PERFDATA_STREAM_H
#define PMUSKID_PERFDATA_STREAM_H

#include <zstd.h>

#include "source.h"

struct window {
	uint8_t *buffer;
	const uint8_t *at;
	const uint8_t *end;
};

/* Reads the records in file order, decompressing as needed, in constant memory. */
struct stream {
	struct window *current;
	struct window file;
	struct window decompressed;
	struct perfdata *data;
	int fd;
	uint64_t limit;
	uint64_t read_offset; /* the offset of file.end */
	uint64_t offset;      /* of the last record that stream_refill() took from the file */
	uint64_t position;    /* records returned */
	struct file_section payload; /* what follows a tracing-data or AUX record */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer compressed;
	bool has_more_output;
	uint64_t compressed_size; /* totals so far */
	uint64_t decompressed_size;
	const struct perf_event_header *record;
	int error; /* why stream_read_record() returned NULL; 0 at the end */
};

void stream_init(struct stream *stream, struct perfdata *data);
void stream_clear(struct stream *stream);
const struct perf_event_header *stream_refill(struct stream *stream);

typedef struct stream record_stream;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(record_stream, stream_clear)

/* The file offset of the last record, or of the compressed record that contained it */
uint64_t stream_get_offset(const struct stream *stream);

/* The next record, aligned, and valid until the next call. */
static inline const struct perf_event_header *stream_read_record(struct stream *stream)
{
	struct window *window = stream->current;
	const struct perf_event_header *record = (const void *)window->at;
	size_t remaining = window->end - window->at;

	stream->position++;
	if (G_UNLIKELY(remaining < sizeof(*record) || (uintptr_t)window->at % 8 ||
		       record->type != PERF_RECORD_SAMPLE || record->size < sizeof(*record) ||
		       record->size > remaining))
		return stream->record = stream_refill(stream);
	window->at += record->size;
	return stream->record = record;
}

#endif
