// SPDX-License-Identifier: LGPL-2.1-or-later
#include <stdatomic.h>

#include "address_map.h"
#include "binary/dso.h"
#include "binary/running.h"
#include "process/maps.h"

/* How far into a mapping get_code_bias() looks for the executable segment, and in what increments */
constexpr uint64_t MAX_SEGMENT_OFFSET = 0x10000;
constexpr uint64_t SEGMENT_SEARCH_STRIDE = 16;

GHashTable *dso_table_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)dso_free);
}

struct address_map *address_map_new(pid_t tid, GHashTable *dsos)
{
	struct address_map *map = g_new0(struct address_map, 1);

	map->tid = tid;
	map->dsos = dsos;
	map->mappings = g_array_new(false, false, sizeof(struct code_mapping));
	address_map_invalidate(map);
	return map;
}

void address_map_free(struct address_map *map)
{
	if (map)
		g_array_unref(map->mappings);
	g_free(map);
}

void address_map_invalidate(struct address_map *map)
{
	static _Atomic uint64_t last_generation;

	map->is_stale = true;
	map->generation = ++last_generation;
}

/* @inode separates the files that have had one path during a trace. */
static struct dso *get_dso(struct address_map *map, enum dso_kind kind, const char *path,
			   uint64_t inode)
{
	g_autofree char *key = g_strdup_printf("%" PRIu64 " %s", inode, path);
	struct dso *dso = g_hash_table_lookup(map->dsos, key);
	size_t size;

	if (!dso) {
		dso = dso_new(kind, path);
		if (kind == DSO_VDSO)
			kernel_get_running_vdso(&size, &dso->build_id);
		dso->index = g_hash_table_size(map->dsos);
		g_hash_table_insert(map->dsos, g_steal_pointer(&key), dso);
	}
	return dso;
}

const GArray *address_map_get_mappings(struct address_map *map)
{
	g_autoptr(GArray) entries = map->is_stale ? process_read_code_mappings(map->tid) : NULL;

	if (!entries || !entries->len)
		return map->mappings;
	map->is_stale = false;
	g_array_set_size(map->mappings, 0);
	for (unsigned int i = 0; i < entries->len; i++) {
		const struct process_mapping *entry =
			&g_array_index(entries, struct process_mapping, i);
		struct code_mapping mapping = { entry->start, entry->end, entry->offset, NULL,
						entry->is_mutable };

		if (*entry->path == '/')
			mapping.dso = get_dso(map, DSO_FILE, entry->path, entry->inode);
		else if (!strcmp(entry->path, "[vdso]"))
			mapping.dso = get_dso(map, DSO_VDSO, entry->path, 0);
		else
			mapping.dso = get_dso(map, DSO_ANONYMOUS, "[anonymous]", 0);
		g_array_append_val(map->mappings, mapping);
	}
	return map->mappings;
}

static const struct code_mapping *search_mappings(const GArray *mappings, uint64_t address)
{
	for (unsigned int i = 0; i < mappings->len; i++) {
		const struct code_mapping *mapping =
			&g_array_index(mappings, struct code_mapping, i);

		if (address >= mapping->start && address < mapping->end)
			return mapping;
	}
	return NULL;
}

const struct code_mapping *address_map_find_mapping(struct address_map *map, uint64_t address)
{
	const struct code_mapping *mapping =
		search_mappings(address_map_get_mappings(map), address);

	if (mapping)
		return mapping;
	/* A thread that is not traced may have mapped it. */
	map->is_stale = true;
	return search_mappings(address_map_get_mappings(map), address);
}

/* The value that turns the run-time @address into an address of the DSO when it is added. */
static uint64_t get_bias(const struct code_mapping *mapping, uint64_t address)
{
	struct dso_span span = { mapping->start, mapping->end, 0 };

	dso_translate(mapping->dso, mapping->start, mapping->offset, address, &span);
	return span.bias;
}

struct code_location address_map_resolve(struct address_map *map, uint64_t address)
{
	const struct code_mapping *mapping = address_map_find_mapping(map, address);

	if (!mapping)
		return (struct code_location){ get_dso(map, DSO_UNKNOWN, "[unknown]", 0), address };
	return (struct code_location){ mapping->dso, address + get_bias(mapping, address) };
}

/* A mapping is whole pages, so it may begin with the bytes of a segment that has another bias. */
static uint64_t get_code_bias(const struct code_mapping *mapping)
{
	uint64_t end = MIN(mapping->end, mapping->start + MAX_SEGMENT_OFFSET), bias = 0;
	size_t size;

	for (uint64_t address = mapping->start; address < end; address += SEGMENT_SEARCH_STRIDE) {
		bias = get_bias(mapping, address);
		if (dso_get_code(mapping->dso, address + bias, &size))
			break;
	}
	return bias;
}

uint64_t get_runtime_address(const struct code_mapping *mapping, struct code_location location)
{
	uint64_t address =
		mapping->dso == location.dso ? location.address - get_code_bias(mapping) : 0;

	return address >= mapping->start && address < mapping->end ? address : 0;
}

char *format_location(const struct code_location *location, const char *function_name)
{
	struct symbol *symbol = dso_find_symbol(location->dso, location->address);

	if (!symbol || !symbol_get_name(symbol))
		return g_strdup_printf("%#" PRIx64, location->address);
	function_name = function_name ?: symbol_get_name(symbol);
	if (location->address == symbol->start)
		return g_strdup(function_name);
	return g_strdup_printf("%s+%#" PRIx64, function_name, location->address - symbol->start);
}
