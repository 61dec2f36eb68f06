// SPDX-License-Identifier: LGPL-2.1-or-later
#include "binary/unwind.h"
#include "callchain.h"
#include "rewrite.h"
#include "stream.h"
#include "writer.h"

#define BATCH_BYTES (4U * MAX_RECORD_SIZE)

static void copy_header(const struct perfdata *data, struct writer *writer)
{
	const struct perfdata_source *source = data->source;

	for_each_element(const struct stored_event, event, source->stored_events)
		writer_add_event(writer, g_bytes_get_data(event->attr, NULL),
				 g_bytes_get_size(event->attr), g_bytes_get_data(event->ids, NULL),
				 g_bytes_get_size(event->ids) / sizeof(uint64_t));
	for (unsigned int i = 0; i < NR_FEATURES; i++) {
		GBytes *feature = source->features[i];

		if (feature && i != FEATURE_COMPRESSED && i != FEATURE_DIR_FORMAT)
			g_byte_array_append(writer_get_feature(writer, i),
					    g_bytes_get_data(feature, NULL),
					    g_bytes_get_size(feature));
	}
	/* Even if empty: a file with our note and without features would pass for unfinished. */
	g_byte_array_append(writer_get_feature(writer, FEATURE_BUILD_ID), source->build_ids->data,
			    source->build_ids->len);
}

/* What a pipe carries as records, and a file in its header. */
static bool is_header_record(const struct perf_event_header *record)
{
	return record->type == RECORD_ATTR || record->type == RECORD_FEATURE ||
	       record->type == RECORD_TRACING_DATA || record->type == RECORD_BUILD_ID;
}

struct rewriter {
	struct perfdata *data;
	perfdata_fix_fn fix;
	void *context;
	GHashTable *deferred_leaves; /* from a cookie to the corrected IP of its sample */
	struct callchain chain;
};

/* Appends the bytes from @start up to @end. */
static uint8_t *append_range(uint8_t *output, const void *start, const void *end)
{
	return mempcpy(output, start, (const char *)end - (const char *)start);
}

static uint8_t *append_word(uint8_t *output, uint64_t word)
{
	return mempcpy(output, &word, sizeof(word));
}

/* Appends PERF_SAMPLE_CALLCHAIN, with at most @max_count entries. */
static uint8_t *append_callchain(uint8_t *output, const struct stack_frame *frames, size_t count,
				 size_t max_count)
{
	uint8_t *end = output + sizeof(uint64_t);
	uint64_t context = 0, entry_count = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t next_context =
			(int64_t)frames[i].ip < 0 ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
		/* A damaged frame pointer can give a user frame any value. */
		bool has_marker = next_context != context && context != PERF_CONTEXT_USER;

		if (entry_count + has_marker >= max_count)
			break;
		if (has_marker) {
			context = next_context;
			end = append_word(end, context);
		}
		end = append_word(end, frames[i].ip);
		entry_count += has_marker + 1;
	}
	append_word(output, entry_count);
	return end;
}

/* The cookie of a deferred user call chain, or NULL. */
static const uint64_t *find_cookie(const struct pmuskid_sample *sample)
{
	const uint64_t *end = sample->callchain + sample->nr_callchain;

	return sample->nr_callchain > 1 && end[-2] == CONTEXT_USER_DEFERRED ? end - 1 : NULL;
}

static bool is_same_function(struct location a, struct location b)
{
	return a.dso == b.dso &&
	       dso_find_symbol(a.dso, a.address) == dso_find_symbol(b.dso, b.address);
}

/*
 * Writes @record to @output with the stack that leads to @target, and returns its end. If the
 * recorded user stack does not fit @target, the call chain takes its place, already unwound.
 */
static uint8_t *rewrite_stack(struct rewriter *rewriter, const struct perf_event_header *record,
			      const struct perfdata_sample *sample, struct stack_frame target,
			      uint8_t *output)
{
	const uint64_t *user_stack = sample_find_user_stack(rewriter->data, sample);
	const uint64_t *chain_end = sample->sample.callchain + sample->sample.nr_callchain;
	const uint64_t *stack_end = user_stack ? user_stack + 2 + *user_stack / 8 : NULL;
	const uint8_t *record_end = (const uint8_t *)record + record->size;
	size_t max_count = sample->sample.nr_callchain + (UINT16_MAX - record->size) / 8;
	struct callchain *chain = &rewriter->chain;

	callchain_read(rewriter->data, sample, chain);
	callchain_move_leaf(chain, target);
	output = append_range(output, record, sample->sample.callchain - 1);
	output = append_callchain(output, chain->frames, chain->count,
				  max_count + (user_stack ? stack_end - user_stack - 1 : 0));
	if (!user_stack)
		return append_range(output, chain_end, record_end);
	output = append_word(append_range(output, chain_end, user_stack), 0);
	return append_range(output, stack_end, record_end);
}

/* The word that holds the leaf of the stack, if replacing it by @target suffices; or NULL. */
static const uint64_t *find_replaceable_leaf(struct perfdata *data,
					     const struct perfdata_sample *sample,
					     struct stack_frame target)
{
	const uint64_t *entries = sample->sample.callchain, *leaf;
	struct location location;

	if (sample->sample.nr_callchain > 1 && *entries != PERF_CONTEXT_USER &&
	    *entries != CONTEXT_USER_DEFERRED)
		leaf = &entries[*entries >= PERF_CONTEXT_MAX];
	else if (!sample->sample.nr_callchain && sample_find_user_stack(data, sample))
		leaf = sample_find_user_ip(data, sample);
	else
		return NULL;
	if (*leaf == target.ip)
		return leaf;
	location = perfdata_locate(data, sample, *leaf);
	if (!is_same_function(location, target.location))
		return NULL;
	return sample->sample.nr_callchain || unwind_has_same_frame(location.dso, location.address,
								    target.location.address) ?
		       leaf :
		       NULL;
}

/* Writes the corrected @record to @output, which need not be aligned, and returns its end. */
static uint8_t *rewrite_sample(struct rewriter *rewriter, const struct perf_event_header *record,
			       const struct perfdata_sample *sample, uint8_t *output)
{
	const struct perf_event_attr *attr = &rewriter->data->events[sample->event].attr;
	uint64_t ip = rewriter->fix(sample, rewriter->context);
	const struct stack_frame target = { ip, perfdata_locate(rewriter->data, sample, ip) };
	const uint64_t *leaf = find_replaceable_leaf(rewriter->data, sample, target);
	const uint64_t *cookie = find_cookie(&sample->sample);
	struct perf_event_header header = *record;
	uint8_t *end;

	if (sample->sample.callchain && !leaf && !cookie && !is_guest_mode(header.misc))
		end = rewrite_stack(rewriter, record, sample, target, output);
	else
		end = mempcpy(output, record, record->size);
	if (leaf)
		append_word(output + ((const uint8_t *)leaf - (const uint8_t *)record), ip);
	else if (cookie && (int64_t)ip >= 0 && is_same_function(sample->ip, target.location))
		g_hash_table_insert(rewriter->deferred_leaves, GSIZE_TO_POINTER(*cookie),
				    GSIZE_TO_POINTER(ip));
	if (attr->sample_type & PERF_SAMPLE_IP)
		append_word(output + 8 * (1 + count_field_words(attr, PERF_SAMPLE_IDENTIFIER)), ip);
	if ((int64_t)(ip ^ sample->sample.ip) < 0) {
		header.misc &= ~PERF_RECORD_MISC_CPUMODE_MASK;
		header.misc |= (int64_t)ip < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	}
	header.size = end - output;
	memcpy(output, &header, sizeof(header));
	return end;
}

/* Copies any other record. A deferred call chain gets the corrected leaf of its sample. */
static uint8_t *copy_record(struct rewriter *rewriter, const struct perf_event_header *record,
			    uint8_t *output)
{
	const struct record_callchain_deferred *deferred = (const void *)record;
	uint8_t *end = mempcpy(output, record, record->size);
	void *ip;

	if (record->type == RECORD_CALLCHAIN_DEFERRED &&
	    record->size >= sizeof(*deferred) + sizeof(uint64_t) && deferred->count &&
	    g_hash_table_steal_extended(rewriter->deferred_leaves,
					GSIZE_TO_POINTER(deferred->cookie), NULL, &ip))
		append_word(output + sizeof(*deferred), GPOINTER_TO_SIZE(ip));
	return end;
}

static int copy_records(struct perfdata *data, struct writer *writer, perfdata_fix_fn fix,
			void *context)
{
	g_autofree uint8_t *batch = g_malloc(BATCH_BYTES + MAX_RECORD_SIZE);
	g_autoptr(GHashTable) deferred_leaves = g_hash_table_new(NULL, NULL);
	struct rewriter rewriter = { data, fix, context, deferred_leaves, {} };
	const struct perf_event_header *record;
	struct perfdata_sample sample;
	g_auto(record_stream) stream;
	uint8_t *end = batch;

	stream_init(&stream, data);
	while ((record = stream_read_record(&stream))) {
		if (record->type == PERF_RECORD_SAMPLE) {
			if (sample_decode(data, record, stream.position, &sample))
				return fail_at_offset(data, stream_get_offset(&stream));
			end = rewrite_sample(&rewriter, record, &sample, end);
		} else if (!is_header_record(record)) {
			end = copy_record(&rewriter, record, end);
		}
		if (end >= batch + BATCH_BYTES) {
			int err = writer_append_bytes(writer, batch, end - batch);

			if (err)
				return err;
			end = batch;
		}
	}
	return stream.error ?: writer_append_bytes(writer, batch, end - batch);
}

static bool is_corrected_recording(const char *path)
{
	g_autoptr(perfdata) data = NULL;
	int fd = file_open_regular(path);

	return fd >= 0 && !perfdata_open_fd(fd, path, &data) && data->source->is_corrected;
}

static int open_output(const struct perfdata *data, const char *path, struct writer **writer)
{
	g_auto(GStrv) part_paths = g_new0(char *, data->source->parts->len + 1);
	const struct output_file_options options = {
		.path = path,
		.protected_paths = (const char *const *)part_paths,
		.source = &data->file_status,
		.is_private = true,
		.replaces_recording = is_corrected_recording(path),
	};

	for (unsigned int i = 0; i < data->source->parts->len; i++)
		part_paths[i] = g_strdup_printf("%s/data.%u", data->name, i);
	return writer_open(&options, writer);
}

int perfdata_rewrite(struct perfdata *data, const char *path, json_t *mark, perfdata_fix_fn fix,
		     void *context)
{
	json_auto_t *note = data->note ? json_copy(data->note) : json_object();
	g_autoptr(perfdata_writer) writer = NULL;
	int err;

	if (data->source->has_aux)
		return fail(-EOPNOTSUPP, "%s holds a hardware trace, which cannot be rewritten",
			    data->name);
	json_object_set(note, "corrected", mark);
	err = open_output(data, path, &writer);
	if (err)
		return err;
	copy_header(data, writer);
	err = writer_begin(writer, note);
	if (!err)
		err = copy_records(data, writer, fix, context);
	if (!err)
		err = writer_finish(writer, note);
	return err ?: writer_commit(writer);
}
