/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Shared libraries that are loaded at their first use. libpfm4 and Capstone have over 100,000
 * relocations between them, which would be most of the start-up time of every command. libdeflate
 * is seldom used.
 */
#ifndef PMUSKID_BASE_LAZY_LIBRARY_H
#define PMUSKID_BASE_LAZY_LIBRARY_H

#include "common.h"

/* Resolves @symbol unless *@cache has it. Returns NULL, with the error set, if it is missing. */
void *load_library_symbol(const char *soname, const char *symbol, void **cache);

/* The same for a function that the library's header declares. Each use resolves it once. */
#define LOAD_FUNCTION(soname, function)                                                     \
	({                                                                                  \
		static void *cached_address;                                                \
		(typeof(&function))load_library_symbol(soname, #function, &cached_address); \
	})

#endif
