/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The latency class and the register dependences of an instruction. */
#ifndef PMUSKID_CORRECTION_TIME_TIMING_H
#define PMUSKID_CORRECTION_TIME_TIMING_H

#include "correction/cfg/function.h"

/* Without the time of a memory operand. The classes before LATENCY_DIVIDE have a fixed latency. */
enum latency_class : uint8_t {
	LATENCY_SIMPLE,
	LATENCY_SHORT, /* bit counting, shuffles and integer vector arithmetic */
	LATENCY_MULTIPLY,
	LATENCY_FLOAT, /* and vector multiplies */
	LATENCY_DIVIDE,
	LATENCY_OTHER, /* microcoded, serializing or unknown */
};

/* Register sets have a bit for each general register, each vector register and the flags. */
#define REGISTER_FLAGS (1ULL << 16)

struct insn_timing {
	uint64_t inputs;
	uint64_t outputs;
	uint64_t address_inputs;
	enum latency_class latency_class;
	bool has_registers;    /* the register sets are known, as they are only for x86 */
	bool is_register_move; /* which renaming eliminates */
	bool is_integer_divide;
	bool extends_dividend;	 /* CDQ, CQO or XOR EDX, EDX */
	bool is_fusible_compare; /* it may fuse with a conditional jump that follows */
};

/* The result is cached by encoding id, so it must not depend on a displacement or an immediate. */
struct insn_timing decode_timing(const struct node *node, const uint8_t *code);

static inline bool node_accesses_memory(const struct node *node)
{
	return node->insn.traits & (INSN_LOAD | INSN_STORE);
}

/* Whether it accesses memory other than the stack, which is assumed to stay in the cache. */
static inline bool node_may_miss(const struct node *node, const struct function *function)
{
	return node_accesses_memory(node) &&
	       !(node->insn.traits & (INSN_STACK | (function->has_frame ? INSN_FRAME : 0)));
}

#endif
