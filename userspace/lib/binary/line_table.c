// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * libdw merges all sequences of a unit into one table. That includes those of functions which the
 * linker discarded: they start at address 0, and overlap live code. So the program is run here.
 */
#include <dwarf.h>

#include "line_table.h"
#include "search.h"

struct line_row {
	uint64_t address;
	uint32_t file_index;
	uint32_t line; /* 0 at the end of a sequence, and for code without a line */
};

struct source_file {
	const char *name;
	uint64_t directory_index;
	const char *path; /* NULL until requested */
};

struct line_table {
	GArray *rows;
	GArray *directories; /* struct source_file; the first is the compilation directory */
	GArray *files;
	GStringChunk *strings;
};

struct line_program {
	struct elf_file *file;
	struct byte_reader opcodes;
	struct byte_reader strings[2]; /* .debug_line_str and .debug_str; empty until used */
	size_t offset_size;
	unsigned int version;
	unsigned int min_instruction_length;
	int line_base;
	unsigned int line_range;
	unsigned int opcode_base;
	const uint8_t *operand_counts;
};

/* Reads one attribute of a DWARF 5 directory or file entry: a string, or else *@number. */
static const char *read_form(struct line_program *program, struct byte_reader *header,
			     uint64_t form, uint64_t *number)
{
	struct byte_reader strings;

	switch (form) {
	case DW_FORM_string:
		return read_c_string(header);
	case DW_FORM_strp:
	case DW_FORM_line_strp:
		strings = program->strings[form == DW_FORM_strp];
		if (!strings.size)
			strings = program->strings[form == DW_FORM_strp] =
				elf_file_read_debug_section(
					program->file,
					form == DW_FORM_strp ? ".debug_str" : ".debug_line_str");
		read_bytes(&strings, read_unsigned(header, program->offset_size));
		return read_c_string(&strings);
	case DW_FORM_udata:
		*number = read_leb128(header, false);
		break;
	case DW_FORM_data1:
		*number = read_unsigned(header, 1);
		break;
	case DW_FORM_data2 ... DW_FORM_data8:
		*number = read_unsigned(header, 2U << (form - DW_FORM_data2));
		break;
	case DW_FORM_data16:
		read_bytes(header, 16);
		break;
	case DW_FORM_block:
		read_bytes(header, read_leb128(header, false));
		break;
	default:
		header->size = 0;
	}
	return "";
}

static void read_dwarf5_entries(struct line_program *program, struct byte_reader *header,
				GArray *entries)
{
	unsigned int format_count = read_unsigned(header, 1);
	uint64_t content_types[UINT8_MAX], forms[UINT8_MAX];

	for (unsigned int i = 0; i < format_count; i++) {
		content_types[i] = read_leb128(header, false);
		forms[i] = read_leb128(header, false);
	}
	for (uint64_t n = read_leb128(header, false); n && format_count && header->size; n--) {
		struct source_file entry = { .name = "" };

		for (unsigned int i = 0; i < format_count; i++) {
			uint64_t number = 0;
			const char *text = read_form(program, header, forms[i], &number);

			if (content_types[i] == DW_LNCT_path)
				entry.name = text;
			else if (content_types[i] == DW_LNCT_directory_index)
				entry.directory_index = number;
		}
		g_array_append_val(entries, entry);
	}
}

/* Before DWARF 5, directory 0 and file 0 are not in the lists. */
static void read_dwarf4_entries(struct line_table *table, struct byte_reader *header,
				const char *compilation_directory)
{
	struct source_file entry = { .name = compilation_directory ?: "" };

	do {
		g_array_append_val(table->directories, entry);
		entry.name = read_c_string(header);
	} while (*entry.name);
	g_array_append_val(table->files, entry);
	while (*(entry.name = read_c_string(header))) {
		entry.directory_index = read_leb128(header, false);
		read_leb128(header, false); /* modification time */
		read_leb128(header, false); /* size */
		g_array_append_val(table->files, entry);
	}
}

/* Consumes the next program of @section. Sets its opcodes, and returns the rest of its header. */
static struct byte_reader read_program(struct byte_reader *section, struct line_program *program)
{
	uint64_t length = read_unsigned(section, 4);

	program->offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	if (program->offset_size == 8)
		length = read_unsigned(section, 8);
	program->opcodes = read_block(section, length);
	program->version = read_unsigned(&program->opcodes, 2);
	if (program->version >= 5)
		read_bytes(&program->opcodes, 2); /* address and segment selector sizes */
	length = read_unsigned(&program->opcodes, program->offset_size);
	return read_block(&program->opcodes, length);
}

struct byte_reader line_table_skip_program(struct byte_reader *section, unsigned int *version)
{
	struct line_program program;

	read_program(section, &program);
	*version = program.version;
	return program.opcodes;
}

static bool read_header(struct line_program *program, uint64_t offset,
			const char *compilation_directory, struct line_table *table)
{
	struct byte_reader section = elf_file_read_debug_section(program->file, ".debug_line"),
			   header;

	read_bytes(&section, offset);
	header = read_program(&section, program);
	program->min_instruction_length = read_unsigned(&header, 1);
	read_bytes(&header, program->version >= 4 ? 2 : 1); /* VLIW width, default_is_stmt */
	program->line_base = (int)(int8_t)read_unsigned(&header, 1);
	program->line_range = read_unsigned(&header, 1);
	program->opcode_base = read_unsigned(&header, 1);
	program->operand_counts = read_bytes(&header, program->opcode_base - 1);
	if (program->version < 2 || program->version > 5 || !program->line_range ||
	    !program->operand_counts)
		return false;
	if (program->version < 5) {
		read_dwarf4_entries(table, &header, compilation_directory);
		return true;
	}
	read_dwarf5_entries(program, &header, table->directories);
	read_dwarf5_entries(program, &header, table->files);
	return true;
}

/* Of several rows at one address in the sequence that begins at @first_index, the last applies. */
static void append_row(GArray *rows, size_t first_index, const struct line_row *row)
{
	struct line_row *last = rows->len > first_index ?
					&g_array_index(rows, struct line_row, rows->len - 1) :
					NULL;

	if (last && last->address == row->address)
		*last = *row;
	else if (!last || last->line != row->line || last->file_index != row->file_index)
		g_array_append_vals(rows, row, 1);
}

/* Applies a standard opcode to @row, and returns whether it also emits the row. */
static bool run_standard_opcode(struct line_program *program, unsigned int opcode,
				struct line_row *row)
{
	struct byte_reader *operands = &program->opcodes;

	switch (opcode) {
	case DW_LNS_copy:
		return true;
	case DW_LNS_advance_pc:
		row->address += read_leb128(operands, false) * program->min_instruction_length;
		break;
	case DW_LNS_advance_line:
		row->line += read_leb128(operands, true);
		break;
	case DW_LNS_set_file:
		row->file_index = read_leb128(operands, false);
		break;
	case DW_LNS_const_add_pc:
		row->address += (uint64_t)(UINT8_MAX - program->opcode_base) / program->line_range *
				program->min_instruction_length;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += read_unsigned(operands, 2);
		break;
	default:
		for (unsigned int i = 0; i < program->operand_counts[opcode - 1]; i++)
			read_leb128(operands, false);
	}
	return false;
}

/* Appends the rows of the next sequence, unless it is discarded or has no end. */
static void run_sequence(struct line_program *program, GArray *rows)
{
	struct line_row row = { .file_index = 1, .line = 1 };
	size_t first_index = rows->len;
	bool is_discarded = true;

	while (program->opcodes.size) {
		unsigned int opcode = read_unsigned(&program->opcodes, 1);
		bool emits_row = opcode >= program->opcode_base;

		if (emits_row) {
			opcode -= program->opcode_base;
			row.address += (uint64_t)opcode / program->line_range *
				       program->min_instruction_length;
			row.line += program->line_base + opcode % program->line_range;
		} else if (opcode) {
			emits_row = run_standard_opcode(program, opcode, &row);
		} else {
			uint64_t length = read_leb128(&program->opcodes, false);
			struct byte_reader operands = read_block(&program->opcodes, length);

			opcode = read_unsigned(&operands, 1);
			if (opcode == DW_LNE_end_sequence) {
				row.line = 0;
				if (rows->len > first_index)
					append_row(rows, first_index, &row);
				return;
			}
			if (opcode == DW_LNE_set_address) {
				row.address = read_unsigned(&operands, operands.size);
				/* GNU ld resolves discarded addresses to 0, and lld can use -1. */
				is_discarded = !row.address || row.address == UINT64_MAX;
			}
		}
		if (emits_row && !is_discarded)
			append_row(rows, first_index, &row);
	}
	g_array_set_size(rows, first_index);
}

/* Where one sequence ends and the next begins, the end comes first. */
static int compare_rows(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;

	return compare_keys(a, b) ?: !!a->line - !!b->line;
}

struct line_table *line_table_read(struct elf_file *file, uint64_t offset,
				   const char *compilation_directory, GStringChunk *strings)
{
	struct line_table *table = g_new(struct line_table, 1);
	struct line_program program = { .file = file };

	table->rows = g_array_new(FALSE, FALSE, sizeof(struct line_row));
	table->directories = g_array_new(FALSE, FALSE, sizeof(struct source_file));
	table->files = g_array_new(FALSE, FALSE, sizeof(struct source_file));
	table->strings = strings;
	if (!read_header(&program, offset, compilation_directory, table))
		return table;
	while (program.opcodes.size)
		run_sequence(&program, table->rows);
	g_array_sort(table->rows, compare_rows);
	return table;
}

void line_table_free(struct line_table *table)
{
	g_array_unref(table->rows);
	g_array_unref(table->directories);
	g_array_unref(table->files);
	g_free(table);
}

const char *line_table_get_path(struct line_table *table, uint64_t index)
{
	const struct source_file *directories = (const void *)table->directories->data;
	g_autofree char *joined = NULL, *path = NULL;
	const char *directory = "", *root = "";
	struct source_file *file;

	if (index >= table->files->len)
		return NULL;
	file = &g_array_index(table->files, struct source_file, index);
	if (file->path || !*file->name)
		return file->path;
	if (*file->name != '/' && file->directory_index < table->directories->len) {
		directory = directories[file->directory_index].name;
		if (*directory != '/' && *directories->name == '/')
			root = directories->name;
	}
	joined = g_build_filename(root, directory, file->name, NULL);
	if (*joined == '/')
		path = g_canonicalize_filename(joined, NULL);
	file->path = g_string_chunk_insert_const(table->strings, path ?: joined);
	return file->path;
}

bool line_table_find_line(struct line_table *table, uint64_t address, const char **file, int *line)
{
	const struct line_row *rows = (const void *)table->rows->data;
	size_t count = count_keys_up_to(rows, table->rows->len, sizeof(*rows), address);

	if (!count || !rows[count - 1].line)
		return false;
	*file = line_table_get_path(table, rows[count - 1].file_index);
	*line = (int)rows[count - 1].line;
	return *file;
}
