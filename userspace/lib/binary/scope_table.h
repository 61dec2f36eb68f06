/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The functions and inlined calls of one compilation unit, by address. */
#ifndef PMUSKID_BINARY_SCOPE_TABLE_H
#define PMUSKID_BINARY_SCOPE_TABLE_H

#include "line_table.h"

/* The strings are not safe to print as they are. */
struct inline_frame {
	const char *function; /* demangled, without parameters; NULL if unknown */
	const char *file;     /* NULL if unknown */
	int line;	      /* of the instruction, or of the call to the next inner frame */
	int decl_line;	      /* where @function is declared; 0 if unknown */
};

struct scope_table;

/* Names are interned in @strings. */
struct scope_table *scope_table_read(Dwarf_Die *unit, struct line_table *lines,
				     GStringChunk *strings);
void scope_table_free(struct scope_table *table);

/*
 * Completes @frames[0], which has its file and line, and adds the frames into which it is inlined.
 * Returns their number. If @max_count is too small, frames before the outermost one are left out.
 */
size_t scope_table_get_frames(struct scope_table *table, uint64_t address,
			      struct inline_frame *frames, size_t max_count);

#endif
