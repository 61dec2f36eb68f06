/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The functions of a DSO, merged from its symbol table and all other sources. */
#ifndef PMUSKID_BINARY_SYMBOLS_H
#define PMUSKID_BINARY_SYMBOLS_H

#include "dso_info.h"
#include "symbol.h"

/* The function that contains @address, or NULL. */
struct symbol *dso_find_symbol(struct dso *dso, uint64_t address);

/* All functions, in ascending order of address. They do not overlap. */
struct symbol *dso_get_symbols(struct dso *dso, size_t *count);

/* The functions that any symbol table entry or alias calls @raw_name. To g_ptr_array_unref(). */
GPtrArray *dso_find_symbols(struct dso *dso, const char *raw_name);

#endif
