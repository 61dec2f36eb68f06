/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The kernel and its modules. A vmlinux or .ko file gives code, symbols and lines. Without one,
 * symbols come from kallsyms, and code from kcore if it is of the recorded boot.
 */
#ifndef PMUSKID_BINARY_KERNEL_H
#define PMUSKID_BINARY_KERNEL_H

#include "image.h"

void kernel_open(struct dso *dso);

/* As dso_get_bytes(), for an image whose kcore is open. */
const uint8_t *kcore_get_bytes(struct dso *dso, uint64_t address, size_t *size);

void collect_kallsyms(struct dso *dso, GArray *candidates);

#endif
