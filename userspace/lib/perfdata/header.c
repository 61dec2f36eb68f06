// SPDX-License-Identifier: LGPL-2.1-or-later
#include "header.h"

#define MAX_EVENTS 65536

static bool is_within_file(const struct perfdata *data, struct file_section section)
{
	uint64_t size = data->source->size;

	return section.offset <= size && section.size <= size - section.offset;
}

int header_add_event(struct perfdata *data, GBytes *attr, GBytes *ids)
{
	struct perfdata_source *source = data->source;
	const struct stored_event stored_events = { attr, ids };
	size_t attr_size, ids_size;
	const void *attr_bytes = g_bytes_get_data(attr, &attr_size);
	const uint64_t *id = g_bytes_get_data(ids, &ids_size);
	struct perfdata_event *event;

	g_array_append_val(source->stored_events, stored_events);
	if (data->nr_events == MAX_EVENTS)
		return fail(-EBADMSG, "it has over %d events", MAX_EVENTS);
	data->events = g_renew(struct perfdata_event, data->events, data->nr_events + 1);
	event = &data->events[data->nr_events++];
	*event = (struct perfdata_event){ 0 };
	memcpy(&event->attr, attr_bytes, MIN(attr_size, sizeof(event->attr)));
	/* The kernel ignores precise_ip here. Without a PMU, perf's default is cpu-clock:ppp. */
	if (event->attr.type == PERF_TYPE_SOFTWARE || event->attr.type == PERF_TYPE_TRACEPOINT)
		event->attr.precise_ip = 0;
	event->reads_group = event->attr.sample_type & PERF_SAMPLE_READ &&
			     event->attr.read_format & PERF_FORMAT_GROUP &&
			     event->attr.read_format & PERF_FORMAT_ID;
	event->is_group_member = event->reads_group && !event->attr.sample_period;
	for (size_t i = 0; i < ids_size / sizeof(*id); i++)
		g_hash_table_insert(source->event_by_id, GSIZE_TO_POINTER(id[i]),
				    GUINT_TO_POINTER(data->nr_events));
	source->has_timestamps = (source->has_timestamps || data->nr_events == 1) &&
				 event->attr.sample_id_all &&
				 event->attr.sample_type & PERF_SAMPLE_TIME;
	return 0;
}

static int read_events(struct perfdata *data, const struct file_header *header)
{
	uint64_t size = header->attr_size, end = header->attrs.offset + header->attrs.size;
	uint64_t ids_total = 0;
	struct file_section ids;

	if (size < PERF_ATTR_SIZE_VER0 + sizeof(ids) || size > MAX_RECORD_SIZE)
		return fail_malformed(data, offsetof(struct file_header, attr_size),
				      "no attribute has %" PRIu64 " bytes", size);
	if (!is_within_file(data, header->attrs) || header->attrs.size % size)
		return fail_malformed(data, offsetof(struct file_header, attrs),
				      "the attributes do not fit in the file");
	for (uint64_t entry_offset = header->attrs.offset; entry_offset < end;
	     entry_offset += size) {
		const struct file_section attr = { entry_offset, size - sizeof(ids) };
		g_autoptr(GBytes) attr_bytes = NULL;
		GBytes *id_bytes;
		int err = source_read_bytes(data, &ids, sizeof(ids), entry_offset + attr.size);

		if (err)
			return err;
		ids_total += ids.size;
		if (!is_within_file(data, ids) || ids_total > data->source->size)
			return fail_malformed(data, entry_offset + attr.size,
					      "an event's ids do not fit in the file");
		err = source_read_section(data, attr, &attr_bytes);
		if (!err)
			err = source_read_section(data, ids, &id_bytes);
		if (err)
			return err;
		if (header_add_event(data, g_steal_pointer(&attr_bytes), id_bytes))
			return fail_at_offset(data, entry_offset);
	}
	return 0;
}

static int read_note(struct perfdata *data, uint64_t offset)
{
	struct file_section text = { offset + sizeof(struct note_header), 0 };
	g_autoptr(GBytes) bytes = NULL;
	struct note_header note;
	json_error_t error;
	int err;

	if (!is_within_file(data, text))
		return 0;
	err = source_read_bytes(data, &note, sizeof(note), offset);
	if (err || memcmp(note.magic, NOTE_MAGIC, sizeof(note.magic)) != 0)
		return err;
	if (note.version > NOTE_VERSION)
		return fail(-EBADMSG, "%s has a note of version %u; it takes a newer pmuskid",
			    data->name, note.version);
	text.size = note.size;
	if (!is_within_file(data, text))
		return fail_malformed(data, offset, "the note does not fit in the file");
	err = source_read_section(data, text, &bytes);
	if (err)
		return err;
	data->note = json_loadb(g_bytes_get_data(bytes, NULL), text.size, 0, &error);
	if (!json_is_object(data->note))
		return fail_malformed(data, text.offset, "the note is not a JSON object");
	data->source->is_corrected = json_object_get(data->note, "corrected");
	return 0;
}

static int read_features(struct perfdata *data, const struct file_header *header)
{
	struct file_section entry = { data->source->data_end, sizeof(entry) }, section;
	uint64_t total = 0;
	int err;

	for (unsigned int i = 0; i < NR_FEATURES; i++) {
		if (!(header->features[i / 8] >> i % 8 & 1))
			continue;
		if (!is_within_file(data, entry))
			goto truncated;
		err = source_read_bytes(data, &section, sizeof(section), entry.offset);
		if (err)
			return err;
		if (!is_within_file(data, section))
			goto truncated;
		total += section.size;
		if (total > data->source->size)
			return fail_malformed(data, entry.offset, "the features overlap");
		err = source_read_section(data, section, &data->source->features[i]);
		if (err)
			return err;
		entry.offset += entry.size;
	}
	return 0;

truncated:
	mark_truncated(data, data->source->size);
	return 0;
}

static int check_magic(const struct perfdata *data, const char *magic)
{
	if (!memcmp(magic, RECORDING_MAGIC, strlen(RECORDING_MAGIC)))
		return 0;
	if (!memcmp(magic, "2ELIFREP", strlen(RECORDING_MAGIC)))
		return fail(-EBADMSG, "%s comes from a big-endian machine, which is not supported",
			    data->name);
	return fail(-EBADMSG, "%s is not a perf.data file: there is no %s at offset 0", data->name,
		    RECORDING_MAGIC);
}

int header_read(struct perfdata *data)
{
	static const uint8_t empty_bitmap[NR_FEATURES / 8];
	struct perfdata_source *source = data->source;
	struct file_header header = { 0 };
	int err;

	err = source_read_bytes(data, &header, MIN(source->size, sizeof(header.magic)), 0);
	if (!err)
		err = check_magic(data, header.magic);
	if (!err)
		err = source_read_bytes(data, &header, PIPE_HEADER_SIZE, 0);
	if (err)
		return err;
	source->data_end = source->size;
	if (header.size == PIPE_HEADER_SIZE) {
		source->is_pipe = true;
		source->data_start = PIPE_HEADER_SIZE;
		return 0;
	}
	if (header.size < offsetof(struct file_header, features))
		return fail_malformed(data, offsetof(struct file_header, size),
				      "no header has %" PRIu64 " bytes", header.size);
	err = source_read_bytes(data, &header, MIN(header.size, sizeof(header)), 0);
	if (!err)
		err = read_note(data, sizeof(header));
	if (!err)
		err = read_events(data, &header);
	if (err)
		return err;
	if (header.data.offset > source->size)
		return fail_malformed(data, source->size, "the file ends before its data begins");
	source->data_start = header.data.offset;

	/* perf writes the data size last. Our writer keeps it current, and adds the features last. */
	source->is_unfinished =
		!header.data.size ||
		(data->note && !memcmp(header.features, empty_bitmap, sizeof(empty_bitmap)));
	if (source->is_unfinished || !is_within_file(data, header.data))
		return 0;
	source->data_end = header.data.offset + header.data.size;
	source->is_complete = true;
	return read_features(data, &header);
}
