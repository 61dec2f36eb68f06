// SPDX-License-Identifier: GPL-2.0-only
/* The stepper's small decoder may say that it does not know, but must never differ from Zydis. */
#include <Zydis/Zydis.h>

#include <shared/x86_run.h>

#include "base/common.h"

static enum x86_kind get_expected_kind(const ZydisDecodedInstruction *insn)
{
	bool relative = insn->raw.imm[0].is_relative;

	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_PUSHF:
	case ZYDIS_MNEMONIC_PUSHFQ:
		return X86_PUSHF;
	case ZYDIS_MNEMONIC_POPF:
	case ZYDIS_MNEMONIC_POPFQ:
		return X86_POPF;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
		return X86_IRET;
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return X86_FAULT;
	default:
		break;
	}
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return X86_COND;
	case ZYDIS_CATEGORY_CALL:
		if (!relative && insn->meta.branch_type == ZYDIS_BRANCH_TYPE_NEAR)
			return X86_INDIRECT_CALL;
		G_GNUC_FALLTHROUGH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return relative ? X86_DIRECT : X86_INDIRECT;
	case ZYDIS_CATEGORY_RET:
		return insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? X86_INDIRECT : X86_RETURN;
	case ZYDIS_CATEGORY_SYSCALL:
		return X86_SYSCALL;
	case ZYDIS_CATEGORY_INTERRUPT:
		return insn->raw.imm[0].value.u == 0x80 ? X86_SYSCALL : X86_TRAP;
	case ZYDIS_CATEGORY_STRINGOP:
	case ZYDIS_CATEGORY_IOSTRINGOP:
		return X86_STRING;
	default:
		return !insn->opcode_map && insn->opcode == 0x8e && insn->raw.modrm.reg == 2 ?
			       X86_MOV_SS :
			       X86_PLAIN;
	}
}

static void generate_code(uint8_t *code, size_t size)
{
	static const uint8_t prefix_bytes[] = { 0x0f, 0x0f, 0x66, 0x67, 0xf2, 0xf3, 0x48, 0x41,
						0x2e, 0xc4, 0xc5, 0x62, 0x38, 0x3a, 0xff };

	for (size_t i = 0; i < size; i += 4)
		memcpy(code + i, &(uint32_t){ g_test_rand_int() }, MIN(4, size - i));
	for (int i = g_test_rand_int_range(0, 4); i--;)
		code[i] = prefix_bytes[g_test_rand_int_range(0, sizeof(prefix_bytes))];
}

static void test_random_code(void)
{
	unsigned int valid_count = 0, decoded_count = 0;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (int i = 0; i < 1000000; i++) {
		uint8_t code[X86_LOOKAHEAD];
		ZydisDecodedInstruction expected;
		struct x86_insn actual;

		generate_code(code, sizeof(code));
		actual = x86_decode_flow(code, sizeof(code), true);
		/* What is not an instruction faults, and that ends the step whatever we took it for. */
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code, sizeof(code),
							      &expected)) ||
		    expected.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
		    expected.meta.category == ZYDIS_CATEGORY_KNC ||
		    expected.meta.isa_ext == ZYDIS_ISA_EXT_KNC)
			continue;
		valid_count++;
		if (actual.kind == X86_UNKNOWN)
			continue;
		decoded_count++;
		if (actual.length != expected.length || actual.kind != get_expected_kind(&expected))
			g_error("%02x %02x %02x %02x %02x: length %d and kind %d, not %d and %d",
				code[0], code[1], code[2], code[3], code[4], actual.length,
				actual.kind, expected.length, get_expected_kind(&expected));
		if (actual.kind == X86_COND || actual.kind == X86_DIRECT)
			g_assert_cmpint(actual.displacement, ==, expected.raw.imm[0].value.s);
		g_assert_cmpint(x86_decode_flow(code, actual.length - 1, true).kind, ==,
				X86_UNKNOWN);
	}
	g_assert_cmpuint(decoded_count, >, valid_count / 100 * 95);
}

static void test_longest_lookahead(void)
{
	for (int prefixes = 0; prefixes <= X86_MAX_LENGTH + 1; prefixes++) {
		for (int i = 0; i < 20000; i++) {
			g_autofree uint8_t *code = g_malloc(X86_LOOKAHEAD);

			memset(code, 0x2e, prefixes);
			generate_code(code + prefixes, X86_LOOKAHEAD - prefixes);
			g_assert_cmpint(x86_decode_flow(code, X86_LOOKAHEAD, true).length, <=,
					X86_MAX_LENGTH);
		}
	}
}

static struct x86_run scan_code(const char *bytes, size_t size, bool is_64bit, bool single_step)
{
	uint8_t code[X86_RUN_BYTES + X86_LOOKAHEAD] = {};
	struct x86_run run;

	memcpy(code, bytes, size);
	x86_scan(&run, code, size, is_64bit, single_step);
	return run;
}

#define SCAN(text, is_64bit, single_step) scan_code(text, sizeof(text) - 1, is_64bit, single_step)

static void test_budget(void)
{
	/* nop; jz +1; nop; jnz -6; nop; ret */
	struct x86_run run = SCAN("\x90\x74\x01\x90\x75\xfa\x90\xc3", true, false);

	g_assert_cmpint(run.size, ==, 8);
	g_assert_cmpint(run.exits[1].end + run.exits[1].displacement, ==, 0);
	g_assert_true(x86_run_fits(&run, false, 6));
	g_assert_false(x86_run_fits(&run, false, 5));
	g_assert_true(x86_run_fits(&run, true, 3));
	g_assert_false(x86_run_fits(&run, true, 2));
}

static void test_hazards(void)
{
	struct x86_run flags = SCAN("\x90\x9c\xc3", true, false);
	struct x86_run cut_short = SCAN("\x90\x90\xe9\x00", true, false);

	g_assert_false(x86_run_fits(&flags, false, 100));
	g_assert_false(x86_run_fits(&cut_short, false, 100));
	g_assert_cmpint(SCAN("\x8e\xd0\x9c", true, true).last.kind, ==, X86_PUSHF);
	/* A REX prefix in 64-bit code is an instruction of its own in 32-bit code. */
	g_assert_cmpint(SCAN("\x40\x9c", true, true).last.kind, ==, X86_PUSHF);
	g_assert_cmpint(SCAN("\x40\x9c", false, true).last.kind, ==, X86_UNKNOWN);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/x86_run/random-code", test_random_code);
	g_test_add_func("/x86_run/longest-lookahead", test_longest_lookahead);
	g_test_add_func("/x86_run/budget", test_budget);
	g_test_add_func("/x86_run/hazards", test_hazards);
	return g_test_run();
}
