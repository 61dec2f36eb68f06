// SPDX-License-Identifier: LGPL-2.1-or-later
/* Units are found by their own ranges, because Clang writes no .debug_aranges. */
#include <dwarf.h>

#include "debug_info.h"
#include "image.h"
#include "line_index.h"
#include "loader.h"
#include "search.h"
#include "symbols.h"

struct unit_range {
	uint64_t start;
	uint64_t end;
	Dwarf_Die unit;
};

struct debug_info {
	struct elf_file *file; /* or NULL */
	struct elf_file *dwz_file;
	uint64_t bias;		  /* from a DSO address to a DWARF address */
	GArray *sequences;	  /* struct line_sequence */
	GArray *ranges;		  /* NULL until the units are read */
	GHashTable *line_tables;  /* by program offset */
	GHashTable *scope_tables; /* by Dwarf_CU */
	GStringChunk *strings;
};

static struct debug_info *get_debug_info(struct dso *dso)
{
	struct debug_info *info = dso_get_image(dso)->debug_info;
	struct elf_file *file;

	if (info)
		return info;
	file = image_find_file_with_section(dso, ".debug_info") ?:
		       image_find_file_with_section(dso, ".zdebug_info");
	info = dso->image->debug_info = g_new0(struct debug_info, 1);
	info->file = file;
	info->bias = file ? file->dwarf_bias : 0;
	info->sequences = index_line_sequences(file);
	info->line_tables =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)line_table_free);
	info->scope_tables =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)scope_table_free);
	info->strings = g_string_chunk_new(4096);
	return info;
}

static void read_units(struct debug_info *info)
{
	Dwarf *dwarf = info->file ? elf_file_get_dwarf(info->file) : NULL;
	Dwarf_CU *handle = NULL;
	Dwarf_Die die;

	info->dwz_file = dwarf ? find_dwz_file(info->file, dwarf) : NULL;
	if (info->dwz_file)
		dwarf_setalt(dwarf, elf_file_get_dwarf(info->dwz_file));
	info->ranges = g_array_new(FALSE, FALSE, sizeof(struct unit_range));
	while (dwarf && !dwarf_get_units(dwarf, handle, &handle, NULL, NULL, &die, NULL)) {
		struct unit_range range = { .unit = die };
		ptrdiff_t next = 0;
		Dwarf_Addr base;

		while ((next = dwarf_ranges(&die, next, &base, &range.start, &range.end)) > 0) {
			/* The linker leaves the ranges of discarded functions at 0. */
			if (range.start && range.start < range.end)
				g_array_append_val(info->ranges, range);
		}
	}
	g_array_sort(info->ranges, compare_keys);
}

void debug_info_free(struct debug_info *info)
{
	g_array_unref(info->sequences);
	g_clear_pointer(&info->ranges, g_array_unref);
	g_hash_table_unref(info->line_tables);
	g_hash_table_unref(info->scope_tables);
	elf_file_free(info->dwz_file);
	g_string_chunk_free(info->strings);
	g_free(info);
}

static struct line_table *get_line_table(struct debug_info *info, uint64_t offset,
					 const char *compilation_directory)
{
	struct line_table *table = g_hash_table_lookup(info->line_tables, GSIZE_TO_POINTER(offset));

	if (!table) {
		table = line_table_read(info->file, offset, compilation_directory, info->strings);
		g_hash_table_insert(info->line_tables, GSIZE_TO_POINTER(offset), table);
	}
	return table;
}

/* The line table of the unit that contains @address, and that @unit; or NULL. */
static struct line_table *find_unit(struct debug_info *info, uint64_t address, Dwarf_Die *unit)
{
	const struct unit_range *ranges;
	Dwarf_Word offset = UINT64_MAX;
	Dwarf_Attribute attribute;
	size_t count;

	if (!info->ranges)
		read_units(info);
	ranges = (const void *)info->ranges->data;
	count = count_keys_up_to(ranges, info->ranges->len, sizeof(*ranges), address + info->bias);
	if (!count || address + info->bias >= ranges[count - 1].end)
		return NULL;
	*unit = ranges[count - 1].unit;
	dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset);
	return get_line_table(info, offset,
			      dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute)));
}

bool dso_find_line(struct dso *dso, uint64_t address, const char **file, int *line)
{
	struct debug_info *info = get_debug_info(dso);
	const struct line_sequence *sequences = (const void *)info->sequences->data;
	size_t count =
		count_keys_up_to(sequences, info->sequences->len, sizeof(*sequences), address);
	/* An address before the first sequence, as in the PLT, has no line in any table. */
	size_t index = count ? count - 1 : 0;
	struct line_table *lines;
	Dwarf_Die unit;

	*file = NULL;
	/* Before DWARF 5, only .debug_info has the compilation directory. */
	if (info->sequences->len && sequences[index].version >= 5)
		lines = get_line_table(info, sequences[index].program_offset, NULL);
	else
		lines = find_unit(info, address, &unit);
	return lines && line_table_find_line(lines, address + info->bias, file, line);
}

size_t dso_get_inline_frames(struct dso *dso, uint64_t address, struct inline_frame *frames,
			     size_t max_count)
{
	struct debug_info *info = get_debug_info(dso);
	struct symbol *symbol = dso_find_symbol(dso, address);
	Dwarf_Die unit;
	struct line_table *lines = find_unit(info, address, &unit);
	size_t count = 1;

	*frames = (struct inline_frame){};
	if (lines) {
		if (!g_hash_table_contains(info->scope_tables, unit.cu))
			g_hash_table_insert(info->scope_tables, unit.cu,
					    scope_table_read(&unit, lines, info->strings));
		line_table_find_line(lines, address + info->bias, &frames->file, &frames->line);
		count = scope_table_get_frames(g_hash_table_lookup(info->scope_tables, unit.cu),
					       address + info->bias, frames, max_count);
	}
	if (symbol && symbol->raw_name)
		frames[count - 1].function = symbol_get_name(symbol);
	return count;
}
