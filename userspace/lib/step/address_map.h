/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Translation between the run-time addresses of a live process and addresses in its files. */
#ifndef PMUSKID_STEP_ADDRESS_MAP_H
#define PMUSKID_STEP_ADDRESS_MAP_H

#include "binary/dso.h"

struct code_location {
	struct dso *dso;  /* owned by the table from dso_table_new() */
	uint64_t address; /* as objdump shows it */
};

struct code_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct dso *dso;
	bool is_mutable; /* its code can change without a system call */
};

struct address_map {
	pid_t tid;	     /* any thread of the process that has not exited */
	bool may_be_patched; /* the code in memory may differ from the files */
	/* Changes whenever an address may mean other code. No two maps ever have the same value. */
	uint64_t generation;
	bool is_stale;
	GArray *mappings;
	GHashTable *dsos;
};

/* The DSOs that any number of address maps share. To g_hash_table_unref(), after those. */
GHashTable *dso_table_new(void);

struct address_map *address_map_new(pid_t tid, GHashTable *dsos);
void address_map_free(struct address_map *map);

/* Call this when the process may have changed its executable mappings. */
void address_map_invalidate(struct address_map *map);

/* An array of struct code_mapping. It is the last one that was read if the process has exited. */
const GArray *address_map_get_mappings(struct address_map *map);

/* The mapping that contains @address, or NULL. Valid until the next call on @map. */
const struct code_mapping *address_map_find_mapping(struct address_map *map, uint64_t address);

struct code_location address_map_resolve(struct address_map *map, uint64_t address);

/* The run-time address of @location in @mapping, or 0 if @mapping does not contain it. */
uint64_t get_runtime_address(const struct code_mapping *mapping, struct code_location location);

/* "main+0x1c", or "0x401136" without a symbol; to g_free(). @function_name may be NULL. */
char *format_location(const struct code_location *location, const char *function_name);

typedef struct address_map address_map;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(address_map, address_map_free)

#endif
