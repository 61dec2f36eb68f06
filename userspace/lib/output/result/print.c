// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/text.h"
#include "output/row.h"
#include "print.h"

void result_print(json_t *result, FILE *out)
{
	json_dumpf(result, out, JSON_REAL_PRECISION(9));
	fputc('\n', out);
	json_decref(result);
}

void print_result_list(const void *list, render_fn render, enum pmuskid_format format, FILE *out)
{
	json_auto_t *objects = json_array();

	for (const void *result = list; result; memcpy(&result, result, sizeof(result))) {
		if (format == PMUSKID_FORMAT_TEXT && result != list)
			fputc('\n', out);
		render(result, format, objects, out);
	}
	if (format == PMUSKID_FORMAT_CSV) {
		print_objects_as_csv(objects, out);
	} else if (format == PMUSKID_FORMAT_JSON) {
		json_t *first = json_copy(json_array_get(objects, 0));

		if (json_array_size(objects) > 1)
			json_object_set(first, "results", objects);
		result_print(first, out);
	}
}

static void add_object_fields(struct row *row, size_t index, const void *objects)
{
	const char *key;
	json_t *value;

	json_object_foreach(json_array_get(objects, index), key, value) {
		g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));

		if (json_is_string(value))
			row_add_string(row, key, json_string_value(value));
		else if (row_key(row, key, !json_is_null(value)))
			row_puts(row, text);
	}
}

void print_objects_as_csv(const json_t *objects, FILE *out)
{
	print_csv(out, json_array_size(objects), add_object_fields, objects);
}

/* @value may come from a file, so it is escaped. */
static void append_field(GString *line, const char *label, const char *value)
{
	g_autofree char *printable = value ? pmuskid_text_escape(value) : NULL;

	if (printable)
		g_string_append_printf(line, "%s%s%s", line->len ? ", " : "", label, printable);
}

GStrv format_machine_lines(const json_t *json)
{
	struct machine_metadata machine = machine_from_json(json);
	g_autoptr(GString) text = g_string_new(NULL), event = g_string_new(NULL);

	append_field(text, "", machine.cpu);
	append_field(text, "", text->len ? machine.core_type : machine.cpuid);
	append_field(text, "microcode ", machine.microcode);
	append_field(text, "Linux ", machine.kernel);
	g_string_prepend(text, text->len ? "Machine: " : "Machine: unknown");
	if (machine.is_emulated)
		g_string_append(text,
				"\n         EMULATED: these figures describe a model, not silicon");

	append_field(event, "", machine.event);
	append_field(event, "back end ", machine.backend);
	append_field(event, "precision ", machine.precision);
	append_field(event, "", machine.encoding);
	if (event->len)
		g_string_append_printf(text, "\nEvent:   %s", event->str);
	return g_strsplit(text->str, "\n", 0);
}

void print_machine(const json_t *machine, FILE *out)
{
	g_auto(GStrv) lines = format_machine_lines(machine);

	for (char **line = lines; *line; line++)
		fprintf(out, "%s\n", *line);
}

void print_machine_new(json_t *machine, FILE *out)
{
	print_machine(machine, out);
	json_decref(machine);
}
