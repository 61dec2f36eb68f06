// SPDX-License-Identifier: LGPL-2.1-or-later
#include <pmuskid/info.h>

#include "info/info.h"
#include "output/line_wrap.h"
#include "output/table.h"
#include "print.h"

static const enum pmuskid_backend backends[] = { PMUSKID_BACKEND_PERF, PMUSKID_BACKEND_MSR,
						 PMUSKID_BACKEND_USER };
static const char *const status_names[] = { "ok", "dead", "miscounts", "no-interrupts" };
static const char *const precise_keys[] = { "pebs", "arch-pebs", "pdir", "pdist", "ibs" };
static const char *const precise_titles[] = { "PEBS", "architectural PEBS", "PDIR", "PDist",
					      "IBS" };

void print_labelled_paragraph(const char *label, const char *text, FILE *out)
{
	int indent = fprintf(out, "%s", label);

	pmuskid_text_wrap(out, text, indent, indent, pmuskid_text_get_width(out) - 1);
}

static json_t *core_to_json(const struct core_info *core)
{
	json_t *sources = json_array();

	for (int i = 0; i < NR_PRECISE_SOURCES; i++) {
		if (core->has_precise[i])
			json_array_append_new(sources, json_string(precise_keys[i]));
	}
	return json_make_object("name", json_from_nonempty(core->type->name), "cpus",
				json_from_nonempty(core->type->cpus), "microarchitecture",
				uarchs[core->type->uarch].name, "pmu",
				json_from_nonempty(core->type->pmu), "interface",
				json_from_nonempty(core->interface), "general_counters",
				core->general_counters, "fixed_counters", core->fixed_counters,
				"counter_bits", core->counter_bits, "precise", sources,
				"pebs_format", core->pebs_format, "lbr_entries", core->lbr_entries);
}

static void print_json(const struct system_info *info, FILE *out)
{
	json_t *cores = json_make_array(core_to_json, info->cores, info->cpu->nr_types);
	json_t *by_backend = json_object(), *tests = json_array(), *obstacles = json_array();

	for (size_t i = 0; i < G_N_ELEMENTS(backends); i++) {
		const struct backend_info *backend = &info->backends[backends[i]];

		json_set_member(by_backend, pmuskid_backend_name(backends[i]),
				json_make_object("available", (bool)!backend->obstacle, "counters",
						 backend->has_counters, "precise",
						 backend->has_precise, "obstacle",
						 backend->obstacle, "reason", backend->reason));
	}
	for_each_element(const struct selftest, test, info->selftests)
		json_array_append_new(
			tests,
			json_make_object("backend", pmuskid_backend_name(test->backend),
					 "core_type", json_from_nonempty(test->core->name), "event",
					 test->event, "expected", test->expected_count, "counted",
					 test->count, "samples", test->sample_count, "status",
					 status_names[test->status]));
	for_each_element(const struct obstacle, obstacle, info->obstacles)
		json_array_append_new(obstacles,
				      json_make_object("name", obstacle->name, "limits",
						       obstacle->limits, "text", obstacle->text));
	print_info_json(out, "core_types", cores, "backends", by_backend, "selftest", tests,
			"obstacles", obstacles);
}

static void print_core(const struct core_info *core, FILE *out)
{
	const struct core_type *type = core->type;
	g_autoptr(GString) line = g_string_new(NULL);
	int source_count = 0;

	if (*type->name)
		g_string_append_printf(line, "%s (CPUs %s): ", type->name, type->cpus);
	if (uarchs[type->uarch].name)
		g_string_append_printf(line, "%s, ", uarchs[type->uarch].name);
	if (*core->interface) {
		g_string_append_printf(line, "%s, %" PRId64 " general", core->interface,
				       core->general_counters);
		if (core->fixed_counters)
			g_string_append_printf(line, " and %" PRId64 " fixed",
					       core->fixed_counters);
		g_string_append_printf(line, " counters of %" PRId64 " bits", core->counter_bits);
	} else {
		g_string_append(line, *type->pmu ? type->pmu : "no counters");
	}
	for (int i = 0; i < NR_PRECISE_SOURCES; i++) {
		if (!core->has_precise[i])
			continue;
		g_string_append_printf(line, "%s%s", source_count ? ", " : "; ", precise_titles[i]);
		if (!source_count++ && core->pebs_format != PMUSKID_UNKNOWN)
			g_string_append_printf(line, " format %" PRId64, core->pebs_format);
	}
	if (*type->pmu && !source_count)
		g_string_append(line, "; no PEBS or IBS");
	if (core->lbr_entries > 0)
		g_string_append_printf(line, "; LBR of %" PRId64, core->lbr_entries);
	print_labelled_paragraph("PMU:     ", line->str, out);
}

static void print_backend(const char *name, const struct backend_info *backend, FILE *out)
{
	if (backend->obstacle)
		fprintf(out, "  %-5s no (%s)\n", name, backend->obstacle);
	else if (!backend->has_counters)
		fprintf(out, "  %-5s yes, for timers and software events only\n", name);
	else
		fprintf(out, "  %-5s yes%s\n", name, backend->has_precise ? ", with :p too" : "");
}

static void print_selftests(const GArray *selftests, FILE *out)
{
	g_autoptr(text_table) table = table_new("Self-test|>expected|>counted|>samples|");

	for_each_element(const struct selftest, test, selftests) {
		table_add(table, "  %-5s %s", pmuskid_backend_name(test->backend), test->event);
		table_add_known(table, test->expected_count);
		table_add_known(table, test->count);
		table_add_known(table, test->sample_count);
		table_add(table, "%s%s%s", status_names[test->status],
			  *test->core->name ? " on " : "", test->core->name);
	}
	table->flush = true;
	fputc('\n', out);
	table_print(table, out);
}

static void print_text(const struct system_info *info, FILE *out)
{
	print_machine_new(machine_to_json(), out);
	for (unsigned int i = 0; i < info->cpu->nr_types; i++)
		print_core(&info->cores[i], out);
	fputs("\nBack ends\n", out);
	for (size_t i = 0; i < G_N_ELEMENTS(backends); i++)
		print_backend(pmuskid_backend_name(backends[i]), &info->backends[backends[i]], out);
	if (info->selftests->len)
		print_selftests(info->selftests, out);
	fputs(info->obstacles->len ? "\nIn the way\n" : "\nNothing is in the way.\n", out);
	for_each_element(const struct obstacle, obstacle, info->obstacles) {
		fprintf(out, "  %s (limits %s)\n", obstacle->name, obstacle->limits);
		print_labelled_paragraph("      ", obstacle->text, out);
	}
}

int pmuskid_info(enum pmuskid_format format, FILE *out)
{
	struct system_info info;

	system_info_collect(&info);
	if (format == PMUSKID_FORMAT_JSON)
		print_json(&info, out);
	else
		print_text(&info, out);
	system_info_destroy(&info);
	return 0;
}
