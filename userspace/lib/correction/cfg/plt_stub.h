/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The functions to which PLT stubs lead. */
#ifndef PMUSKID_CORRECTION_CFG_PLT_STUB_H
#define PMUSKID_CORRECTION_CFG_PLT_STUB_H

#include "graph.h"

/*
 * Only the first block of a stub is linked. The rest binds it lazily and runs at most once, so
 * treating it as a path would only lead every call to the dynamic linker.
 */
static inline bool function_is_plt_stub(const struct function *function)
{
	return function->size <= 16 && function->symbol->raw_name &&
	       g_str_has_suffix(function->symbol->raw_name, "@plt");
}

/* A struct export_table for each file that has a decoded function. To g_array_unref(). */
GArray *collect_export_tables(const struct graph *graph);

/*
 * The functions that @stub may lead to, as struct location: the sampled definitions of its name in
 * @tables, or if there is none, the only definition. To g_array_unref().
 */
GArray *find_stub_targets(struct graph *graph, const GArray *tables, const struct function *stub);

#endif
