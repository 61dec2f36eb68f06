// SPDX-License-Identifier: LGPL-2.1-or-later
/* The result of "stop" as text or JSON. */
#include "base/cancel.h"
#include "base/text.h"
#include "output/result/print.h"
#include "step/stop_command.h"

constexpr size_t REGISTERS_PER_LINE = 3;

#define REGISTER(name, field) { name, offsetof(struct user_regs_struct, field) }
#define FIELD(field) REGISTER(#field, field)
#define X(number) REGISTER("x" #number, regs[number])

static const struct {
	const char *name;
	size_t offset;
} registers[] = {
/* clang-format off */
#ifdef __x86_64__
	FIELD(rax), FIELD(rbx), FIELD(rcx), FIELD(rdx), FIELD(rsi), FIELD(rdi), FIELD(rbp),
	FIELD(rsp), FIELD(r8), FIELD(r9), FIELD(r10), FIELD(r11), FIELD(r12), FIELD(r13),
	FIELD(r14), FIELD(r15), FIELD(rip), FIELD(eflags), FIELD(fs_base), FIELD(gs_base),
#else
	X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13),
	X(14), X(15), X(16), X(17), X(18), X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26),
	X(27), X(28), X(29), X(30), FIELD(sp), FIELD(pc), FIELD(pstate),
#endif
	/* clang-format on */
};

static uint64_t get_register(const struct pmuskid_stop *stop, size_t index)
{
	return G_STRUCT_MEMBER(unsigned long long, &stop->registers, registers[index].offset);
}

static json_t *registers_to_json(const struct pmuskid_stop *stop)
{
	json_t *object = json_object();

	for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
		json_set_member(object, registers[i].name,
				json_from_address(get_register(stop, i)));
	return object;
}

static json_t *point_to_json(const struct stop_outcome *outcome, const struct stop_point *point)
{
	const struct pmuskid_stop *stop = &point->stop;
	uint64_t address = point->location.address;
	struct dso *dso = point->location.dso;
	struct symbol *symbol = dso ? dso_find_symbol(dso, address) : NULL;
	const char *file = NULL;
	int line = 0;

	if (dso)
		dso_find_line(dso, address, &file, &line);
	return json_make_object(
		"status", pmuskid_stop_status_name(stop->status), "target", stop->target, "count",
		stop->count, "overshoot",
		stop->status == PMUSKID_STOP_OVERSHOT ?
			json_integer((json_int_t)(stop->count - stop->target)) :
			NULL,
		"ip", dso ? json_from_address(stop->ip) : NULL, "dso", dso ? dso->path : NULL,
		"address", dso ? json_from_address(address) : NULL, "symbol",
		symbol ? symbol_get_name(symbol) : NULL, "file", file, "line",
		file ? line : PMUSKID_UNKNOWN, "registers", dso ? registers_to_json(stop) : NULL,
		"steps", stop->steps, "margin", MIN(outcome->setup.margin, INT64_MAX),
		"margin_source", outcome->setup.margin_source, "attempts", outcome->attempt_count,
		"deterministic", outcome->setup.is_deterministic, "pid",
		dso ? outcome->tid : PMUSKID_UNKNOWN, "exit_status",
		dso ? PMUSKID_UNKNOWN : to_exit_status(stop->wait_status));
}

static void print_thread_state(const struct pmuskid_stop *stop,
			       const struct code_location *location, FILE *out)
{
	g_autofree char *raw_label = format_location(location, NULL);
	g_autofree char *label = pmuskid_text_escape(raw_label);
	g_autofree char *dso_name = pmuskid_text_escape(location->dso->name);
	const char *file;
	int line;

	fprintf(out, "at %#" PRIx64 ": %s in %s", stop->ip, label, dso_name);
	if (dso_find_line(location->dso, location->address, &file, &line)) {
		g_autofree char *printable = pmuskid_text_escape(file);

		fprintf(out, ", %s:%d", printable, line);
	}
	fputc('\n', out);
	for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
		fprintf(out, "%s%8s 0x%016" PRIx64, i % REGISTERS_PER_LINE ? "" : "\n",
			registers[i].name, get_register(stop, i));
	fputs("\n\n", out);
}

static void print_point(const struct stop_outcome *outcome, const struct stop_point *point,
			FILE *out)
{
	const struct pmuskid_stop *stop = &point->stop;

	fprintf(out, "\n%s: ", pmuskid_stop_status_name(stop->status));
	if (point->location.dso)
		fputs("halted", out);
	else
		fprintf(out, "ended with status %d", to_exit_status(stop->wait_status));
	fprintf(out, " after %" PRIu64 " %s", stop->count, outcome->setup.event.name);
	if (stop->count != stop->target)
		fprintf(out, ", %" PRIu64 " %s the target",
			MAX(stop->count, stop->target) - MIN(stop->count, stop->target),
			stop->count > stop->target ? "past" : "short of");
	else if (stop->status == PMUSKID_STOP_OVERSHOT)
		fputs(", but perhaps some instructions past the last", out);
	fputc('\n', out);
	if (point->location.dso)
		print_thread_state(stop, &point->location, out);
	fprintf(out, "%" PRIu64 " steps, with a margin of %" PRIu64 " (%s)", stop->steps,
		outcome->setup.margin, outcome->setup.margin_source);
	if (outcome->attempt_count > 1)
		fprintf(out, ", in run %u", outcome->attempt_count);
	fputc('\n', out);
}

static json_t *outcome_to_json(const struct stop_outcome *outcome)
{
	const struct stop_point *points = &g_array_index(outcome->points, struct stop_point, 0);
	json_t *stops;

	if (outcome->points->len == 1)
		return point_to_json(outcome, points);
	stops = json_array();
	for (unsigned int i = 0; i < outcome->points->len; i++)
		json_array_append_new(stops, point_to_json(outcome, &points[i]));
	return json_make_object("status", pmuskid_stop_status_name(outcome->status), "stops",
				stops);
}

int pmuskid_stop_command(const struct pmuskid_stop_command *command, FILE *out)
{
	CANCEL_SCOPE;
	json_auto_t *machine = NULL;
	struct stop_outcome outcome;
	int err = run_stop_command(command, &outcome);

	if (err)
		return err;
	machine = event_machine_to_json(&outcome.setup.event, 0, outcome.setup.backend);
	if (command->format == PMUSKID_FORMAT_JSON) {
		json_t *result = result_new("stop", json_incref(machine));

		json_object_update_new(result, outcome_to_json(&outcome));
		result_print(result, out);
	} else {
		print_machine(machine, out);
		for (unsigned int i = 0; i < outcome.points->len; i++)
			print_point(&outcome, &g_array_index(outcome.points, struct stop_point, i),
				    out);
	}
	/* The command may write to the same file once it is resumed. */
	fflush(out);
	err = finish_stop_command(command, &outcome);
	return err ? err : (int)outcome.status;
}
