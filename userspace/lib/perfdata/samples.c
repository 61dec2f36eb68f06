// SPDX-License-Identifier: LGPL-2.1-or-later
#include "samples.h"
#include "stream.h"
#include "tasks.h"

#define FIELDS_BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define BEFORE_READ (FIELDS_BEFORE_ID | TRAILER_AFTER_TIME | PERF_SAMPLE_PERIOD)
#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define PLAIN_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/* A sample with perf's default fields, from the host's kernel or user mode, without flags */
struct plain_sample {
	struct perf_event_header header;
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time;
	uint64_t period; /* only with PERF_SAMPLE_PERIOD */
};

int find_sample_event(struct perfdata *data, const struct perf_event_header *record)
{
	const struct perf_event_attr *attr = &data->events[0].attr;
	struct perfdata_source *source = data->source;
	size_t word = 1;
	uint64_t id;
	int event;

	if (!(attr->sample_type & PERF_SAMPLE_IDENTIFIER)) {
		if (!(attr->sample_type & PERF_SAMPLE_ID))
			return 0;
		word += count_field_words(attr, FIELDS_BEFORE_ID);
	}
	if (word >= record->size / 8U)
		return fail(-EBADMSG, "a sample of %u bytes is too short for its id", record->size);
	id = ((const uint64_t *)record)[word];
	if (id == source->last_id)
		return source->last_event;
	event = find_event_by_id(data, id);
	if (event < 0)
		return fail(-EBADMSG, "a sample has id %" PRIu64 ", which no event has", id);
	source->last_id = id;
	source->last_event = event;
	return event;
}

static inline struct location locate_address(struct perfdata *data,
					     const struct perfdata_sample *sample, uint64_t address)
{
	if (G_UNLIKELY(is_guest_mode(sample->sample.misc)))
		return (struct location){ data->tasks->unknown, address };
	return tasks_locate(data->tasks, sample->sample.pid, sample->when, address);
}

struct location perfdata_locate(struct perfdata *data, const struct perfdata_sample *sample,
				uint64_t address)
{
	return locate_address(data, sample, address);
}

const char *perfdata_get_comm(struct perfdata *data, const struct perfdata_sample *sample)
{
	if (!(data->events[sample->event].attr.sample_type & PERF_SAMPLE_TID))
		return NULL;
	return tasks_get_thread_name(data->tasks, sample->sample.tid, sample->when);
}

int sample_decode(struct perfdata *data, const struct perf_event_header *record, uint64_t position,
		  struct perfdata_sample *sample)
{
	int event = data->nr_events > 1 ? find_sample_event(data, record) : 0;
	struct location ip;

	if (event < 0 || pmuskid_sample_parse(&data->events[event].attr, record, &sample->sample))
		return -EBADMSG;
	/* Correcting a file replaces the landings of its pairs. */
	if (data->source->is_corrected && data->events[event].attr.precise_ip)
		sample->sample.has_landing = false;
	sample->event = event;
	sample->has_user_stack = data->events[event].attr.sample_type & PERF_SAMPLE_STACK_USER;
	sample->when = data->source->has_timestamps ? sample->sample.time : position;
	ip = locate_address(data, sample, sample->sample.ip);
	sample->ip = ip;
	if (sample->sample.has_landing && sample->sample.landing != sample->sample.ip)
		sample->landing = locate_address(data, sample, sample->sample.landing);
	else
		sample->landing = ip;
	return 0;
}

/*
 * With leader sampling, a sample holds the count of every event in its group. As in perf, each
 * member gets a sample whose period is its increase since the previous one.
 */
int deliver_group_members(struct perfdata *data, const struct perf_event_header *record,
			  struct perfdata_sample *sample, perfdata_sample_fn on_sample,
			  void *context)
{
	const unsigned int leader = sample->event;
	const struct perf_event_attr *attr = &data->events[leader].attr;
	const uint64_t *counts =
		(const uint64_t *)record + 1 + count_field_words(attr, BEFORE_READ);
	const uint64_t *entry = counts + 1 + __builtin_popcountll(attr->read_format & READ_TIMES);
	size_t entry_size = attr->read_format & PERF_FORMAT_LOST ? 3 : 2;

	for (uint64_t i = 0; i < *counts; i++, entry += entry_size) {
		int event = find_event_by_id(data, entry[1]), ret;
		/* An inherited event has one id, and a count for each thread. */
		void *key = GSIZE_TO_POINTER(
			entry[1] ^ (attr->inherit ? (uint64_t)sample->sample.tid << 40 : 0));
		uint64_t previous =
			GPOINTER_TO_SIZE(g_hash_table_lookup(data->source->member_counts, key));

		if (event < 0 || (unsigned int)event == leader || entry[0] == previous)
			continue;
		g_hash_table_insert(data->source->member_counts, key, GSIZE_TO_POINTER(entry[0]));
		sample->event = event;
		sample->sample.id = entry[1];
		sample->sample.count = entry[0];
		sample->sample.period = entry[0] > previous ? entry[0] - previous : entry[0];
		ret = on_sample(sample, context);
		if (ret < 0)
			return ret;
	}
	return 0;
}

/* The size of every sample if the recording has only perf's default fields, and otherwise 0. */
static size_t get_plain_sample_size(const struct perfdata *data)
{
	const struct perf_event_attr *attr = &data->events[0].attr;

	if (data->nr_events > 1 || attr->precise_ip || !data->source->has_timestamps ||
	    (attr->sample_type & ~(uint64_t)PERF_SAMPLE_PERIOD) != PLAIN_FIELDS)
		return 0;
	return offsetof(struct plain_sample, period) +
	       sizeof(uint64_t) * count_field_words(attr, PERF_SAMPLE_PERIOD);
}

/* As sample_decode() at a fraction of the cost, if @sample holds an earlier plain sample. */
static inline void update_plain_sample(struct perfdata *data, const struct plain_sample *record,
				       struct perfdata_sample *sample)
{
	struct pmuskid_sample *fields = &sample->sample;
	struct location ip = tasks_locate(data->tasks, record->pid, record->time, record->ip);

	fields->misc = record->header.misc;
	fields->landing_in_kernel = is_kernel_mode(record->header.misc);
	fields->ip = fields->landing = record->ip;
	fields->pid = record->pid;
	fields->tid = record->tid;
	fields->time = sample->when = record->time;
	if (record->header.size == sizeof(*record))
		fields->period = record->period;
	sample->ip = sample->landing = ip;
}

int perfdata_walk(struct perfdata *data, perfdata_sample_fn on_sample, void *context)
{
	const size_t plain_size = get_plain_sample_size(data);
	const struct perf_event_header *record;
	bool was_plain = false;
	struct perfdata_sample sample;
	g_auto(record_stream) stream;

	stream_init(&stream, data);
	while ((record = stream_read_record(&stream))) {
		bool is_plain = record->size == plain_size && record->misc <= PERF_RECORD_MISC_USER;
		int ret;

		if (record->type != PERF_RECORD_SAMPLE)
			continue;
		if (is_plain && was_plain)
			update_plain_sample(data, (const void *)record, &sample);
		else if (sample_decode(data, record, stream.position, &sample))
			return fail_at_offset(data, stream_get_offset(&stream));
		was_plain = is_plain;
		ret = deliver_sample(data, record, &sample, on_sample, context);
		if (ret < 0)
			return ret;
	}
	return stream.error;
}
