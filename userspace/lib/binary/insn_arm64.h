/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The arm64 decoder, with the same conventions as insn_x86.h. */
#ifndef PMUSKID_BINARY_INSN_ARM64_H
#define PMUSKID_BINARY_INSN_ARM64_H

#include "insn_info.h"

bool arm64_decode(const uint8_t *code, size_t size, struct insn *insn);
char *arm64_format(const uint8_t *code, size_t size, uint64_t address);

#endif
