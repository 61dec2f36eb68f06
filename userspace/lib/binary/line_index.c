// SPDX-License-Identifier: LGPL-2.1-or-later
#include "line_index.h"
#include "line_table.h"
#include "search.h"

/* DW_LNE_set_address with an 8-byte operand */
#define SET_ADDRESS "\x00\x09\x02"
#define SET_ADDRESS_SIZE (sizeof(SET_ADDRESS) - 1)

/*
 * Every sequence starts by setting the address, so a search for that opcode replaces running the
 * program. A match within other opcodes is followed by bytes that are no address of any code.
 */
static void add_sequences(GArray *sequences, struct byte_reader opcodes,
			  struct line_sequence sequence)
{
	const uint8_t *match;

	while (opcodes.size &&
	       (match = memmem(opcodes.next, opcodes.size, SET_ADDRESS, SET_ADDRESS_SIZE))) {
		struct byte_reader operand;

		read_bytes(&opcodes, match + SET_ADDRESS_SIZE - opcodes.next);
		operand = opcodes;
		sequence.start = read_unsigned(&operand, sizeof(sequence.start));
		g_array_append_val(sequences, sequence);
	}
}

GArray *index_line_sequences(struct elf_file *file)
{
	GArray *sequences = g_array_new(FALSE, FALSE, sizeof(struct line_sequence));
	struct byte_reader section;
	GElf_Shdr header;

	if (!file || file->text_section || gelf_getclass(file->elf) != ELFCLASS64 ||
	    !elf_find_section(file->elf, ".debug_info", &header) ||
	    !(header.sh_flags & SHF_COMPRESSED))
		return sequences;
	section = elf_file_read_debug_section(file, ".debug_line");
	for (const size_t size = section.size; section.size;) {
		struct line_sequence sequence = { .program_offset = size - section.size };
		struct byte_reader opcodes = line_table_skip_program(&section, &sequence.version);

		add_sequences(sequences, opcodes, sequence);
	}
	g_array_sort(sequences, compare_keys);
	return sequences;
}
