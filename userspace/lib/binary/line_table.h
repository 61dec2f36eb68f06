/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One compilation unit's table from addresses to source lines. */
#ifndef PMUSKID_BINARY_LINE_TABLE_H
#define PMUSKID_BINARY_LINE_TABLE_H

#include "elf_file.h"

struct line_table;

/*
 * Runs the line number program at @offset in .debug_line. A damaged program gives a shorter or empty
 * table. Only DWARF 4 and earlier use @compilation_directory. Paths are interned in @strings.
 */
struct line_table *line_table_read(struct elf_file *file, uint64_t offset,
				   const char *compilation_directory, GStringChunk *strings);
void line_table_free(struct line_table *table);

/* Consumes the next program of @section, and returns its opcodes and its DWARF @version. */
struct byte_reader line_table_skip_program(struct byte_reader *section, unsigned int *version);

/* Returns false if the table has no line for the DWARF address @address. */
bool line_table_find_line(struct line_table *table, uint64_t address, const char **file, int *line);

/* The path of the file with the DWARF file number @index, or NULL. */
const char *line_table_get_path(struct line_table *table, uint64_t index);

#endif
