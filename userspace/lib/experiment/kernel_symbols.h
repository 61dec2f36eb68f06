/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Symbols for landings in the running kernel. */
#ifndef PMUSKID_EXPERIMENT_KERNEL_SYMBOLS_H
#define PMUSKID_EXPERIMENT_KERNEL_SYMBOLS_H

#include "base/common.h"

struct kernel_symbols;

/* "name+0x1f" to g_free(), or "[kernel]" if it is unknown. Loads *@symbols if that is NULL. */
char *format_kernel_address(struct kernel_symbols **symbols, uint64_t address);
void kernel_symbols_free(struct kernel_symbols *symbols);

#endif
