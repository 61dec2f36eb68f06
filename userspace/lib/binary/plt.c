// SPDX-License-Identifier: LGPL-2.1-or-later
#include "plt.h"

#define ENTRY_SIZE 16
#define JUMP_SIZE 6 /* jmp *offset(%rip) */

/* An IRELATIVE relocation has no symbol, only the address of the ifunc's resolver. */
static void index_ifuncs(Elf_Data *symbols, GHashTable *index_by_resolver)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC &&
		    !g_hash_table_contains(index_by_resolver, GSIZE_TO_POINTER(symbol.st_value)))
			g_hash_table_insert(index_by_resolver, GSIZE_TO_POINTER(symbol.st_value),
					    GINT_TO_POINTER(i));
	}
}

/* From the address of each slot of the global offset table to the name that it is bound to. */
static void read_got_slots(Elf *elf, GHashTable *slots)
{
	g_autoptr(GHashTable) ifuncs = g_hash_table_new(NULL, NULL);
	GElf_Shdr header, table_header;
	Elf_Scn *section = elf_find_section(elf, ".rela.plt", &header);
	Elf_Scn *table = section ? elf_getscn(elf, header.sh_link) : NULL;
	Elf_Data *relocations, *symbols;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!table || !gelf_getshdr(table, &table_header))
		return;
	relocations = elf_getdata(section, NULL);
	symbols = elf_getdata(table, NULL);
	index_ifuncs(symbols, ifuncs);
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		int index = (int)GELF_R_SYM(relocation.r_info);

		if (GELF_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE)
			index = GPOINTER_TO_INT(
				g_hash_table_lookup(ifuncs, GSIZE_TO_POINTER(relocation.r_addend)));
		if (gelf_getsym(symbols, index, &symbol))
			g_hash_table_insert(slots, GSIZE_TO_POINTER(relocation.r_offset),
					    elf_strptr(elf, table_header.sh_link, symbol.st_name));
	}
}

static void collect_section_stubs(const struct dso_image *image, const char *name,
				  GHashTable *slots, GArray *candidates)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_find_section_data(image->file->elf, name, &header);

	for (size_t entry_offset = 0; data && entry_offset + ENTRY_SIZE <= data->d_size;
	     entry_offset += ENTRY_SIZE) {
		const uint8_t *entry = (const uint8_t *)data->d_buf + entry_offset;
		/* ENDBR64 and a BND prefix may come first. */
		const uint8_t *jump = memmem(entry, ENTRY_SIZE - 4, "\xff\x25", 2);
		struct symbol stub = { header.sh_addr + entry_offset,
				       header.sh_addr + entry_offset + ENTRY_SIZE,
				       .rank = RANK_NAMELESS };
		g_autofree char *label = NULL;
		const char *target;
		int32_t offset;

		if (!jump)
			continue;
		memcpy(&offset, jump + 2, sizeof(offset));
		target = g_hash_table_lookup(
			slots, GSIZE_TO_POINTER(stub.start + (jump - entry) + JUMP_SIZE + offset));
		if (target && *target) {
			label = g_strconcat(target, "@plt", NULL);
			stub.raw_name = g_string_chunk_insert(image->strings, label);
			stub.rank = RANK_LOCAL;
		}
		g_array_append_val(candidates, stub);
	}
}

void collect_plt(const struct dso_image *image, GArray *candidates)
{
	g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);

	if (image->machine != EM_X86_64)
		return;
	read_got_slots(image->file->elf, slots);
	collect_section_stubs(image, ".plt", slots, candidates);
	collect_section_stubs(image, ".plt.sec", slots, candidates);
}
