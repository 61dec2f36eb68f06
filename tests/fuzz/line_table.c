// SPDX-License-Identifier: GPL-2.0-only
/* The parsers of DWARF line programs and of Go's function table, on one section of an ELF file. */
#include <dwarf.h>

#include "binary/dso.h"
#include "binary/image.h"

#define TEXT_ADDRESS 0x1000
#define TEXT_SIZE 64

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

struct test_elf {
	Elf64_Ehdr header;
	Elf64_Shdr sections[6];
	char names[64];
	uint8_t abbreviations[16];
	uint8_t unit[32];
};

#define SECTION(name_offset, type, member)                                   \
	{ name_offset, type, .sh_offset = offsetof(struct test_elf, member), \
	  .sh_size = sizeof(((struct test_elf *)NULL)->member) }

/* One DWARF 4 unit covers the text. The input follows, as both .debug_line and .gopclntab. */
static const struct test_elf template = {
	.header = { { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		    ET_REL,
		    EM_X86_64,
		    EV_CURRENT,
		    .e_shoff = sizeof(Elf64_Ehdr),
		    .e_ehsize = sizeof(Elf64_Ehdr),
		    .e_shentsize = sizeof(Elf64_Shdr),
		    .e_shnum = 6,
		    .e_shstrndx = 1 },
	.sections = { {},
		      SECTION(0, SHT_STRTAB, names),
		      SECTION(1, SHT_PROGBITS, abbreviations),
		      SECTION(15, SHT_PROGBITS, unit),
		      { 27, SHT_PROGBITS, .sh_offset = sizeof(struct test_elf) },
		      { 39, SHT_PROGBITS, .sh_offset = sizeof(struct test_elf) } },
	.names = "\0.debug_abbrev\0.debug_info\0.debug_line\0.gopclntab",
	.abbreviations = { 1, DW_TAG_compile_unit, 0, DW_AT_stmt_list, DW_FORM_sec_offset,
			   DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data1 },
	.unit = { 28, 0, 0, 0, 4, 0, 0,	       0, 0, 0, 8, 1, 0, 0, 0, 0, 0, TEXT_ADDRESS >> 8,
		  0,  0, 0, 0, 0, 0, TEXT_SIZE },
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autofree struct test_elf *elf = g_malloc(sizeof(*elf) + size);
	struct dso *dso = dso_new(DSO_UNKNOWN, "fuzz");
	struct inline_frame frame;

	*elf = template;
	elf->sections[4].sh_size = size;
	elf->sections[5].sh_size = size;
	memcpy(elf + 1, bytes, size);
	g_assert_true(image_set_file(dso_get_image(dso),
				     elf_file_open_memory("fuzz", elf, sizeof(*elf) + size)));
	for (uint64_t address = TEXT_ADDRESS; address < TEXT_ADDRESS + TEXT_SIZE; address++) {
		dso_get_inline_frames(dso, address, &frame, 1);
		g_assert_true(!frame.file || (*frame.file && frame.line));
	}
	dso_free(dso);
	return 0;
}
