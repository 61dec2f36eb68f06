// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/text.h"
#include "callgrind.h"

struct writer {
	FILE *out;
	const struct trace_setup *setup;
	GHashTable *ids; /* of the names that have been written in full */
	const char *file;
};

/* Name compression also keeps a name that begins with "(" from being parsed as an id. */
static void write_name(struct writer *writer, const char *key, char name_space, const char *name)
{
	g_autofree char *printable = pmuskid_text_escape(name);
	char *table_key = g_strdup_printf("%c%s", name_space, printable);
	unsigned int id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->ids, table_key));

	if (id) {
		fprintf(writer->out, "%s=(%u)\n", key, id);
		g_free(table_key);
		return;
	}
	id = g_hash_table_size(writer->ids) + 1;
	g_hash_table_insert(writer->ids, table_key, GUINT_TO_POINTER(id));
	fprintf(writer->out, "%s=(%u) %s\n", key, id, printable);
}

static int get_line(struct dso *dso, uint64_t address, const char **file)
{
	int line;

	if (dso_find_line(dso, address, file, &line))
		return line;
	*file = "???";
	return 0;
}

static void write_function(struct writer *writer, const struct trace_function *function,
			   bool callee)
{
	const char *file;

	get_line(function->dso, function->symbol ? function->symbol->start : 0, &file);
	write_name(writer, callee ? "cob" : "ob", 'o', function->dso->path);
	write_name(writer, callee ? "cfi" : "fl", 'f', file);
	write_name(writer, callee ? "cfn" : "fn", 'n', function->signature);
	if (!callee)
		writer->file = file;
}

/* With @sums NULL, the other columns are left out, which means 0. */
static void write_costs(struct writer *writer, uint64_t instructions, const struct trace_sums *sums)
{
	fprintf(writer->out, " %" PRIu64, instructions);
	if (sums && writer->setup->backend != PMUSKID_BACKEND_USER)
		fprintf(writer->out, " %" PRId64, round_trace_sum(sums->ticks));
	for (unsigned int i = 0; sums && i < writer->setup->event_count; i++)
		fprintf(writer->out, " %" PRId64, round_trace_sum(sums->counts[i]));
	fputc('\n', writer->out);
}

static void write_block(struct writer *writer, const struct trace_block *block)
{
	uint64_t address = block->location.address, next = address;
	const char *file;
	int line = 0;

	for (unsigned int i = 0; i < block->instruction_count; i++) {
		address = next;
		next += block->lengths[i];
		line = get_line(block->location.dso, address, &file);
		if (strcmp(file, writer->file) != 0)
			write_name(writer, "fi", 'f', file);
		writer->file = file;
		fprintf(writer->out, "0x%" PRIx64 " %d", address, line);
		write_costs(writer, block->count,
			    i + 1 == block->instruction_count ? &block->sums : NULL);
	}
	for (unsigned int i = 0; block->calls && i < block->calls->len; i++) {
		const struct trace_call *call = block->calls->pdata[i];

		write_function(writer, call->callee, true);
		fprintf(writer->out, "calls=%" PRIu64 " 0x%" PRIx64 " %d\n0x%" PRIx64 " %d",
			call->count, call->address,
			get_line(call->callee->dso, call->address, &file), address, line);
		write_costs(writer, call->inclusive.instructions, &call->inclusive);
	}
}

static void write_header(struct writer *writer, const struct pmuskid_trace_options *options)
{
	g_autofree char *joined = options->pid ? g_strdup_printf("process %d", options->pid) :
						 g_strjoinv(" ", (char **)options->argv);
	g_autofree char *command = pmuskid_text_escape(joined);
	g_autoptr(GString) events = g_string_new("events: Ir");

	fprintf(writer->out,
		"# callgrind format\nversion: 1\ncreator: pmuskid %s\ncmd: %s\n"
		"positions: instr line\n",
		pmuskid_version(), command);
	if (writer->setup->backend != PMUSKID_BACKEND_USER) {
		fputs("event: Ticks : TSC ticks\n", writer->out);
		g_string_append(events, " Ticks");
	}
	for (unsigned int i = 0; i < writer->setup->event_count; i++) {
		g_autofree char *name = pmuskid_text_escape(writer->setup->events[i].name);
		g_autofree char *word =
			g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');

		fprintf(writer->out, "event: %s : %s\n", word, name);
		g_string_append_printf(events, " %s", word);
	}
	fprintf(writer->out, "%s\n", events->str);
}

void write_callgrind(const struct trace_result *result, const struct pmuskid_trace_options *options,
		     FILE *out)
{
	g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const struct trace_profile *profile = &result->profile;
	struct writer writer = { out, &result->setup, ids, NULL };

	write_header(&writer, options);
	fputs("summary:", writer.out);
	write_costs(&writer, profile->totals.sums.instructions, &profile->totals.sums);
	for (unsigned int i = 0; i < profile->blocks->len; i++) {
		const struct trace_block *block = profile->blocks->pdata[i];

		fputc('\n', writer.out);
		write_function(&writer, block->function, false);
		write_block(&writer, block);
	}
}
