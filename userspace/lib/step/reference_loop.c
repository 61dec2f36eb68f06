// SPDX-License-Identifier: LGPL-2.1-or-later
/* Each loop is a decrement, a body of instructions of one size, and a branch back. */
#include "reference_loop.h"

#define BODY_LENGTH 30
static_assert(BODY_LENGTH == LOOP_LENGTH - LOOP_TINY_LENGTH);

#ifdef __x86_64__
#define REG_COUNTER(registers) ((registers)->rax)
#define DECREMENT "dec %rax"
#define DECREMENT_SIZE 3
#define BODY_INSN_SIZE 2
#define NOP "xchg %ax, %ax"
#define UNTAKEN_BRANCH "js 1b"
#define BACKWARD_BRANCH "jnz 1b; ud2"
#else
#define REG_COUNTER(registers) ((registers)->regs[0])
#define DECREMENT "subs x0, x0, #1"
#define DECREMENT_SIZE 4
#define BODY_INSN_SIZE 4
#define NOP "nop"
#define UNTAKEN_BRANCH "b.mi 1b"
#define BACKWARD_BRANCH "b.ne 1b; udf #0"
#endif

#define DEFINE_LOOP(name, length, body)                                     \
	extern const char name[] __attribute__((__visibility__("hidden"))); \
	asm(".pushsection .text; .p2align 6\n" #name ": 1: " DECREMENT      \
	    "\n.rept " G_STRINGIFY(length) "\n" body "\n.endr\n" BACKWARD_BRANCH "\n.popsection")

DEFINE_LOOP(reference_loop_nops, BODY_LENGTH, NOP);
DEFINE_LOOP(reference_loop_branches, BODY_LENGTH, UNTAKEN_BRANCH);
DEFINE_LOOP(reference_loop_tiny, 0, NOP);

static const char *const loop_entries[] = { reference_loop_nops, reference_loop_branches,
					    reference_loop_tiny };

int start_reference_loop(pid_t pid, enum reference_loop loop, uint64_t iteration_count)
{
	struct user_regs_struct regs;
	int err = tracee_get_registers(pid, &regs);

	if (err)
		return err;
	REG_IP(&regs) = (uintptr_t)loop_entries[loop];
	REG_COUNTER(&regs) = iteration_count;
	return tracee_set_registers(pid, &regs);
}

uint64_t count_loop_events(enum reference_loop loop, uint64_t iteration_count,
			   const struct user_regs_struct *regs)
{
	uint64_t offset = REG_IP(regs) - (uintptr_t)loop_entries[loop],
		 started_count = iteration_count - REG_COUNTER(regs);
	uint64_t non_branch_count = loop != LOOP_BRANCHES,
		 events_per_iteration =
			 (loop == LOOP_TINY ? 1 : BODY_LENGTH + 1) + non_branch_count;

	if (!offset)
		return started_count * events_per_iteration;
	return (started_count - 1) * events_per_iteration + non_branch_count +
	       (offset - DECREMENT_SIZE) / BODY_INSN_SIZE;
}
