/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The x86 decoder. @insn comes with its address set and its other members zero. */
#ifndef PMUSKID_BINARY_INSN_X86_H
#define PMUSKID_BINARY_INSN_X86_H

#include "insn_info.h"

/* What all instructions share that are equal up to their displacement and immediate */
struct x86_encoding {
	uint8_t prefix_length; /* the bytes before those fields; 0 if it cannot be cached */
	/*
	 * The target or reference is the signed field after the prefix plus the instruction's end. A
	 * mask is -1 if its term applies, and otherwise 0.
	 */
	uint8_t field_shift; /* 32 less the field's width in bits */
	int8_t field_mask;
	int8_t end_mask;
	uint8_t length;
	uint8_t flow;
	uint16_t traits;
};

/* @encoding is optional, and must be NULL unless @is_64_bit. */
bool x86_decode(bool is_64_bit, const uint8_t *code, size_t size, struct insn *insn,
		struct x86_encoding *encoding);

/* NULL if there is no instruction. */
char *x86_format(bool is_64_bit, const uint8_t *code, size_t size, uint64_t address);

#endif
