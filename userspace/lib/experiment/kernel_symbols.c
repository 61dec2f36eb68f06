// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/utsname.h>

#include "binary/dso.h"
#include "binary/running.h"
#include "kernel_symbols.h"

struct kernel_symbols {
	struct utsname names;
	struct kernel_image image;
	struct dso *dso;
};

static struct kernel_symbols *kernel_symbols_new(void)
{
	struct kernel_symbols *kernel = g_new0(struct kernel_symbols, 1);

	uname(&kernel->names);
	kernel->image.release = kernel->names.release;
	kernel->image.anchor_address = kernel_find_running_symbol("_text");
	kernel->image.anchor = kernel->image.anchor_address ? "_text" : NULL;
	kernel->dso = dso_new(DSO_KERNEL, "[kernel.kallsyms]");
	kernel->dso->kernel = &kernel->image;
	return kernel;
}

char *format_kernel_address(struct kernel_symbols **symbols, uint64_t address)
{
	struct dso_span span = { .end = UINT64_MAX };
	struct symbol *symbol;

	if (!*symbols)
		*symbols = kernel_symbols_new();
	dso_translate((*symbols)->dso, 0, 0, address, &span);
	address += span.bias;
	symbol = dso_find_symbol((*symbols)->dso, address);
	if (!symbol || !symbol_get_name(symbol))
		return g_strdup("[kernel]");
	return g_strdup_printf("%s+0x%" PRIx64, symbol_get_name(symbol), address - symbol->start);
}

void kernel_symbols_free(struct kernel_symbols *kernel)
{
	if (!kernel)
		return;
	dso_free(kernel->dso);
	g_free(kernel->image.kallsyms);
	g_free(kernel);
}
