// SPDX-License-Identifier: LGPL-2.1-or-later
/* A damaged feature section leaves its values unknown. */
#include "binary/byte_reader.h"
#include "feature_reader.h"
#include "source.h"
#include "tasks.h"

static struct byte_reader open_feature(const struct perfdata *data, enum feature feature)
{
	GBytes *bytes = data->source->features[feature];
	struct byte_reader reader = {};

	if (bytes)
		reader.next = g_bytes_get_data(bytes, &reader.size);
	return reader;
}

static char *read_string(struct byte_reader *reader)
{
	struct byte_reader text = read_block(reader, read_unsigned(reader, 4));

	return text.size && *text.next ? g_strndup((const char *)text.next,
						   strnlen((const char *)text.next, text.size)) :
					 NULL;
}

static const json_t *get_note_metadata(const struct perfdata *data, size_t event)
{
	return json_array_get(json_object_get(data->note, "origins"), event);
}

static char *get_note_string(const struct perfdata *data, size_t event, const char *key)
{
	return g_strdup(json_string_value(json_object_get(get_note_metadata(data, event), key)));
}

static char *read_machine_string(const struct perfdata *data, enum feature feature, const char *key)
{
	struct byte_reader reader = open_feature(data, feature);

	return read_string(&reader) ?: get_note_string(data, 0, key);
}

static void read_event_names(struct perfdata *data)
{
	struct byte_reader reader = open_feature(data, FEATURE_EVENT_DESC);
	uint32_t count = read_unsigned(&reader, 4), attr_size = read_unsigned(&reader, 4);

	for (uint32_t i = 0; i < count && read_bytes(&reader, attr_size); i++) {
		uint32_t id_count = read_unsigned(&reader, 4);
		g_autofree char *name = read_string(&reader);
		struct byte_reader ids = read_block(&reader, id_count * sizeof(uint64_t));
		int index = i < data->nr_events ? (int)i : -1;

		if (ids.size)
			index = find_event_by_id(data, read_unsigned(&ids, sizeof(uint64_t)));
		if (index >= 0 && !data->events[index].name)
			data->events[index].name = g_steal_pointer(&name);
	}
}

static void read_pmu_names(struct perfdata *data)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct byte_reader reader = open_feature(data, FEATURE_PMU_MAPPINGS);

	for (uint32_t count = read_unsigned(&reader, 4); count && reader.size; count--) {
		uint32_t type = read_unsigned(&reader, 4);

		g_hash_table_insert(names, GUINT_TO_POINTER(type), read_string(&reader));
	}
	for_each_item(event, data->events, data->nr_events) {
		uint32_t type = event->attr.type;

		/* On a hybrid part, a generic event names its PMU in the upper half of config. */
		if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
			type = event->attr.config >> PERF_PMU_TYPE_SHIFT ?: PERF_TYPE_RAW;
		event->pmu = g_strdup(g_hash_table_lookup(names, GUINT_TO_POINTER(type)));
	}
}

static char *derive_event_name(const struct perf_event_attr *attr)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",
	};
	uint64_t generic = attr->config & PERF_HW_EVENT_MASK, config = attr->config;

	if (attr->type == PERF_TYPE_HARDWARE && generic < G_N_ELEMENTS(hardware))
		return g_strdup(hardware[generic]);
	if (attr->type == PERF_TYPE_SOFTWARE && config < G_N_ELEMENTS(software))
		return g_strdup(software[config]);
	if (attr->type == PERF_TYPE_RAW)
		return g_strdup_printf("r%" PRIx64, config);
	return g_strdup_printf("type=%u,config=0x%" PRIx64, attr->type, config);
}

static void read_clock_data(const struct perfdata *data, struct sample_clock *clock)
{
	struct byte_reader reader = open_feature(data, FEATURE_CLOCK_DATA);
	const struct {
		uint32_t version, clock_id;
		uint64_t realtime, time;
	} *reference = read_bytes(&reader, sizeof(*reference));

	clock->has_clock_id = data->events[0].attr.use_clockid;
	clock->clock_id = data->events[0].attr.clockid;
	if (reference && reference->version == 1) {
		clock->reference_realtime = reference->realtime;
		clock->reference_time = reference->time;
	}
}

void read_feature_sections(struct perfdata *data)
{
	data->cpuid = read_machine_string(data, FEATURE_CPUID, "cpuid");
	data->cpu = read_machine_string(data, FEATURE_CPUDESC, "cpu");
	data->arch = read_machine_string(data, FEATURE_ARCH, "arch");
	data->kernel = read_machine_string(data, FEATURE_OSRELEASE, "kernel");
	data->hostname = read_machine_string(data, FEATURE_HOSTNAME, "hostname");
	read_clock_data(data, &data->tasks->kernel.clock);
	read_event_names(data);
	read_pmu_names(data);
	for (unsigned int i = 0; i < data->nr_events; i++) {
		struct perfdata_event *event = &data->events[i];

		if (!event->name)
			event->name = get_note_string(data, i, "event") ?:
					      derive_event_name(&event->attr);
	}
}

json_t *perfdata_get_machine(const struct perfdata *data, unsigned int event)
{
	const json_t *metadata = get_note_metadata(data, event);

	if (json_is_boolean(json_object_get(metadata, "emulated")))
		return json_deep_copy(metadata);
	/* perf does not record the hypervisor, so only a brand can give an emulator away. */
	return json_pack("{sososososo snsn sb so}", "cpu", json_from_text(data->cpu), "cpuid",
			 json_from_text(data->cpuid), "arch", json_from_text(data->arch), "kernel",
			 json_from_text(data->kernel), "hostname", json_from_text(data->hostname),
			 "microcode", "hypervisor", "emulated",
			 data->cpu && strstr(data->cpu, "QEMU"), "event",
			 json_from_text(data->events[event].name));
}
