/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Looks up the functions of a DSO by name, as the dynamic linker does. */
#ifndef PMUSKID_BINARY_EXPORTS_H
#define PMUSKID_BINARY_EXPORTS_H

#include <gelf.h>

#include "symbols.h"

/* Valid as long as @dso is. */
struct export_table {
	struct dso *dso;
	const Elf_Data *hash; /* .gnu.hash; NULL if there is none, as in a static program */
	Elf_Scn *symbols;
};

struct export_table dso_get_exports(struct dso *dso);

/* The functions that are exported as @raw_name, one for each version. To g_ptr_array_unref(). */
GPtrArray *export_table_find(const struct export_table *table, const char *raw_name);

#endif
