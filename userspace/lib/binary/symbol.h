/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A function of a DSO, and its C++ or Rust name. */
#ifndef PMUSKID_BINARY_SYMBOL_H
#define PMUSKID_BINARY_SYMBOL_H

#include "base/common.h"

/* Of several symbols at one address, the one with the lowest rank names the function. */
enum rank : uint8_t {
	RANK_GLOBAL,
	RANK_LOCAL,
	RANK_WEAK,
	RANK_LABEL,
	RANK_NAMELESS
};

/* Each collect_*() function appends these to its @candidates, with @end = @start for an unknown size. */
struct symbol {
	uint64_t start;
	uint64_t end;
	const char *raw_name; /* NULL for a function known from .eh_frame alone */
	enum rank rank;
	bool is_ifunc;	      /* STT_GNU_IFUNC: the code is a resolver that returns the function */
	uint32_t function_id; /* for the control-flow graph; 0 until it has this function */
	char *name;	      /* private: use symbol_get_name() */
};

/* Demangled, without parameters, and not safe to print as it is. NULL if it has no name. */
const char *symbol_get_name(struct symbol *symbol);

/* As symbol_get_name(), with the parameter types that distinguish overloads. To g_free(). */
char *symbol_format_signature(const struct symbol *symbol);

/* A name that is not mangled is returned without its symbol version. To g_free(). */
char *demangle_name(const char *raw_name, bool has_parameters);

#endif
