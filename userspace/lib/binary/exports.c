// SPDX-License-Identifier: LGPL-2.1-or-later
#include "exports.h"
#include "image.h"
#include "loader.h"

/* .gnu.hash is these 32-bit words, a Bloom filter, the buckets, and a word for each symbol. */
enum {
	BUCKET_COUNT,
	FIRST_SYMBOL,
	BLOOM_SIZE,
	BLOOM_SHIFT,
	HEADER_SIZE
};

struct export_table dso_get_exports(struct dso *dso)
{
	const struct elf_file *file = dso_get_image(dso)->file;
	GElf_Shdr header;
	const Elf_Data *hash = file ? elf_find_section_data(file->elf, ".gnu.hash", &header) : NULL;

	if (!hash || hash->d_type != ELF_T_GNUHASH || hash->d_size < HEADER_SIZE * sizeof(uint32_t))
		return (struct export_table){ .dso = dso };
	return (struct export_table){ dso, hash, elf_getscn(file->elf, header.sh_link) };
}

static void add_if_named(const struct export_table *table, size_t index, const char *raw_name,
			 GPtrArray *symbols)
{
	struct dso *dso = table->dso;
	struct symbol *symbol;
	GElf_Shdr header;
	GElf_Sym entry;

	if (!gelf_getshdr(table->symbols, &header) ||
	    !gelf_getsym(elf_getdata(table->symbols, NULL), (int)index, &entry) ||
	    entry.st_shndx == SHN_UNDEF ||
	    g_strcmp0(elf_strptr(dso->image->file->elf, header.sh_link, entry.st_name), raw_name))
		return;
	symbol = dso_find_symbol(dso, entry.st_value);
	if (symbol && symbol->start == entry.st_value && !g_ptr_array_find(symbols, symbol, NULL))
		g_ptr_array_add(symbols, symbol);
}

GPtrArray *export_table_find(const struct export_table *table, const char *raw_name)
{
	const uint32_t hash = elf_gnu_hash(raw_name);
	GPtrArray *symbols = g_ptr_array_new();
	size_t word_count, buckets, chains;
	const uint32_t *words;

	if (!table->hash)
		return symbols;
	words = table->hash->d_buf;
	word_count = table->hash->d_size / sizeof(*words);
	buckets = HEADER_SIZE + gelf_fsize(table->dso->image->file->elf, ELF_T_ADDR,
					   words[BLOOM_SIZE], EV_CURRENT) /
					sizeof(*words);
	chains = buckets + words[BUCKET_COUNT];
	if (!words[BUCKET_COUNT] || chains > word_count)
		return symbols;
	for (size_t index = words[buckets + hash % words[BUCKET_COUNT]];
	     index && index >= words[FIRST_SYMBOL] &&
	     chains + index - words[FIRST_SYMBOL] < word_count;
	     index++) {
		/* The lowest bit of a symbol's hash is replaced by a mark that ends the chain. */
		uint32_t word = words[chains + index - words[FIRST_SYMBOL]];

		if ((word | 1) == (hash | 1))
			add_if_named(table, index, raw_name, symbols);
		if (word & 1)
			break;
	}
	return symbols;
}
