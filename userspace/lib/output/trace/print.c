// SPDX-License-Identifier: LGPL-2.1-or-later
#include <pmuskid/session.h>

#include "base/text.h"
#include "output/result/print.h"
#include "output/row.h"
#include "output/table.h"
#include "print.h"

constexpr uint64_t DEFAULT_TEXT_ROWS = 15;

static int64_t get_ticks(const struct trace_sums *sums, bool is_timed)
{
	return is_timed ? round_trace_sum(sums->ticks) : PMUSKID_UNKNOWN;
}

static const char *get_stepping_name(const struct trace_result *result)
{
	return result->cost.btf == PMUSKID_BTF_WORKS ? "branches" : "instructions";
}

/* Adds "instructions", "ticks" and "events" to @object, and returns it. */
static json_t *add_sums_to_json(json_t *object, const struct trace_setup *setup,
				const struct trace_sums *sums, bool is_timed)
{
	json_t *events = json_object();

	for (unsigned int i = 0; i < setup->event_count; i++)
		json_set_members(events, setup->events[i].name, round_trace_sum(sums->counts[i]));
	return json_set_members(object, "instructions", sums->instructions, "ticks",
				get_ticks(sums, is_timed), "events", events);
}

static json_t *function_to_json(const struct trace_setup *setup,
				const struct trace_function *function)
{
	struct symbol *symbol = function->symbol;
	json_t *object = json_make_object("dso", function->dso->path, "address",
					  symbol ? json_from_address(symbol->start) : NULL,
					  "symbol", symbol ? symbol_get_name(symbol) : NULL,
					  "calls", function->call_count);

	return add_sums_to_json(object, setup, &function->self, function->timed_count);
}

static json_t *block_to_json(const struct trace_setup *setup, const struct trace_block *block)
{
	g_autofree char *label = format_block_label(block);
	uint64_t address = block->location.address;
	json_t *object = json_make_object(
		"dso", block->location.dso->path, "address", json_from_address(address), "end",
		json_from_address(address + block->size), "label", label, "length",
		block->instruction_count, "count", block->count, "timed", block->timed_count,
		"interrupts", block->interrupt_count);

	return add_sums_to_json(object, setup, &block->sums, block->timed_count);
}

static json_t *thread_to_json(const struct trace_thread_totals *thread)
{
	return json_make_object("pid", thread->pid, "tid", thread->tid, "instructions",
				thread->instructions);
}

static json_t *event_to_json(const struct pmuskid_event *event)
{
	return json_make_object("name", event->name, "encoding",
				counter_to_json(&event->encodings[0].perf, false));
}

static json_t *step_cost_to_json(const struct trace_result *result)
{
	bool has_ticks = has_tsc_ticks(result);
	json_t *events = json_object();

	for (unsigned int i = 0; i < result->setup.event_count; i++)
		json_set_members(events, result->setup.events[i].name, result->cost.counts[i]);
	return json_make_object(
		"ticks", has_ticks ? json_real(result->cost.ticks) : NULL, "ticks_spread",
		has_ticks ? result->cost.ticks_spread : PMUSKID_UNKNOWN, "events", events);
}

/* Adds the members to @json, and returns it. */
static json_t *add_result_to_json(json_t *json, const struct trace_result *result,
				  const char *function, uint64_t max_rows)
{
	const struct trace_profile *profile = &result->profile;
	json_t *functions = json_array(), *blocks = json_array();
	const struct trace_totals *totals = &profile->totals;
	const struct trace_setup *setup = &result->setup;
	bool has_ticks = has_tsc_ticks(result);

	for (uint64_t i = 0; i < MIN(max_rows, profile->functions->len); i++)
		json_array_append_new(functions,
				      function_to_json(setup, profile->functions->pdata[i]));
	for (uint64_t i = 0; i < MIN(max_rows, profile->blocks->len); i++)
		json_array_append_new(blocks, block_to_json(setup, profile->blocks->pdata[i]));
	return json_set_members(
		json, "stepping", get_stepping_name(result), "events",
		json_make_array(event_to_json, setup->events, setup->event_count), "function",
		function, "exit_status", result->summary.exit_status, "branches", totals->branches,
		"syscalls", totals->syscalls, "interrupts",
		has_ticks ? (int64_t)totals->interrupts : PMUSKID_UNKNOWN, "diversions",
		totals->diversions, "steps", totals->steps, "unexplained", totals->unexplained,
		"undecoded", totals->undecoded, "generated", totals->generated, "step_cost",
		step_cost_to_json(result), "total",
		add_sums_to_json(json_object(), setup, &totals->sums, has_ticks), "functions",
		functions, "blocks", blocks, "exact", is_trace_exact(result), "threads",
		json_make_array(thread_to_json,
				(struct trace_thread_totals *)profile->threads->data,
				profile->threads->len),
		"stack_switches", result->summary.stack_switch_count, "detached",
		result->summary.detached_count);
}

/* The columns are @count_heading, the sums, @name_heading and the file. */
static struct table *create_table(const struct trace_setup *setup, const char *count_heading,
				  const char *name_heading)
{
	g_autoptr(GString) columns = g_string_new(NULL);

	g_string_printf(columns, ">%s|>Instructions|>Ticks", count_heading);
	for (unsigned int i = 0; i < setup->event_count; i++)
		g_string_append_printf(columns, "|>%s", setup->events[i].name);
	g_string_append_printf(columns, "|%s|File", name_heading);
	return table_new(columns->str);
}

static void add_count_cells(struct table *table, const struct trace_setup *setup, uint64_t count,
			    const struct trace_sums *sums, bool is_timed)
{
	table_add(table, "%" PRIu64 "|%" PRIu64, count, sums->instructions);
	table_add_known(table, get_ticks(sums, is_timed));
	for (unsigned int i = 0; i < setup->event_count; i++)
		table_add_known(table, round_trace_sum(sums->counts[i]));
}

static void print_tables(const struct trace_result *result, uint64_t max_rows, FILE *out)
{
	const struct trace_setup *setup = &result->setup;
	g_autoptr(text_table) functions = create_table(setup, "Calls", "Function");
	g_autoptr(text_table) blocks = create_table(setup, "Count", "Block (instructions)");

	for (uint64_t i = 0; i < MIN(max_rows, result->profile.functions->len); i++) {
		const struct trace_function *function = result->profile.functions->pdata[i];

		add_count_cells(functions, setup, function->call_count, &function->self,
				function->timed_count);
		table_add(functions, "%s|%s", function->name, function->dso->name);
	}
	for (uint64_t i = 0; i < MIN(max_rows, result->profile.blocks->len); i++) {
		const struct trace_block *block = result->profile.blocks->pdata[i];
		g_autofree char *label = format_block_label(block);

		add_count_cells(blocks, setup, block->count, &block->sums, block->timed_count);
		table_add(blocks, "%s (%u)|%s", label, block->instruction_count,
			  block->location.dso->name);
	}
	fputs("\n\n", out);
	table_print(functions, out);
	fputc('\n', out);
	table_print(blocks, out);
}

static void print_summary(const struct trace_result *result, FILE *out)
{
	const struct trace_totals *totals = &result->profile.totals;
	bool has_ticks = has_tsc_ticks(result);

	fprintf(out,
		"\n%" PRIu64 " instructions, %" PRIu64 " taken branches, %" PRIu64 " system calls",
		totals->sums.instructions, totals->branches, totals->syscalls);
	if (has_ticks)
		fprintf(out, ", %" PRIu64 " interrupts and faults", totals->interrupts);
	if (result->profile.threads->len > 1)
		fprintf(out, ", in %u threads", result->profile.threads->len);
	fprintf(out, "\n%" PRIu64 " steps, by %s", totals->steps, get_stepping_name(result));
	if (has_ticks || result->setup.event_count)
		fputs("; taken out for each:", out);
	if (has_ticks)
		fprintf(out, " %.0f ticks", result->cost.ticks);
	if (has_ticks && result->cost.ticks_spread != PMUSKID_UNKNOWN)
		fprintf(out, " (p99 +%" PRId64 ")", result->cost.ticks_spread);
	for (unsigned int i = 0; i < result->setup.event_count; i++)
		fprintf(out, "%s %.1f %s", i || has_ticks ? "," : "", result->cost.counts[i],
			result->setup.events[i].name);
}

static void add_block_fields(struct row *row, size_t index, const void *context)
{
	const struct trace_result *result = context;
	const struct trace_block *block = result->profile.blocks->pdata[index];
	g_autofree char *label = format_block_label(block);

	row_text(row, "dso", block->location.dso->path);
	row_address(row, "address", true, block->location.address);
	row_address(row, "end", true, block->location.address + block->size);
	row_add_string(row, "label", label);
	row_number(row, "length", true, block->instruction_count);
	row_number(row, "count", true, block->count);
	row_number(row, "timed", true, block->timed_count);
	row_number(row, "interrupts", true, block->interrupt_count);
	row_number(row, "instructions", true, block->sums.instructions);
	row_add_integer(row, "ticks", get_ticks(&block->sums, block->timed_count));
	for (unsigned int i = 0; i < result->setup.event_count; i++) {
		g_autofree char *key = g_strconcat("event:", result->setup.events[i].name, NULL);
		g_autoptr(GString) quoted_key = g_string_new(NULL);

		text_append_csv(quoted_key, key);
		row_add_integer(row, quoted_key->str, round_trace_sum(block->sums.counts[i]));
	}
}

void print_trace(const struct trace_result *result, const struct pmuskid_trace_options *options,
		 const struct pmuskid_trace_report *report, FILE *out)
{
	json_auto_t *machine = json_set_members(machine_to_json(), "backend",
						pmuskid_backend_name(result->setup.backend));
	uint64_t max_rows = report->top ?: UINT64_MAX;

	if (report->format == PMUSKID_FORMAT_JSON) {
		json_t *json = result_new("trace", json_incref(machine));

		result_print(add_result_to_json(json, result, options->function, max_rows), out);
	} else if (report->format == PMUSKID_FORMAT_CSV) {
		print_csv(out, MIN(max_rows, result->profile.blocks->len), add_block_fields,
			  result);
	} else {
		print_machine(machine, out);
		print_summary(result, out);
		print_tables(result, report->top ?: DEFAULT_TEXT_ROWS, out);
	}
	fflush(out);
}
