// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/utsname.h>

#include "base/prefix.h"
#include "feature_reader.h"
#include "header.h"
#include "sideband.h"
#include "stream.h"
#include "tasks.h"

/* A system-wide recording of a Linux build has about 2 million of these records, and 2 MiB of names. */
#define MAX_TASK_CHANGES 8000000
#define MAX_METADATA_MIB 256

static int fail_short_record(const struct perf_event_header *record)
{
	return fail(-EBADMSG, "a record of type %u cannot have only %u bytes", record->type,
		    record->size);
}

/* The string that follows @fixed_size bytes of @record. Sets an error if it is not terminated. */
static const char *get_record_name(const struct perf_event_header *record, size_t fixed_size)
{
	const char *name = (const char *)record + fixed_size;

	if (record->size > fixed_size && memchr(name, 0, record->size - fixed_size))
		return name;
	fail_short_record(record);
	return NULL;
}

static uint64_t get_word_from_end(const struct perf_event_header *record, size_t trailing_words)
{
	size_t words = record->size / 8;

	return trailing_words + 1 < words ? ((const uint64_t *)record)[words - 1 - trailing_words] :
					    0;
}

static uint64_t get_record_time(const struct perfdata *data, const struct stream *stream)
{
	const struct perf_event_attr *attr;
	size_t words_after_id = 0;
	int event;

	if (!data->source->has_timestamps)
		return stream->position;
	/* perf ensures that the id has the same position in the records of all events. */
	attr = &data->events[0].attr;
	if (!(attr->sample_type & PERF_SAMPLE_IDENTIFIER))
		words_after_id = count_field_words(attr, TRAILER_AFTER_ID);
	event = find_event_by_id(data, get_word_from_end(stream->record, words_after_id));
	attr = &data->events[MAX(event, 0)].attr;
	return get_word_from_end(stream->record, count_field_words(attr, TRAILER_AFTER_TIME));
}

static enum dso_kind classify_user_mapping(const char *path)
{
	if (!strcmp(path, "[vdso]"))
		return DSO_VDSO;
	if (path[0] == '/' && strstr(path, "jit-") && g_str_has_suffix(path, ".dump"))
		return DSO_JITDUMP;
	if (HAS_ANY_PREFIX(path, "//anon", "/dev/zero", "/anon_hugepage", "/SYSV"))
		return DSO_ANONYMOUS;
	return *path == '/' ? DSO_FILE : DSO_ANONYMOUS;
}

/* Orders by file and then by interval. Intervals that overlap are equal. */
static int compare_file_versions(const void *left, const void *right)
{
	const struct file_version *a = left, *b = right;
	int order = memcmp(&a->file_id, &b->file_id, sizeof(a->file_id));

	return order ?: (a->first_time > b->last_time) - (a->last_time < b->first_time);
}

static void index_file_versions(struct perfdata_source *source)
{
	GBytes *feature = source->features[FEATURE_FILE_VERSIONS];
	size_t size = 0;
	const struct file_version *versions = feature ? g_bytes_get_data(feature, &size) : NULL;

	source->file_versions = g_tree_new(compare_file_versions);
	for (size_t i = 0; i < size / sizeof(*versions); i++)
		g_tree_insert(source->file_versions, (void *)&versions[i], (void *)&versions[i]);
}

/* The build id in @record, or else the one that our recorder found for the file; or size 0. */
static struct build_id find_build_id(const struct perfdata_source *source,
				     const struct record_mmap2 *record, uint64_t time)
{
	struct file_version key = { record->file_id, .first_time = time, .last_time = time };
	const struct file_version *version;
	struct build_id id = {};

	if (record->mmap.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		build_id_set(&id, record->build_id, record->build_id_size);
		return id;
	}
	version = g_tree_lookup(source->file_versions, &key);
	if (version) {
		build_id_set(&id, version->id, version->id_size);
		id.is_content_hash = version->is_content_hash;
	}
	return id;
}

static int process_mmap(struct perfdata *data, const struct perf_event_header *record,
			uint64_t time)
{
	struct tasks *tasks = data->tasks;
	const struct record_mmap2 *mmap2 = (const void *)record;
	const struct record_mmap *mmap = (const void *)record;
	bool is_mmap2 = record->type == PERF_RECORD_MMAP2;
	const char *path = get_record_name(record, is_mmap2 ? sizeof(*mmap2) : sizeof(*mmap));
	bool in_kernel = is_kernel_mode(record->misc);
	struct build_id id = { 0 };
	struct mapping mapping;
	const struct file_id *file_id = NULL;
	enum dso_kind kind;

	if (!path)
		return -EBADMSG;
	if (record->misc & PERF_RECORD_MISC_MMAP_DATA || is_guest_mode(record->misc))
		return 0;

	mapping = (struct mapping){ time, mmap->start, 0, mmap->offset, NULL };
	if (__builtin_add_overflow(mmap->start, mmap->length, &mapping.end))
		mapping.end = UINT64_MAX;
	kind = in_kernel ? DSO_MODULE : classify_user_mapping(path);
	if (is_mmap2)
		id = find_build_id(data->source, mmap2, time);
	if (is_mmap2 && (kind == DSO_FILE || kind == DSO_JITDUMP) &&
	    !(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		file_id = &mmap2->file_id;
	if (in_kernel && g_str_has_prefix(path, KERNEL_NAME)) {
		/* A symbol follows the name, and the offset field holds the address of that symbol. */
		g_free(tasks->kernel.anchor);
		tasks->kernel.anchor = mmap->offset ? g_strdup(path + strlen(KERNEL_NAME)) : NULL;
		tasks->kernel.anchor_address = mmap->offset;
		path = KERNEL_NAME;
	}
	if (kind == DSO_VDSO && mapping.start <= UINT32_MAX)
		path = VDSO32_NAME;
	/* .NET maps its generated code from a memfd. */
	if (kind == DSO_ANONYMOUS || (!id.size && g_str_has_prefix(path, "/memfd:")))
		mapping.dso = tasks_find_perf_map(tasks, mmap->pid);
	if (!strcmp(path, KERNEL_NAME)) {
		mapping.dso = tasks->kernel_dso;
		if (id.size)
			mapping.dso->build_id = id;
	} else if (!mapping.dso) {
		mapping.dso = tasks_get_dso(tasks, kind, path, id.size ? &id : NULL, file_id);
	}
	if (mapping.dso->kind != DSO_JITDUMP || !mapping.dso->pid)
		mapping.dso->pid = mmap->pid;
	if (data->source->has_timestamps && time)
		mapping.dso->map_time = MIN(mapping.dso->map_time ?: time, time);
	if (mapping.dso->kind == DSO_MODULE)
		mapping.dso->load_address = mapping.start;
	tasks_add_mapping(tasks, in_kernel ? KERNEL_PID : mmap->pid, &mapping);
	return 0;
}

/* A BPF program or a trampoline: a mapping that is named after its one function. */
static int process_ksymbol(struct tasks *tasks, const struct perf_event_header *record,
			   uint64_t time)
{
	const struct record_ksymbol *symbol = (const void *)record;
	const char *name = get_record_name(record, sizeof(*symbol));
	struct mapping mapping = { .time = time };

	if (!name)
		return -EBADMSG;
	if (symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return 0;
	mapping.start = symbol->address;
	mapping.end = symbol->address + symbol->length;
	mapping.dso = tasks_get_dso(tasks, DSO_ANONYMOUS, name, NULL, NULL);
	tasks_add_mapping(tasks, KERNEL_PID, &mapping);
	return 0;
}

static int process_comm(struct tasks *tasks, const struct perf_event_header *record, uint64_t time)
{
	const struct record_comm *comm = (const void *)record;
	const char *name = get_record_name(record, sizeof(*comm));

	if (!name)
		return -EBADMSG;
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		tasks_add_exec(tasks, time, comm->pid);
	tasks_add_rename(tasks, time, comm->tid, name);
	return 0;
}

static int process_lost_samples(struct perfdata *data, const struct stream *stream)
{
	const struct record_lost_samples *record = (const void *)stream->record;

	if (record->header.size < sizeof(*record))
		return fail_short_record(&record->header);
	if (record->header.misc & MISC_LOST_TO_FILTER)
		return 0;
	/* On exit, perf writes its rings' total of dropped records as this type, with time 0. */
	if (data->nr_events && data->events[0].attr.read_format & PERF_FORMAT_LOST &&
	    !get_record_time(data, stream))
		data->source->total_dropped += record->count;
	else
		data->lost += record->count;
	return 0;
}

static int process_attr(struct perfdata *data, const struct perf_event_header *record)
{
	const struct perf_event_attr *attr = (const void *)(record + 1);
	size_t available_size = record->size - sizeof(*record), size;

	if (available_size < PERF_ATTR_SIZE_VER0)
		return fail_short_record(record);
	size = attr->size ?: PERF_ATTR_SIZE_VER0;
	if (size < PERF_ATTR_SIZE_VER0 || size > available_size)
		return fail(-EBADMSG, "an attribute of %zu bytes does not fit its record", size);
	return header_add_event(
		data, g_bytes_new(attr, size),
		g_bytes_new((const char *)attr + size, (available_size - size) / 8 * 8));
}

static int process_event_update(struct perfdata *data, const struct perf_event_header *record)
{
	const struct record_event_update *update = (const void *)record;
	const char *name;
	int event;

	if (record->size < sizeof(*update))
		return fail_short_record(record);
	event = find_event_by_id(data, update->id);
	if (update->type != EVENT_UPDATE_NAME || event < 0)
		return 0;
	name = get_record_name(record, sizeof(*update));
	if (!name)
		return -EBADMSG;
	g_free(data->events[event].name);
	data->events[event].name = g_strdup(name);
	return 0;
}

static void set_feature(struct perfdata_source *source, uint64_t feature, GBytes *bytes)
{
	g_bytes_unref(source->features[feature]);
	source->features[feature] = bytes;
}

static int process_feature(struct perfdata_source *source, const struct perf_event_header *record)
{
	const uint64_t *feature = (const void *)(record + 1);
	size_t fixed_size = sizeof(*record) + sizeof(*feature);

	if (record->size < fixed_size)
		return fail_short_record(record);
	/* perf ends the list with an empty feature, whose number depends on its version. */
	if (*feature < FEATURE_FILE_VERSIONS &&
	    (record->size > fixed_size || *feature == FEATURE_BRANCH_STACK))
		set_feature(source, *feature, g_bytes_new(feature + 1, record->size - fixed_size));
	return 0;
}

static int process_tracing_data(struct perfdata *data, const struct stream *stream)
{
	GBytes *bytes;
	int err;

	if (data->source->features[FEATURE_TRACING_DATA])
		return 0;
	err = source_read_section(data, stream->payload, &bytes);
	if (!err)
		set_feature(data->source, FEATURE_TRACING_DATA, bytes);
	return err;
}

static int process_record(struct perfdata *data, const struct stream *stream)
{
	const struct perf_event_header *record = stream->record;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return process_mmap(data, record, get_record_time(data, stream));
	case PERF_RECORD_KSYMBOL:
		return process_ksymbol(data->tasks, record, get_record_time(data, stream));
	case PERF_RECORD_COMM:
		return process_comm(data->tasks, record, get_record_time(data, stream));
	case PERF_RECORD_FORK:
		if (record->size < sizeof(struct record_fork))
			return fail_short_record(record);
		tasks_add_fork(data->tasks, get_record_time(data, stream), (const void *)record);
		return 0;
	case PERF_RECORD_LOST:
		if (record->size < sizeof(struct record_lost))
			return fail_short_record(record);
		data->dropped += ((const struct record_lost *)record)->count;
		return 0;
	case PERF_RECORD_LOST_SAMPLES:
		return process_lost_samples(data, stream);
	case PERF_RECORD_THROTTLE:
		data->throttled++;
		return 0;
	case RECORD_ATTR:
		data->source->metadata_size += record->size + sizeof(struct perfdata_event);
		return process_attr(data, record);
	case RECORD_EVENT_UPDATE:
		return process_event_update(data, record);
	case RECORD_FEATURE:
		return process_feature(data->source, record);
	case RECORD_TRACING_DATA:
		return process_tracing_data(data, stream);
	case RECORD_BUILD_ID:
		data->source->metadata_size += record->size;
		g_byte_array_append(data->source->build_ids, (const void *)record, record->size);
		return 0;
	case RECORD_AUXTRACE:
		data->source->has_aux = true;
		return 0;
	default:
		return 0;
	}
}

/* @list is a sequence of struct record_build_id, each with a path. A malformed entry ends it. */
static void apply_build_ids(struct tasks *tasks, const uint8_t *list, size_t remaining)
{
	struct record_build_id entry;

	for (; remaining > sizeof(entry);
	     list += entry.header.size, remaining -= entry.header.size) {
		const char *path = (const char *)list + sizeof(entry);
		struct dso *dso;

		memcpy(&entry, list, sizeof(entry));
		if (entry.header.size <= sizeof(entry) || entry.header.size > remaining ||
		    !memchr(path, 0, entry.header.size - sizeof(entry)))
			return;
		dso = g_hash_table_lookup(tasks->dso_by_path, path);
		/* Where perf found a vmlinux, it lists the kernel under that file's name. */
		if (!dso && is_kernel_mode(entry.header.misc) && strstr(path, "vmlinux"))
			dso = tasks->kernel_dso;
		if (dso && !dso->build_id.size && !is_guest_mode(entry.header.misc))
			build_id_set(&dso->build_id, entry.bytes,
				     entry.header.misc & MISC_BUILD_ID_SIZE ? entry.size :
									      BUILD_ID_MAX);
	}
}

static int check_limits(const struct perfdata *data)
{
	if (data->tasks->changes->len > MAX_TASK_CHANGES)
		return fail(-EFBIG, "%s exceeds the limit of %d mapping and task records",
			    data->name, MAX_TASK_CHANGES);
	if (data->tasks->names_size + data->source->metadata_size > MAX_METADATA_MIB << 20)
		return fail(-EFBIG,
			    "%s exceeds the limit of %d MiB of names, attributes and build ids",
			    data->name, MAX_METADATA_MIB);
	return 0;
}

/* Maps each function of a jitdump file from the time at which it was generated. */
static int map_jit_functions(struct perfdata *data, struct dso *dso)
{
	const struct sample_clock *clock = &data->tasks->kernel.clock;
	uint64_t start_time;
	size_t count;
	const struct jit_function *functions = dso_get_jit_functions(dso, &count, &start_time);

	/* In any other clock, the file's creation is dated by the mapping that announces it. */
	if (!clock->has_clock_id || clock->clock_id != CLOCK_MONOTONIC)
		start_time = dso->map_time;
	for_each_item(function, functions, count) {
		const struct mapping mapping = { data->source->has_timestamps && start_time ?
							 start_time + function->time :
							 0,
						 function->address,
						 function->address + function->size,
						 function->code_offset, dso };

		tasks_add_mapping(data->tasks, JITDUMP_PID(dso->pid), &mapping);
		if (check_limits(data))
			return -EFBIG;
	}
	return 0;
}

/* Files that were mapped before the recording began are dated by its first sample. */
static void date_initial_mappings(struct perfdata *data, uint64_t first_sample_time)
{
	for_each_pointer(struct dso, dso, data->dsos)
		dso->map_time = dso->map_time ?: first_sample_time;
}

static uint64_t get_sample_time(struct perfdata *data, const struct perf_event_header *record)
{
	struct pmuskid_sample sample;

	if (!data->source->has_timestamps ||
	    pmuskid_sample_parse(&data->events[0].attr, record, &sample))
		return 0;
	return sample.time;
}

int sideband_read(struct perfdata *data)
{
	struct perfdata_source *source = data->source;
	const struct perf_event_header *record;
	struct tasks *tasks = data->tasks;
	g_auto(record_stream) stream;
	uint64_t samples = 0, first_sample_time = 0;
	struct utsname host;

	stream_init(&stream, data);
	index_file_versions(source);
	while ((record = stream_read_record(&stream))) {
		if (G_LIKELY(record->type == PERF_RECORD_SAMPLE)) {
			if (G_UNLIKELY(!samples++))
				first_sample_time = get_sample_time(data, record);
			continue;
		}
		if (process_record(data, &stream))
			return fail_at_offset(data, stream_get_offset(&stream));
		if (check_limits(data))
			return -EFBIG;
	}
	if (stream.error)
		return stream.error;
	if (!data->nr_events)
		return fail_malformed(data, stream.offset, "it ends without describing any event");
	if (!source->is_pipe && !source->is_complete)
		mark_truncated(data, source->size);
	data->samples = samples;
	data->dropped = MAX(data->dropped, source->total_dropped);
	/* The note's totals can exceed those of the records: a full ring cannot report its last losses. */
	data->dropped = MAX(data->dropped, perfdata_get_total(data, "dropped"));
	data->lost = MAX(data->lost, perfdata_get_total(data, "lost"));
	data->throttled = MAX(data->throttled, perfdata_get_total(data, "throttled"));
	read_feature_sections(data);

	if (source->features[FEATURE_BUILD_ID])
		apply_build_ids(tasks, g_bytes_get_data(source->features[FEATURE_BUILD_ID], NULL),
				g_bytes_get_size(source->features[FEATURE_BUILD_ID]));
	apply_build_ids(tasks, source->build_ids->data, source->build_ids->len);
	tasks->kernel.release = data->kernel;
	tasks->kernel.is_from_other_host = !uname(&host) && data->hostname && data->kernel &&
					   strcmp(data->hostname, host.nodename) != 0 &&
					   strcmp(data->kernel, host.release) != 0;
	tasks->kernel.build_id = tasks->kernel_dso->build_id;
	for_each_pointer(struct dso, dso, data->dsos) {
		if (dso->kind == DSO_JITDUMP && map_jit_functions(data, dso))
			return -EFBIG;
	}
	date_initial_mappings(data, first_sample_time);
	tasks_replay_changes(tasks);
	return 0;
}
