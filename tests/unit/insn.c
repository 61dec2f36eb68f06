// SPDX-License-Identifier: GPL-2.0-only
/* What the decoders make of known instructions, and of noise. */
#include "binary/insn.h"

#define AT 0x401000
#define SIMPLE_LOAD (INSN_SIMPLE | INSN_LOAD)
#define ATOMIC (INSN_LOAD | INSN_STORE | INSN_LOCKED)
#define X86(bytes, ...) { EM_X86_64, bytes, sizeof(bytes) - 1, __VA_ARGS__ }
#define I386(bytes, ...) { EM_386, bytes, sizeof(bytes) - 1, __VA_ARGS__ }
#define ARM(word, ...) { EM_AARCH64, &(const uint32_t){ word }, 4, __VA_ARGS__ }

/* clang-format off */
static const struct {
	int machine;
	const void *code;
	size_t length;
	const char *text; /* NULL where the disassembler's spelling does not matter */
	enum insn_flow flow;
	unsigned int traits;
	uint64_t address; /* the target, or the reference */
} cases[] = {
	X86("\x48\x01\xd8", "add %rbx, %rax", FLOW_NEXT, INSN_SIMPLE, 0),
	/* AVX-IFMA, AVX-VNNI-INT8, SM3 and USER_MSR, which Zydis 4.0 lacks */
	X86("\xc4\xe2\xf1\xb4\xc2", ".byte 0xc4,0xe2,0xf1,0xb4,0xc2", FLOW_NEXT, INSN_OPAQUE, 0),
	I386("\xc4\xe2\xf1\xb4\xc2", NULL, FLOW_NEXT, INSN_OPAQUE, 0),
	X86("\x64\xc4\xe2\x73\x50\x44\x24\x08", NULL, FLOW_NEXT, INSN_OPAQUE | INSN_LOAD, 0),
	X86("\xc4\xe3\x71\xde\x05\1\0\0\0\7", NULL, FLOW_NEXT, INSN_OPAQUE | INSN_LOAD, 0),
	X86("\xc4\xe7\x7b\xf8\xc0\1\0\0\0", NULL, FLOW_NEXT, INSN_OPAQUE, 0),
	/* APX: ADD with a new destination and an immediate, then MOV, IMUL, CALL and JMPABS */
	X86("\x62\xf4\xfc\x10\x81\xc0\1\2\3\4", NULL, FLOW_NEXT, INSN_OPAQUE, 0),
	X86("\x62\xf4\x7d\x10\x81\xc0\1\2", NULL, FLOW_NEXT, INSN_OPAQUE, 0),
	X86("\xd5\x18\xb8\1\2\3\4\5\6\7\7", NULL, FLOW_NEXT, INSN_OPAQUE | INSN_SIMPLE, 0),
	X86("\xd5\x98\xaf\x04\x24", NULL, FLOW_NEXT, INSN_OPAQUE | INSN_LOAD, 0),
	X86("\xd5\x10\xff\xd0", NULL, FLOW_INDIRECT_CALL, INSN_OPAQUE | INSN_STORE, 0),
	X86("\xd5\x00\xa1\1\2\3\4\5\6\7\7", NULL, FLOW_INDIRECT_JUMP, INSN_OPAQUE, 0),
	X86("\x48\x0f\xaf\xc3", NULL, FLOW_NEXT, 0, 0),
	X86("\x0f\xb6\x07", "movzbl (%rdi), %eax", FLOW_NEXT, SIMPLE_LOAD, 0),
	X86("\x48\x63\xc7", "movslq %edi, %rax", FLOW_NEXT, INSN_SIMPLE, 0),
	X86("\x48\xf7\xf1", "div %rcx", FLOW_NEXT, INSN_DIVIDE, 0),
	X86("\xf2\x0f\x5e\x07", "divsd (%rdi), %xmm0", FLOW_NEXT, INSN_DIVIDE | INSN_LOAD, 0),
	X86("\xf2\x0f\x58\xc1", NULL, FLOW_NEXT, 0, 0),
	X86("\x66\x0f\xef\xc0", NULL, FLOW_NEXT, INSN_SIMPLE, 0),
	X86("\x48\x89\xe5", NULL, FLOW_NEXT, INSN_SIMPLE | INSN_SETS_FRAME, 0),
	X86("\x49\x89\xe5", NULL, FLOW_NEXT, INSN_SIMPLE, 0),
	X86("\x8b\x45\xfc", NULL, FLOW_NEXT, SIMPLE_LOAD | INSN_FRAME, 0),
	X86("\x8b\x44\x05\x00", NULL, FLOW_NEXT, SIMPLE_LOAD, 0),
	X86("\x41\x8b\x04\x24", NULL, FLOW_NEXT, SIMPLE_LOAD, 0),
	X86("\x55", "push %rbp", FLOW_NEXT, INSN_SIMPLE | INSN_STORE | INSN_STACK, 0),
	X86("\xff\x37", NULL, FLOW_NEXT, SIMPLE_LOAD | INSN_STORE, 0),
	X86("\x48\x8d\x05\x10\x00\x00\x00", NULL, FLOW_NEXT, INSN_SIMPLE, AT + 0x17),
	X86("\x64\x8b\x04\x25\x28\x00\x00\x00", NULL, FLOW_NEXT, SIMPLE_LOAD, 0),
	X86("\x0f\x1f\x40\x00", NULL, FLOW_NEXT, INSN_SIMPLE | INSN_NOP, 0),
	X86("\xf3\x0f\x1e\xfa", "endbr64", FLOW_NEXT, INSN_SIMPLE | INSN_NOP, 0),
	X86("\xf3\x90", "pause", FLOW_NEXT, 0, 0),
	X86("\xf0\x01\x07", NULL, FLOW_NEXT, ATOMIC, 0),
	X86("\x87\x07", NULL, FLOW_NEXT, ATOMIC, 0),
	X86("\xf3\xa4", NULL, FLOW_NEXT, INSN_LOAD | INSN_STORE | INSN_REP, 0),
	X86("\x75\xfc", "jne 0x400ffe", FLOW_COND, INSN_SIMPLE, AT - 2),
	X86("\xeb\x02", NULL, FLOW_JUMP, INSN_SIMPLE, AT + 4),
	X86("\xe8\x00\x01\x00\x00", NULL, FLOW_CALL, INSN_SIMPLE | INSN_STORE | INSN_STACK,
	  AT + 0x105),
	X86("\xff\xd0", "call *%rax", FLOW_INDIRECT_CALL, INSN_STORE | INSN_STACK, 0),
	X86("\xff\x24\xc5\x00\x20\x40\x00", NULL, FLOW_INDIRECT_JUMP, INSN_LOAD, 0x402000),
	X86("\xf3\xc3", NULL, FLOW_RETURN, SIMPLE_LOAD | INSN_STACK, 0),
	X86("\x48\xcf", NULL, FLOW_RETURN, INSN_LOAD | INSN_STACK | INSN_FAR, 0),
	X86("\x0f\x0b", "ud2", FLOW_STOP, 0, 0),
	I386("\x40", "inc %eax", FLOW_NEXT, INSN_SIMPLE, 0),
	I386("\xa1\x00\x00\x00\xc0", NULL, FLOW_NEXT, SIMPLE_LOAD, 0xc0000000),

	ARM(0x8b020020, "add x0, x1, x2", FLOW_NEXT, INSN_SIMPLE, 0),
	ARM(0x9b027c20, "mul x0, x1, x2", FLOW_NEXT, 0, 0),
	ARM(0x9ac20820, "udiv x0, x1, x2", FLOW_NEXT, INSN_DIVIDE, 0),
	ARM(0x1e621820, "fdiv d0, d1, d2", FLOW_NEXT, INSN_DIVIDE, 0),
	ARM(0x910003fd, "mov x29, sp", FLOW_NEXT, INSN_SIMPLE | INSN_SETS_FRAME, 0),
	ARM(0xa9bf7bfd, NULL, FLOW_NEXT, INSN_SIMPLE | INSN_STORE | INSN_STACK, 0),
	ARM(0xf94007a0, "ldr x0, [x29, #8]", FLOW_NEXT, SIMPLE_LOAD | INSN_FRAME, 0),
	ARM(0xb9800020, "ldrsw x0, [x1]", FLOW_NEXT, SIMPLE_LOAD, 0),
	ARM(0x3d800020, "str q0, [x1]", FLOW_NEXT, INSN_SIMPLE | INSN_STORE, 0),
	ARM(0x58000040, NULL, FLOW_NEXT, SIMPLE_LOAD, AT + 8),
	ARM(0xf0ffffe0, "adrp x0, #0x400000", FLOW_NEXT, INSN_SIMPLE, AT - 0x1000),
	ARM(0xf8e00041, NULL, FLOW_NEXT, ATOMIC, 0),
	ARM(0xd503201f, "nop", FLOW_NEXT, INSN_SIMPLE | INSN_NOP, 0),
	ARM(0x17ffffff, "b #0x400ffc", FLOW_JUMP, INSN_SIMPLE, AT - 4),
	ARM(0x94000004, "bl #0x401010", FLOW_CALL, INSN_SIMPLE, AT + 16),
	ARM(0x54ffffc1, "b.ne #0x400ff8", FLOW_COND, INSN_SIMPLE, AT - 8),
	ARM(0x3607ffe0, "tbz w0, #0, #0x400ffc", FLOW_COND, INSN_SIMPLE, AT - 4),
	ARM(0xd63f0020, "blr x1", FLOW_INDIRECT_CALL, 0, 0),
	ARM(0xd61f0220, "br x17", FLOW_INDIRECT_JUMP, 0, 0),
	ARM(0xd65f0bff, NULL, FLOW_RETURN, INSN_SIMPLE, 0),
	ARM(0xd4000001, "svc #0", FLOW_SYSCALL, 0, 0),
	ARM(0xd4200000, "brk #0", FLOW_STOP, 0, 0),
};

/* clang-format on */

static void test_cases(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text =
			insn_format(cases[i].machine, cases[i].code, cases[i].length, AT);
		struct insn insn;

		g_assert_false(insn_decode(cases[i].machine, cases[i].code, cases[i].length - 1, AT,
					   &insn));
		g_assert_true(
			insn_decode(cases[i].machine, cases[i].code, cases[i].length, AT, &insn));
		if (insn.length != cases[i].length || insn.flow != cases[i].flow ||
		    insn.traits != cases[i].traits || insn.target != cases[i].address ||
		    (cases[i].text && strcmp(text, cases[i].text) != 0)) {
			g_test_message("%s: flow %u, traits %#x, address %#" PRIx64, text,
				       insn.flow, insn.traits, insn.target);
			g_test_fail();
		}
	}
}

static void test_causes(void)
{
	struct insn insn;

	g_assert_true(insn_decode(EM_X86_64, (const uint8_t *)"\x0f\x05", 2, AT, &insn));
	g_assert_true(insn_can_cause(&insn, PMUSKID_CAUSE_BRANCH));
	g_assert_true(insn_can_cause(&insn, PMUSKID_CAUSE_FAR_BRANCH));
	g_assert_false(insn_can_cause(&insn, PMUSKID_CAUSE_COND_BRANCH));
	g_assert_true(insn_decode(EM_X86_64, (const uint8_t *)"\x89\x07", 2, AT, &insn));
	g_assert_true(insn_can_cause(&insn, PMUSKID_CAUSE_CACHE_MISS));
	g_assert_true(insn_can_cause(&insn, PMUSKID_CAUSE_CYCLES));
	g_assert_false(insn_can_cause(&insn, PMUSKID_CAUSE_LOAD));
	g_assert_false(insn_can_cause(&insn, PMUSKID_CAUSE_BRANCH));
	g_assert_false(insn_decode(EM_RISCV, (const uint8_t *)"\x89\x07", 2, AT, &insn));
}

static void test_random_bytes(void)
{
	static const int machines[] = { EM_X86_64, EM_386, EM_AARCH64 };

	for (int round = 0; round < 30000; round++) {
		size_t size = g_test_rand_int_range(1, 17);
		g_autofree uint8_t *code = g_malloc(size);
		g_autofree char *text = NULL;
		struct insn insn;

		for (size_t i = 0; i < size; i++)
			code[i] = g_test_rand_int();
		text = insn_format(machines[round % 3], code, size, AT);
		if (!insn_decode(machines[round % 3], code, size, AT, &insn))
			continue;
		g_assert_true(insn.length >= 1 && insn.length <= size);
		g_assert_cmpstr(text, !=, "(bad)");
		if (insn.traits & (INSN_STACK | INSN_FRAME | INSN_LOCKED))
			g_assert_true(insn.traits & (INSN_LOAD | INSN_STORE));
	}
}

/* The same bytes come again with other tails, so that most heads are known ones. */
static void test_cache(void)
{
	static const uint8_t common[] = { 0x0f, 0x48, 0x66, 0x67, 0x64, 0x8b, 0x8d,
					  0xe8, 0x04, 0x05, 0x25, 0,	0 };
	g_autofree struct insn_cache *cache = g_new0(struct insn_cache, 1);
	uint8_t code[16] = { 0 };

	for (int round = 0; round < 300000; round++) {
		size_t size = round % 5 ? sizeof(code) : (size_t)g_test_rand_int_range(1, 16);
		struct insn plain, cached;
		uint16_t encoding_id;
		bool valid;

		for (size_t i = round % 8; i < sizeof(code); i++)
			code[i] = g_test_rand_bit() ?
					  g_test_rand_int() :
					  common[g_test_rand_int_range(0, sizeof(common))];
		valid = insn_decode(EM_X86_64, code, size, AT + round, &plain);
		g_assert_cmpint(insn_decode_cached(cache, EM_X86_64, code, size, AT + round,
						   &cached, &encoding_id),
				==, valid ? plain.length : 0);
		if (valid)
			g_assert_cmpmem(&cached, sizeof(cached), &plain, sizeof(plain));
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/insn/cases", test_cases);
	g_test_add_func("/insn/causes", test_causes);
	g_test_add_func("/insn/random-bytes", test_random_bytes);
	g_test_add_func("/insn/cache", test_cache);
	return g_test_run();
}
