// SPDX-License-Identifier: LGPL-2.1-or-later
#include "byte_reader.h"
#include "go_symbols.h"

#define GO_1_18_MAGIC 0xfffffff0
#define GO_1_20_MAGIC 0xfffffff1

static struct byte_reader skip_bytes(struct byte_reader reader, uint64_t size)
{
	read_bytes(&reader, size);
	return reader;
}

/* The layout is that of pcHeader, functab and _func in Go's runtime package. */
void collect_go_functions(const struct dso_image *image, GArray *candidates)
{
	Elf *elf = image->file->elf;
	const Elf_Data *data = elf_find_section_data(elf, ".gopclntab", NULL) ?:
				       elf_find_section_data(elf, ".data.rel.ro.gopclntab", NULL);
	const struct byte_reader section = { data ? data->d_buf : NULL, data ? data->d_size : 0 };
	struct byte_reader header = section, names, functions, index;
	uint32_t magic = read_unsigned(&header, 4);
	size_t pointer_size = read_unsigned(&header, 4) >> 24;
	uint64_t count, text_start, offset;
	GElf_Shdr text;

	if (magic != GO_1_18_MAGIC && magic != GO_1_20_MAGIC)
		return;
	count = read_unsigned(&header, pointer_size);
	read_bytes(&header, pointer_size); /* the number of source files */
	text_start = read_unsigned(&header, pointer_size);
	if (!text_start && elf_find_section(elf, ".text", &text))
		text_start = text.sh_addr;
	names = skip_bytes(section, read_unsigned(&header, pointer_size));
	read_bytes(&header, 3 * pointer_size); /* the offsets of tables for source lines */
	functions = skip_bytes(section, read_unsigned(&header, pointer_size));
	index = functions;
	for (offset = read_unsigned(&index, 4); count && index.size; count--) {
		struct byte_reader function = skip_bytes(functions, read_unsigned(&index, 4) + 4);
		struct byte_reader name = skip_bytes(names, read_unsigned(&function, 4));
		uint64_t end_offset = read_unsigned(&index, 4);
		struct symbol candidate = { text_start + offset, text_start + end_offset,
					    read_c_string(&name), .rank = RANK_WEAK };

		if (end_offset > offset && *candidate.raw_name)
			g_array_append_val(candidates, candidate);
		offset = end_offset;
	}
}
