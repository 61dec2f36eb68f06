/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Finds the line table of an address without .debug_info. libdw decompresses every debug section of
 * a file when it opens one, and the line programs are about a tenth of those bytes.
 */
#ifndef PMUSKID_BINARY_LINE_INDEX_H
#define PMUSKID_BINARY_LINE_INDEX_H

#include "elf_file.h"

/* Code at consecutive addresses that one line program describes */
struct line_sequence {
	uint64_t start;
	uint64_t program_offset;
	unsigned int version; /* of DWARF */
};

/* The sequences of @file by address, to g_array_unref(). None unless it is linked, 64-bit and compressed. */
GArray *index_line_sequences(struct elf_file *file);

#endif
