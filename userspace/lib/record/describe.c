// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/sysfs.h"
#include "describe.h"
#include "pmu/backend.h"
#include "result/machine.h"

#define PMU_DEVICES "/sys/bus/event_source/devices"
#define STRING_ALIGN 64

static void append_u32(GByteArray *bytes, uint32_t value)
{
	g_byte_array_append(bytes, (const void *)&value, sizeof(value));
}

static void append_string(GByteArray *bytes, const char *text)
{
	size_t size = (strlen(text) / STRING_ALIGN + 1) * STRING_ALIGN;
	g_autofree char *padded = g_strndup(text, size);

	append_u32(bytes, size);
	g_byte_array_append(bytes, (const void *)padded, size);
}

static void describe_machine(struct writer *writer, const json_t *machine_metadata)
{
	static const struct {
		enum feature feature;
		const char *key;
	} strings[] = {
		{ FEATURE_HOSTNAME, "hostname" }, { FEATURE_OSRELEASE, "kernel" },
		{ FEATURE_ARCH, "arch" },	  { FEATURE_CPUDESC, "cpu" },
		{ FEATURE_CPUID, "cpuid" },
	};
	g_autofree char *version = g_strconcat("pmuskid ", pmuskid_version(), NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
		const char *text =
			json_string_value(json_object_get(machine_metadata, strings[i].key));

		if (text)
			append_string(writer_get_feature(writer, strings[i].feature), text);
	}
	append_string(writer_get_feature(writer, FEATURE_VERSION), version);
	append_u32(writer_get_feature(writer, FEATURE_NRCPUS), sysconf(_SC_NPROCESSORS_CONF));
	append_u32(writer_get_feature(writer, FEATURE_NRCPUS), sysconf(_SC_NPROCESSORS_ONLN));
}

static void describe_pmus(GByteArray *feature)
{
	g_autoptr(GDir) devices = g_dir_open(PMU_DEVICES, 0, NULL);
	const char *name;
	uint32_t pmu_count = 0;

	append_u32(feature, pmu_count);
	while (devices && (name = g_dir_read_name(devices))) {
		g_autofree char *path = g_build_filename(PMU_DEVICES, name, "type", NULL);
		int64_t type = read_number(path);

		if (type == PMUSKID_UNKNOWN)
			continue;
		append_u32(feature, type);
		append_string(feature, name);
		pmu_count++;
	}
	memcpy(feature->data, &pmu_count, sizeof(pmu_count));
}

static void describe_command_line(GByteArray *feature, char *const *arguments)
{
	append_u32(feature, g_strv_length((char **)arguments));
	for (; *arguments; arguments++)
		append_string(feature, *arguments);
}

static void describe_event(struct writer *writer, const struct pmuskid_event *event,
			   const struct pmuskid_session *session, unsigned int encoding)
{
	GByteArray *feature = writer_get_feature(writer, FEATURE_EVENT_DESC);
	const char *core_type = event->encodings[encoding].core_type;
	g_autofree char *name = *core_type && !strchr(event->name, '/') ?
					g_strdup_printf("%s/%s/", core_type, event->name) :
					g_strdup(event->name);
	const uint64_t *ids;
	size_t id_count;
	struct perf_event_attr attr = *pmuskid_session_attr(session, encoding, &ids, &id_count);

	/* perf refuses an attribute that is larger than the one it was built with. */
	attr.size = PERF_ATTR_SIZE_VER7;
	writer_add_event(writer, &attr, attr.size, ids, id_count);
	if (attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
		writer_get_feature(writer, FEATURE_BRANCH_STACK);

	if (!encoding) {
		append_u32(feature, event->nr_encodings);
		append_u32(feature, attr.size);
	}
	g_byte_array_append(feature, (const void *)&attr, attr.size);
	append_u32(feature, id_count);
	append_string(feature, *event->label ? event->label : name);
	g_byte_array_append(feature, (const void *)ids, id_count * sizeof(*ids));
}

json_t *describe_session(struct writer *writer, const struct pmuskid_record_options *options,
			 const struct pmuskid_session *session)
{
	const struct pmuskid_event *event = options->session.event;
	json_t *origins = json_array();

	for (unsigned int i = 0; i < event->nr_encodings; i++) {
		json_t *origin = event_machine_to_json(event, i, pmuskid_session_backend(session));

		describe_event(writer, event, session, i);
		if (options->session.exact)
			json_object_set_new(origin, "precision", json_string("exact"));
		json_array_append_new(origins, origin);
	}
	describe_machine(writer, json_array_get(origins, 0));
	describe_pmus(writer_get_feature(writer, FEATURE_PMU_MAPPINGS));
	if (options->command_line)
		describe_command_line(writer_get_feature(writer, FEATURE_CMDLINE),
				      options->command_line);
	return json_pack("{ss so}", "pmuskid", pmuskid_version(), "origins", origins);
}

json_t *describe_stats(const struct pmuskid_stats *stats, enum pmuskid_backend backend)
{
	bool has_module = backend != PMUSKID_BACKEND_USER;

	return json_make_object("count", stats->count, "time_enabled", stats->time_enabled,
				"time_running", stats->time_running, "produced", stats->produced,
				"delivered", stats->delivered, "dropped", stats->dropped, "lost",
				has_module ? (int64_t)stats->lost : PMUSKID_UNKNOWN, "late",
				has_module ? (int64_t)stats->late : PMUSKID_UNKNOWN, "throttled",
				stats->throttled, "reason", get_reason_name(stats->reason));
}
