/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The length of VEX and EVEX instructions that are newer than the decoder. */
#ifndef PMUSKID_BINARY_INSN_X86_OPAQUE_H
#define PMUSKID_BINARY_INSN_X86_OPAQUE_H

#include "base/common.h"

#define X86_MAX_LENGTH 15

/* Returns 0 if @code does not begin with a complete instruction in either encoding. */
size_t x86_get_vex_length(bool is_64_bit, const uint8_t *code, size_t size,
			  bool *has_memory_operand);

#endif
