/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One machine instruction, as far as counting and control flow are concerned. */
#ifndef PMUSKID_BINARY_INSN_INFO_H
#define PMUSKID_BINARY_INSN_INFO_H

#include "base/common.h"

enum insn_flow : uint8_t {
	FLOW_NEXT,
	FLOW_SYSCALL, /* enters the kernel, and comes back to the next instruction */
	FLOW_JUMP,
	FLOW_COND,
	FLOW_CALL,
	FLOW_INDIRECT_JUMP,
	FLOW_INDIRECT_CALL,
	FLOW_RETURN,
	FLOW_STOP, /* UD2, HLT, INT3 and the like */
};

#define INSN_LOAD (1U << 0)
#define INSN_STORE (1U << 1)
#define INSN_DIVIDE (1U << 2) /* square roots too: they share the divider */
#define INSN_REP (1U << 3)    /* a repeated string instruction */
#define INSN_NOP (1U << 4)
#define INSN_LOCKED (1U << 5)
#define INSN_FAR (1U << 6)    /* a branch to another segment or privilege level, such as IRET */
#define INSN_SIMPLE (1U << 7) /* one cycle of latency, apart from any memory operand */
#define INSN_STACK (1U << 8)  /* accesses memory, and only through the stack pointer */
#define INSN_FRAME (1U << 9)  /* the same for the frame pointer, without an index */
#define INSN_SETS_FRAME (1U << 10) /* copies the stack pointer to the frame pointer */
/* Newer than the decoder: the length and flow are exact, and the other traits are incomplete. */
#define INSN_OPAQUE (1U << 11)

/* Packed, because a control-flow graph holds millions. */
struct __attribute__((packed, aligned(4))) insn {
	uint64_t address;
	uint64_t target; /* if insn_has_target(); else see insn_get_reference() */
	uint8_t length;
	enum insn_flow flow;
	uint16_t traits; /* INSN_* */
};

static inline bool insn_has_target(const struct insn *insn)
{
	return insn->flow == FLOW_JUMP || insn->flow == FLOW_COND || insn->flow == FLOW_CALL;
}

/* The address in a PC-relative or absolute memory operand of @insn, or 0. */
static inline uint64_t insn_get_reference(const struct insn *insn)
{
	return insn_has_target(insn) ? 0 : insn->target;
}

#endif
