// SPDX-License-Identifier: LGPL-2.1-or-later
#include "sample_stream.h"

/* On AMD, the kernel forwards a precise core event to the IBS op PMU. */
static bool is_ibs_op_event(const struct perfdata_event *event, const char *cpuid)
{
	bool is_amd =
		g_str_has_prefix(cpuid, "AuthenticAMD") || g_str_has_prefix(cpuid, "HygonGenuine");
	bool is_core = event->attr.type == PERF_TYPE_HARDWARE || event->attr.type == PERF_TYPE_RAW;

	return !g_strcmp0(event->pmu, "ibs_op") || (is_amd && is_core && event->attr.precise_ip);
}

int sample_stream_open(const char *path, struct sample_stream *stream)
{
	json_auto_t *machine = NULL;
	struct perfdata *data;
	const char *backend;
	int err = perfdata_open(path, &data);

	if (err)
		return err;
	machine = perfdata_get_machine(data, 0);
	backend = json_string_value(json_object_get(machine, "backend"));
	*stream = (struct sample_stream){
		.data = data,
		.has_module_flags = backend && strcmp(backend, "user") != 0,
		.is_emulated = json_is_true(json_object_get(machine, "emulated")),
		.is_ibs_event = g_new0(bool, data->nr_events),
	};
	for (unsigned int i = 0; i < data->nr_events; i++) {
		const struct perfdata_event *event = &data->events[i];
		bool is_exact = event->attr.sig_data == PMUSKID_EXACT_ATTR_TAG;

		stream->sample_types |= event->attr.sample_type;
		stream->has_precise_event |= is_exact || event->attr.precise_ip ||
					     g_str_has_prefix(event->pmu ?: "", "ibs_");
		if (!(event->attr.sample_type & PERF_SAMPLE_RAW) || is_exact)
			continue;
		stream->is_ibs_event[i] = is_ibs_op_event(event, data->cpuid ?: "");
		stream->has_ibs_data |= stream->is_ibs_event[i];
		stream->has_raw_data |= !stream->is_ibs_event[i];
	}
	return 0;
}

void sample_stream_close(struct sample_stream *stream)
{
	perfdata_close(stream->data);
	g_free(stream->is_ibs_event);
}
