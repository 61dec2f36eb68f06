// SPDX-License-Identifier: LGPL-2.1-or-later
/* dwarf_getscopes() walks the unit for every address, which is too slow for a whole profile. */
#include <dwarf.h>

#include "scope_table.h"
#include "search.h"
#include "symbol.h"

#define MAX_DIE_DEPTH 512

/* A function, or one inlined call of it */
struct scope {
	Dwarf_Die die;
	struct scope *caller; /* NULL unless it is inlined */
	bool is_resolved;
	struct inline_frame call; /* the name of this function, and the position of the call */
};

struct scope_range {
	uint64_t start;
	uint64_t end;
	struct scope *scope;
	const struct scope_range *enclosing; /* the innermost earlier range that contains @start */
};

struct scope_table {
	GPtrArray *scopes;
	GArray *ranges;
	struct line_table *lines;
	GStringChunk *strings;
	bool has_code_in_types;
};

/* Returns NULL if @die has no code, or the linker discarded it. */
static struct scope *add_scope(struct scope_table *table, Dwarf_Die *die, struct scope *caller)
{
	struct scope_range range = {};
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	while ((next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0) {
		if (!range.start || range.start >= range.end)
			continue;
		if (!range.scope) {
			range.scope = g_new(struct scope, 1);
			*range.scope = (struct scope){ .die = *die, .caller = caller };
			g_ptr_array_add(table->scopes, range.scope);
		}
		g_array_append_val(table->ranges, range);
	}
	return range.scope;
}

static void add_child_scopes(struct scope_table *table, Dwarf_Die *parent, struct scope *caller,
			     bool is_in_function, unsigned int depth)
{
	Dwarf_Die die;

	if (depth == MAX_DIE_DEPTH || dwarf_child(parent, &die))
		return;
	do {
		struct scope *scope;

		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			add_child_scopes(table, &die, add_scope(table, &die, NULL), true,
					 depth + 1);
			break;
		case DW_TAG_inlined_subroutine:
			scope = caller ? add_scope(table, &die, caller) : NULL;
			if (scope)
				add_child_scopes(table, &die, scope, true, depth + 1);
			break;
		case DW_TAG_class_type:
		case DW_TAG_enumeration_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
			/* Types are most of a C++ unit. Only local ones, such as lambdas, have code. */
			if (!is_in_function && !table->has_code_in_types)
				break;
			[[fallthrough]];
		case DW_TAG_catch_block:
		case DW_TAG_lexical_block:
		case DW_TAG_module:
		case DW_TAG_namespace:
		case DW_TAG_try_block:
			add_child_scopes(table, &die, caller, is_in_function, depth + 1);
			break;
		default:
			break;
		}
	} while (!dwarf_siblingof(&die, &die));
}

static const struct scope_range *find_open_range(const struct scope_range *range, uint64_t address)
{
	while (range && address >= range->end)
		range = range->enclosing;
	return range;
}

struct scope_table *scope_table_read(Dwarf_Die *unit, struct line_table *lines,
				     GStringChunk *strings)
{
	struct scope_table *table = g_new(struct scope_table, 1);
	struct scope_range *ranges;
	Dwarf_Die split_unit = {};
	uint8_t unit_type = 0;

	dwarf_cu_info(unit->cu, NULL, &unit_type, NULL, &split_unit, NULL, NULL, NULL);
	if (unit_type == DW_UT_skeleton && split_unit.cu)
		unit = &split_unit;
	table->scopes = g_ptr_array_new_with_free_func(g_free);
	table->ranges = g_array_new(FALSE, FALSE, sizeof(*ranges));
	table->lines = lines;
	table->strings = strings;
	table->has_code_in_types = dwarf_srclang(unit) == DW_LANG_Rust;
	add_child_scopes(table, unit, NULL, false, 0);
	/* The sort is stable, so a caller stays before a call that is inlined at its first byte. */
	g_array_sort(table->ranges, compare_keys);
	ranges = (void *)table->ranges->data;
	for (size_t i = 1; i < table->ranges->len; i++)
		ranges[i].enclosing = find_open_range(&ranges[i - 1], ranges[i].start);
	return table;
}

void scope_table_free(struct scope_table *table)
{
	g_ptr_array_unref(table->scopes);
	g_array_unref(table->ranges);
	g_free(table);
}

static void resolve_scope(struct scope_table *table, struct scope *scope)
{
	Dwarf_Attribute attribute;
	const char *linkage_name = dwarf_formstring(
		dwarf_attr_integrate(&scope->die, DW_AT_linkage_name, &attribute) ?:
			dwarf_attr_integrate(&scope->die, DW_AT_MIPS_linkage_name, &attribute));
	g_autofree char *name = linkage_name ? demangle_name(linkage_name, false) : NULL;
	Dwarf_Word value;

	scope->call.function = name ? g_string_chunk_insert_const(table->strings, name) :
				      dwarf_diename(&scope->die);
	dwarf_decl_line(&scope->die, &scope->call.decl_line);
	if (!dwarf_formudata(dwarf_attr(&scope->die, DW_AT_call_file, &attribute), &value))
		scope->call.file = line_table_get_path(table->lines, value);
	if (!dwarf_formudata(dwarf_attr(&scope->die, DW_AT_call_line, &attribute), &value))
		scope->call.line = (int)value;
	scope->is_resolved = true;
}

size_t scope_table_get_frames(struct scope_table *table, uint64_t address,
			      struct inline_frame *frames, size_t max_count)
{
	const struct scope_range *ranges = (const void *)table->ranges->data;
	size_t range_count = count_keys_up_to(ranges, table->ranges->len, sizeof(*ranges), address);
	const struct scope_range *range =
		range_count ? find_open_range(&ranges[range_count - 1], address) : NULL;
	size_t index = 0;

	for (struct scope *scope = range ? range->scope : NULL; scope; scope = scope->caller) {
		if (!scope->is_resolved)
			resolve_scope(table, scope);
		frames[index].function = scope->call.function;
		frames[index].decl_line = scope->call.decl_line;
		if (!scope->caller)
			break;
		index = MIN(index + 1, max_count - 1);
		frames[index] = scope->call;
	}
	return index + 1;
}
