// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The writer drains one CPU's ring after another, and ends each round with FINISHED_ROUND. No sample
 * after such a record is older than the newest sample before the previous one, so at most two rounds
 * are queued.
 */
#include "sorted.h"
#include "stream.h"

/* In a file without rounds, the older half of the queue is flushed at this size. */
#define MAX_QUEUED_BYTES (256U << 20)
#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)

struct queued_sample {
	uint64_t time;
	uint64_t offset;   /* in the file, for a message */
	size_t word_index; /* into the buffer's words */
};

struct sample_buffer {
	struct queued_sample *entries;
	size_t count;
	uint64_t *words;
	size_t word_count;
	size_t capacity; /* in words; a sample with a timestamp has at least two */
};

struct queue {
	struct perfdata *data;
	perfdata_sample_fn on_sample;
	void *context;
	struct sample_buffer buffer;
	struct sample_buffer spare_buffer;
	bool is_sorted;
	uint64_t newest_time;
};

static inline void append_sample(struct sample_buffer *buffer, struct queued_sample entry,
				 const struct perf_event_header *record)
{
	size_t words = (record->size + 7U) / 8;

	if (G_UNLIKELY(!buffer->entries || buffer->word_count + words > buffer->capacity)) {
		buffer->capacity = 2 * buffer->capacity + MAX_RECORD_SIZE;
		buffer->words = g_renew(uint64_t, buffer->words, buffer->capacity);
		buffer->entries =
			g_renew(struct queued_sample, buffer->entries, buffer->capacity / 2);
	}
	entry.word_index = buffer->word_count;
	buffer->entries[buffer->count++] = entry;
	memcpy(buffer->words + entry.word_index, record, record->size);
	buffer->word_count += words;
}

static int enqueue_sample(struct queue *queue, const struct stream *stream)
{
	const struct perf_event_header *record = stream->record;
	int event = queue->data->nr_events > 1 ? find_sample_event(queue->data, record) : 0;
	struct queued_sample entry = { .offset = stream_get_offset(stream) };
	size_t word;

	if (event < 0)
		return fail_at_offset(queue->data, entry.offset);
	word = 1 + count_field_words(&queue->data->events[event].attr, BEFORE_TIME);
	if (word >= record->size / 8U)
		return fail_malformed(queue->data, entry.offset,
				      "a sample is too short for its time");
	entry.time = ((const uint64_t *)record)[word];
	append_sample(&queue->buffer, entry, record);
	queue->is_sorted &= entry.time >= queue->newest_time;
	queue->newest_time = MAX(queue->newest_time, entry.time);
	return 0;
}

/* The end of the ascending run that starts at @i. */
static size_t find_run_end(const struct queued_sample *entries, size_t i, size_t count)
{
	while (++i < count && entries[i - 1].time <= entries[i].time)
		;
	return MIN(i, count);
}

/* Each ring is in order already, so merging their runs takes a fraction of qsort()'s time. */
static void merge_runs(struct sample_buffer *buffer)
{
	size_t count = buffer->count, middle;
	g_autofree struct queued_sample *copy = g_new(struct queued_sample, count);
	struct queued_sample *entries = buffer->entries;

	while (find_run_end(entries, 0, count) < count) {
		memcpy(copy, entries, count * sizeof(*entries));
		for (size_t out = 0; (middle = find_run_end(copy, out, count)) < count;) {
			size_t left = out, right = middle, end = find_run_end(copy, middle, count);

			for (; out < end; out++) {
				bool from_left =
					right == end ||
					(left < middle && copy[left].time <= copy[right].time);

				entries[out] = copy[from_left ? left++ : right++];
			}
		}
	}
}

/* Delivers the samples up to @time, and at least the oldest @min_count. */
static int flush_samples(struct queue *queue, uint64_t time, size_t min_count)
{
	struct sample_buffer buffer = queue->buffer;
	size_t i;

	if (!queue->is_sorted)
		merge_runs(&buffer);
	queue->is_sorted = true;
	for (i = 0; i < buffer.count && (i < min_count || buffer.entries[i].time <= time); i++) {
		struct perfdata_sample sample;
		int ret;

		if (sample_decode(queue->data,
				  (void *)(buffer.words + buffer.entries[i].word_index), 0,
				  &sample))
			return fail_at_offset(queue->data, buffer.entries[i].offset);
		ret = deliver_sample(queue->data,
				     (void *)(buffer.words + buffer.entries[i].word_index), &sample,
				     queue->on_sample, queue->context);
		if (ret < 0)
			return ret;
	}
	if (!i)
		return 0;

	queue->buffer = queue->spare_buffer;
	for (; i < buffer.count; i++)
		append_sample(&queue->buffer, buffer.entries[i],
			      (void *)(buffer.words + buffer.entries[i].word_index));
	buffer.count = 0;
	buffer.word_count = 0;
	queue->spare_buffer = buffer;
	return 0;
}

int perfdata_walk_sorted(struct perfdata *data, perfdata_sample_fn on_sample, void *context)
{
	const struct perf_event_header *record;
	g_auto(record_stream) stream;
	struct queue queue = { data, on_sample, context, .is_sorted = true };
	uint64_t flush_time = 0;
	int ret = 0;

	stream_init(&stream, data);
	if (!data->source->has_timestamps)
		return perfdata_walk(data, on_sample, context);
	while (!ret && (record = stream_read_record(&stream))) {
		if (record->type == PERF_RECORD_SAMPLE) {
			ret = enqueue_sample(&queue, &stream);
			if (!ret && queue.buffer.word_count > MAX_QUEUED_BYTES / 8)
				ret = flush_samples(&queue, 0, queue.buffer.count / 2);
		} else if (record->type == RECORD_FINISHED_ROUND) {
			ret = flush_samples(&queue, flush_time, 0);
			flush_time = queue.newest_time;
		}
	}
	if (!ret)
		ret = stream.error ?: flush_samples(&queue, UINT64_MAX, 0);
	g_free(queue.buffer.entries);
	g_free(queue.buffer.words);
	g_free(queue.spare_buffer.entries);
	g_free(queue.spare_buffer.words);
	return ret;
}
