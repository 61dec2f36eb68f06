// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dwarf.h>

#include "byte_reader.h"
#include "eh_frame.h"

#define FORMAT_MASK 0x0f
#define BASE_MASK 0x70

struct eh_frame_section {
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t address;
};

/* 0 for the variable-length formats, which no toolchain uses for addresses. */
static size_t get_encoded_size(const struct eh_frame_section *section, uint8_t encoding)
{
	static const uint8_t sizes[FORMAT_MASK] = { [DW_EH_PE_udata2] = 2,
						    [DW_EH_PE_udata4] = 4,
						    [DW_EH_PE_udata8] = 8 };
	const unsigned int format = encoding & FORMAT_MASK & ~DW_EH_PE_signed;

	if (format == DW_EH_PE_absptr)
		return section->ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	return sizes[format];
}

/* How the entries that share the CIE at @offset encode their addresses. */
static uint8_t get_address_encoding(const struct eh_frame_section *section, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *cie = &entry.cie;
	size_t index = 0;

	if (dwarf_next_cfi(section->ident, section->data, true, offset, &offset, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	for (const char *letter = cie->augmentation; *letter && index < cie->augmentation_data_size;
	     letter++) {
		if (*letter == 'R')
			return cie->augmentation_data[index];
		if (*letter == 'P')
			index += 1 + get_encoded_size(section, cie->augmentation_data[index]);
		else if (*letter == 'L')
			index++;
	}
	return DW_EH_PE_absptr;
}

static void add_function(const struct eh_frame_section *section, const Dwarf_FDE *fde,
			 uint8_t encoding, GArray *candidates)
{
	struct symbol function = { .rank = RANK_NAMELESS };
	struct byte_reader fields = { fde->start, fde->end - fde->start };
	size_t size = get_encoded_size(section, encoding);

	function.start = read_unsigned(&fields, size);
	if (size && encoding & DW_EH_PE_signed)
		function.start = (int64_t)(function.start << (64 - 8 * size)) >> (64 - 8 * size);
	if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
		function.start +=
			section->address + (fde->start - (const uint8_t *)section->data->d_buf);
	else if (encoding & BASE_MASK)
		return;
	function.end = function.start + read_unsigned(&fields, size);
	if (function.end != function.start)
		g_array_append_val(candidates, function);
}

void collect_eh_frame(const struct dso_image *image, GArray *candidates)
{
	GElf_Shdr header;
	struct eh_frame_section section = { .ident = (const void *)elf_getident(image->file->elf,
										NULL) };
	Dwarf_Off offset = 0, cie = (Dwarf_Off)-1;
	uint8_t encoding = DW_EH_PE_omit;
	Dwarf_CFI_Entry entry;

	section.data = elf_find_section_data(image->file->elf, ".eh_frame", &header);
	if (!section.data || section.ident[EI_DATA] != ELFDATA2LSB)
		return;
	section.address = header.sh_addr;
	while (!dwarf_next_cfi(section.ident, section.data, true, offset, &offset, &entry)) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie) {
			cie = entry.fde.CIE_pointer;
			encoding = get_address_encoding(&section, cie);
		}
		add_function(&section, &entry.fde, encoding, candidates);
	}
}
