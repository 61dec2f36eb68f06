// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dlfcn.h>

#include "lazy_library.h"

void *load_library_symbol(const char *soname, const char *symbol, void **cache)
{
	void *address = g_atomic_pointer_get(cache), *library;

	if (address)
		return address;
	library = dlopen(soname, RTLD_LAZY);
	address = library ? dlsym(library, symbol) : NULL;
	if (!address)
		pmuskid_set_error("cannot load %s: %s", soname, dlerror());
	g_atomic_pointer_set(cache, address);
	return address;
}
