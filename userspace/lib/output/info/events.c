// SPDX-License-Identifier: LGPL-2.1-or-later
/* The list of events, and the encoding of one event, as text and JSON. */
#include <pmuskid/info.h>

#include "info/events.h"
#include "pmu/backend.h"
#include "pmu/event/cpu.h"
#include "print.h"

static json_t *encoding_to_json(const struct pmuskid_encoding *encoding)
{
	return json_make_object(
		"core_type", json_from_nonempty(encoding->core_type), "cpus",
		json_from_nonempty(encoding->cpus), "perf", counter_to_json(&encoding->perf, false),
		"msr", encoding->has_msr ? counter_to_json(&encoding->msr, true) : NULL,
		"msr_obstacle", get_reason_name(encoding->msr_obstacle), "precision",
		pmuskid_precision_name(encoding->precision), "min_period", encoding->min_period,
		"max_period", encoding->max_period, "period_step", encoding->period_step);
}

static void print_encoding(const struct pmuskid_encoding *encoding, FILE *out)
{
	json_auto_t *perf = counter_to_json(&encoding->perf, false),
		    *msr = counter_to_json(&encoding->msr, true);

	if (*encoding->core_type)
		fprintf(out, "%s (CPUs %s)\n", encoding->core_type, encoding->cpus);
	fprintf(out, "  perf, user  %s\n  msr         %s\n  precision   %s\n",
		json_string_value(perf), encoding->has_msr ? json_string_value(msr) : "no",
		pmuskid_precision_name(encoding->precision));
	fprintf(out, "  period      %" PRIu64 " to %" PRIu64 ", in steps of %" PRIu64 "\n",
		encoding->min_period, encoding->max_period, encoding->period_step);
}

int pmuskid_info_event(const char *name, enum pmuskid_format format, FILE *out)
{
	struct pmuskid_event event;
	int err = pmuskid_event_parse(name, &event);

	if (err)
		return err;
	if (format == PMUSKID_FORMAT_JSON) {
		print_info_json(
			out, "event", name, "cause", pmuskid_cause_name(event.cause), "user",
			event.user, "kernel", event.kernel, "encodings",
			json_make_array(encoding_to_json, event.encodings, event.nr_encodings));
		return 0;
	}
	fprintf(out, "%s: cause %s, in %s\n", name, pmuskid_cause_name(event.cause),
		!event.kernel ? "user mode" :
		event.user    ? "user mode and the kernel" :
				"the kernel");
	for (unsigned int i = 0; i < event.nr_encodings; i++)
		print_encoding(&event.encodings[i], out);
	return 0;
}

static json_t *core_to_json(const struct event_core *core)
{
	return json_make_object("name", json_from_nonempty(core->name), "precision",
				pmuskid_precision_name(core->precision));
}

static json_t *event_to_json(const struct event_info *event)
{
	return json_make_object("name", event->name, "kind", event->kind, "summary", event->summary,
				"available", (bool)!event->reason, "reason", event->reason, "cause",
				event->reason ? NULL : pmuskid_cause_name(event->cause),
				"core_types",
				json_make_array(core_to_json, event->cores, event->core_count));
}

static void print_event(const struct event_info *event, int name_width, FILE *out)
{
	enum pmuskid_precision precision = event->cores[0].precision;
	const char *availability = !event->reason ? "yes" : event->core_count ? "some" : "no";
	g_autoptr(GString) line = g_string_new(NULL);

	g_string_printf(line, "  %-*s %-4s %-4s  %s", name_width, event->name, availability,
			precision ? pmuskid_precision_name(precision) : "", event->summary ?: "");
	for (unsigned int i = 0; i < event->core_count; i++) {
		if (event->reason || event->cores[i].precision != precision)
			g_string_append_printf(line, " [%s: precision %s]", event->cores[i].name,
					       pmuskid_precision_name(event->cores[i].precision));
	}
	fprintf(out, "%s\n", g_strchomp(line->str));
}

static void print_events(const struct event_info *events, size_t event_count, bool has_vendor_names,
			 FILE *out)
{
	print_machine_new(machine_to_json(), out);
	for (size_t i = 0; i < event_count; i++) {
		int name_width = events[i].summary ? 17 : 48;
		const char *kind = events[i].kind;

		if (!i || strcmp(kind, events[i - 1].kind) != 0)
			fprintf(out, "\n%c%s %-*s here :P\n", g_ascii_toupper(*kind), kind + 1,
				name_width + 1 - (int)strlen(kind), "names");
		print_event(&events[i], name_width, out);
	}
	fputc('\n', out);
	if (!cpu_has_pmu(cpu_get_native())) {
		fail_no_pmu(cpu_get_native());
		print_labelled_paragraph("No hardware events: ", pmuskid_error(), out);
	} else {
		fprintf(out, "Raw codes work too, as r1c4 or cpu/event=0xc4,umask=1/.%s\n",
			has_vendor_names ? "" : " --all adds the vendor's names.");
	}
}

int pmuskid_info_events(bool vendor, enum pmuskid_format format, FILE *out)
{
	g_autoptr(GArray) array = list_events(vendor);
	const struct event_info *events = (const struct event_info *)array->data;

	if (format == PMUSKID_FORMAT_JSON)
		print_info_json(out, "events", json_make_array(event_to_json, events, array->len));
	else
		print_events(events, array->len, vendor, out);
	return 0;
}
