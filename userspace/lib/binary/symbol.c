// SPDX-License-Identifier: LGPL-2.1-or-later
#include <libiberty/demangle.h>

#include "symbol.h"

/* libiberty's own limit is 1,024 characters. It uses about 100 bytes of stack for each one. */
#define MAX_MANGLED_LENGTH 16384

char *demangle_name(const char *raw_name, bool has_parameters)
{
	int options = has_parameters ? DMGL_PARAMS | DMGL_ANSI : 0;
	/* What follows an @ is a symbol version, or marks a PLT entry, except in JIT code. */
	const char *suffix = strchrnul(raw_name, strpbrk(raw_name, " /:") ? '\0' : '@');
	g_autofree char *mangled = g_strndup(raw_name, suffix - raw_name);
	g_autofree char *demangled = NULL;

	/* The option also lifts the limit of the Rust demangler, where names can be cyclic. */
	if (g_str_has_prefix(mangled, "_Z") && suffix - raw_name <= MAX_MANGLED_LENGTH)
		options |= DMGL_NO_RECURSE_LIMIT;
	demangled = cplus_demangle(mangled, DMGL_AUTO | options);
	return g_strconcat(demangled ?: mangled, strcmp(suffix, "@plt") ? "" : suffix, NULL);
}

const char *symbol_get_name(struct symbol *symbol)
{
	if (symbol->raw_name && !symbol->name)
		symbol->name = demangle_name(symbol->raw_name, false);
	return symbol->name;
}

char *symbol_format_signature(const struct symbol *symbol)
{
	return symbol->raw_name ? demangle_name(symbol->raw_name, true) : NULL;
}
