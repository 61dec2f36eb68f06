// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/utsname.h>

#include <pmuskid/session.h>

#include "machine.h"
#include "pmu/event/cpu.h"

const char *machine_get_cpuid(void)
{
	return cpu_get_native()->id;
}

bool machine_has_pmu(void)
{
	return cpu_has_pmu(cpu_get_native());
}

/* Reads only the first CPU's entry, because the kernel generates the file as it is read. */
static json_t *read_microcode(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	g_autofree char *line = NULL;
	json_t *revision = NULL;
	size_t size = 0;

	while (file && !revision && getline(&line, &size, file) > 1) {
		if (g_str_has_prefix(line, "microcode") && strchr(line, ':'))
			revision = json_from_text(g_strstrip(strchr(line, ':') + 1));
	}
	if (file)
		fclose(file);
	return revision;
}

json_t *machine_to_json(void)
{
	const struct cpu *cpu = cpu_get_native();
	struct utsname names = { 0 };

	uname(&names);
	return json_make_object("cpu", json_from_nonempty(cpu->brand), "cpuid",
				json_from_nonempty(cpu->id), "arch", names.machine, "microcode",
				read_microcode(), "kernel", names.release, "hostname",
				json_from_nonempty(names.nodename), "hypervisor",
				json_from_nonempty(cpu->hypervisor), "emulated", cpu->emulated);
}

json_t *counter_to_json(const struct pmuskid_counter *counter, bool msr)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!msr)
		g_string_printf(text, "type=%u", counter->type);
	else if (counter->index == PMUSKID_INDEX_IBS)
		g_string_printf(text, "counter=ibs");
	else
		g_string_printf(text, "counter=%s%u",
				counter->index >= PMUSKID_INDEX_FIXED ? "fixed" : "pmc",
				counter->index % PMUSKID_INDEX_FIXED);
	g_string_append_printf(text, ",config=0x%llx", counter->config);
	if (counter->config1)
		g_string_append_printf(text, ",config1=0x%llx", counter->config1);
	if (counter->config2)
		g_string_append_printf(text, ",config2=0x%llx", counter->config2);
	if (counter->precise)
		g_string_append_printf(text, ",precise=%u", counter->precise);
	return json_string(text->str);
}

json_t *event_machine_to_json(const struct pmuskid_event *event, unsigned int index,
			      enum pmuskid_backend backend)
{
	const struct pmuskid_encoding *encoding = &event->encodings[index];
	bool msr = backend == PMUSKID_BACKEND_MSR;

	return json_set_members(machine_to_json(), "backend", pmuskid_backend_name(backend),
				"event", event->name, "cause", pmuskid_cause_name(event->cause),
				"encoding",
				counter_to_json(msr ? &encoding->msr : &encoding->perf, msr),
				"precision", pmuskid_precision_name(encoding->precision),
				"core_type", json_from_nonempty(encoding->core_type));
}

struct machine_metadata machine_from_json(const json_t *machine)
{
#define MEMBER(name) .name = json_string_value(json_object_get(machine, #name))
	return (struct machine_metadata){
		MEMBER(cpu),
		MEMBER(cpuid),
		MEMBER(core_type),
		MEMBER(microcode),
		MEMBER(kernel),
		MEMBER(event),
		MEMBER(cause),
		MEMBER(encoding),
		MEMBER(backend),
		MEMBER(precision),
		.is_emulated = json_is_true(json_object_get(machine, "emulated")),
	};
}
