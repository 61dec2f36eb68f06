// SPDX-License-Identifier: LGPL-2.1-or-later
/* Decoding operands is slow, so the model asks for it only where an instruction has samples. */
#include <Zydis/Zydis.h>

#include "base/prefix.h"
#include "timing.h"

static uint64_t get_register_bit(ZydisRegister reg)
{
	ZydisRegister full = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_FLAGS)
		return REGISTER_FLAGS;
	switch (ZydisRegisterGetClass(full)) {
	case ZYDIS_REGCLASS_GPR64:
		return 1ULL << ZydisRegisterGetId(full);
	case ZYDIS_REGCLASS_ZMM:
		return 1ULL << (32 + ZydisRegisterGetId(full));
	default:
		return 0;
	}
}

static void add_operand(struct insn_timing *timing, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		timing->address_inputs |=
			get_register_bit(operand->mem.base) | get_register_bit(operand->mem.index);
		timing->inputs |= timing->address_inputs;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			timing->inputs |= get_register_bit(operand->reg.value);
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			timing->outputs |= get_register_bit(operand->reg.value);
	}
}

static enum latency_class classify_vector(ZydisMnemonic mnemonic)
{
	const char *name = ZydisMnemonicGetString(mnemonic);

	name += *name == 'v';
	if (HAS_ANY_PREFIX(name, "add", "sub", "mul", "fm", "fnm", "cvt", "round", "rcp", "rsqrt",
			   "pmul", "pmadd", "aes", "sha", "pclmul"))
		return LATENCY_FLOAT;
	return strstr(name, "str") ? LATENCY_OTHER : LATENCY_SHORT;
}

/* For an instruction that is neither INSN_SIMPLE nor INSN_DIVIDE. */
static enum latency_class classify_x86(const ZydisDecodedInstruction *decoded,
				       const struct insn_timing *timing)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_MUL:
	case ZYDIS_MNEMONIC_IMUL:
	case ZYDIS_MNEMONIC_MULX:
	case ZYDIS_MNEMONIC_CRC32:
		return LATENCY_MULTIPLY;
	case ZYDIS_MNEMONIC_POPCNT:
	case ZYDIS_MNEMONIC_LZCNT:
	case ZYDIS_MNEMONIC_BSF:
	case ZYDIS_MNEMONIC_BSR:
	case ZYDIS_MNEMONIC_XCHG:
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_JMP:
		return LATENCY_SHORT;
	default:
		break;
	}
	if (decoded->meta.category == ZYDIS_CATEGORY_BMI1 ||
	    decoded->meta.category == ZYDIS_CATEGORY_BMI2 ||
	    decoded->meta.category == ZYDIS_CATEGORY_BITBYTE)
		return LATENCY_SHORT;
	return (timing->inputs | timing->outputs) >> 32 ? classify_vector(decoded->mnemonic) :
							  LATENCY_OTHER;
}

static void set_roles(struct insn_timing *timing, const ZydisDecodedInstruction *decoded,
		      const ZydisDecodedOperand *operands)
{
	bool has_two_registers = decoded->operand_count_visible == 2 &&
				 operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
				 operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		timing->is_integer_divide = true;
		break;
	case ZYDIS_MNEMONIC_CDQ:
	case ZYDIS_MNEMONIC_CQO:
		timing->extends_dividend = true;
		break;
	case ZYDIS_MNEMONIC_XOR:
		timing->extends_dividend =
			has_two_registers && timing->inputs == get_register_bit(ZYDIS_REGISTER_RDX);
		break;
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_AND:
		timing->is_fusible_compare = true;
		break;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVAPD:
	case ZYDIS_MNEMONIC_MOVAPS:
	case ZYDIS_MNEMONIC_MOVDQA:
	case ZYDIS_MNEMONIC_VMOVAPD:
	case ZYDIS_MNEMONIC_VMOVAPS:
	case ZYDIS_MNEMONIC_VMOVDQA:
		timing->is_register_move = has_two_registers;
		break;
	default:
		break;
	}
}

struct insn_timing decode_timing(const struct node *node, const uint8_t *code)
{
	struct dso *dso = node->block->function->dso;
	const unsigned int traits = node->insn.traits;
	const bool is_64_bit = dso_get_machine(dso) == EM_X86_64;
	struct insn_timing timing = { .latency_class = traits & INSN_SIMPLE ? LATENCY_SIMPLE :
						       traits & INSN_DIVIDE ? LATENCY_DIVIDE :
									      LATENCY_OTHER };
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	if (!is_64_bit && dso_get_machine(dso) != EM_386)
		return timing;
	ZydisDecoderInit(&decoder,
			 is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	if (!code || ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, node->insn.length, &decoded,
							operands)))
		return timing;
	timing.has_registers = true;
	for (unsigned int i = 0; !(traits & INSN_NOP) && i < decoded.operand_count; i++)
		add_operand(&timing, &operands[i]);
	set_roles(&timing, &decoded, operands);
	if (timing.latency_class == LATENCY_OTHER && !(traits & (INSN_LOCKED | INSN_FAR)))
		timing.latency_class = classify_x86(&decoded, &timing);
	return timing;
}
