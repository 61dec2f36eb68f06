// SPDX-License-Identifier: LGPL-2.1-or-later
/* Decoding operands doubles the cost of Zydis, so it is done only for memory accesses. */
#include <Zydis/Zydis.h>

#include "insn_x86.h"
#include "insn_x86_opaque.h"

#define REX2_PREFIX 0xd5
#define LEGACY_PREFIXES "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"

static bool decode_instruction(bool is_64_bit, const uint8_t *code, size_t size,
			       ZydisDecoder *decoder, ZydisDecoderContext *context,
			       ZydisDecodedInstruction *decoded)
{
	ZydisDecoderInit(decoder,
			 is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, context, code, size, decoded));
}

static enum insn_flow get_flow(const ZydisDecodedInstruction *decoded)
{
	bool is_direct = decoded->raw.imm[0].is_relative;

	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return is_direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_IRET ... ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_INT:
		return FLOW_SYSCALL;
	case ZYDIS_MNEMONIC_UD0 ... ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
		return FLOW_STOP;
	default:
		/* This includes XBEGIN, whose target is the abort handler. */
		return is_direct ? FLOW_COND : FLOW_NEXT;
	}
}

static unsigned int get_traits(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_DIV ... ZYDIS_MNEMONIC_DIVSS:
	case ZYDIS_MNEMONIC_IDIV:
	case ZYDIS_MNEMONIC_FDIV ... ZYDIS_MNEMONIC_FDIVRP:
	case ZYDIS_MNEMONIC_FIDIV ... ZYDIS_MNEMONIC_FIDIVR:
	case ZYDIS_MNEMONIC_VDIVPD ... ZYDIS_MNEMONIC_VDIVSS:
	case ZYDIS_MNEMONIC_FSQRT:
	case ZYDIS_MNEMONIC_SQRTPD ... ZYDIS_MNEMONIC_SQRTSS:
	case ZYDIS_MNEMONIC_VSQRTPD ... ZYDIS_MNEMONIC_VSQRTSS:
		return INSN_DIVIDE;
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_FNOP:
	case ZYDIS_MNEMONIC_ENDBR32 ... ZYDIS_MNEMONIC_ENDBR64:
		return INSN_NOP;
	case ZYDIS_MNEMONIC_IRET ... ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return INSN_FAR;
	default:
		return decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? INSN_FAR : 0;
	}
}

static bool is_low_latency(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_LEAVE:
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_CBW:
	case ZYDIS_MNEMONIC_CWDE:
	case ZYDIS_MNEMONIC_CDQ ... ZYDIS_MNEMONIC_CDQE:
	case ZYDIS_MNEMONIC_CQO:
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_ROL ... ZYDIS_MNEMONIC_RORX:
	case ZYDIS_MNEMONIC_ANDN ... ZYDIS_MNEMONIC_ANDNPS:
		return true;
	case ZYDIS_MNEMONIC_MUL:
	case ZYDIS_MNEMONIC_IMUL:
	case ZYDIS_MNEMONIC_XCHG:
		return false;
	default:
		break;
	}
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_LOGICAL_FP:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_CMOV:
	case ZYDIS_CATEGORY_SETCC:
	case ZYDIS_CATEGORY_COND_BR:
		return true;
	case ZYDIS_CATEGORY_DATAXFER:
		return !(decoded->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED);
	default:
		return decoded->raw.imm[0].is_relative;
	}
}

static bool sets_frame_pointer(const ZydisDecodedInstruction *decoded)
{
	const struct ZydisDecodedInstructionModRm_ *modrm = &decoded->raw.modrm;

	if (decoded->mnemonic != ZYDIS_MNEMONIC_MOV || modrm->mod != 3 || decoded->raw.rex.R ||
	    decoded->raw.rex.B || decoded->operand_width != decoded->stack_width)
		return false;
	return (decoded->opcode == 0x89 && modrm->reg == 4 && modrm->rm == 5) ||
	       (decoded->opcode == 0x8b && modrm->reg == 5 && modrm->rm == 4);
}

static bool may_have_memory_operand(const ZydisDecodedInstruction *decoded)
{
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod != 3)
		return true;
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_CMOV:
	case ZYDIS_CATEGORY_SETCC:
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return false;
	default:
		/* An absolute address as in MOVABS, or a hidden operand such as the stack. */
		return decoded->raw.disp.size ||
		       decoded->operand_count > decoded->operand_count_visible;
	}
}

static void decode_reference(const ZydisDecodedOperandMem *memory, bool is_64_bit,
			     struct insn *insn)
{
	/* FS and GS have a base of their own. */
	if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS)
		return;
	if (memory->base == ZYDIS_REGISTER_RIP)
		insn->target = insn->address + insn->length + memory->disp.value;
	else if (memory->base == ZYDIS_REGISTER_NONE)
		insn->target =
			is_64_bit ? (uint64_t)memory->disp.value : (uint32_t)memory->disp.value;
}

static void decode_memory_operands(const ZydisDecodedInstruction *decoded,
				   const ZydisDecodedOperand *operands, bool is_64_bit,
				   struct insn *insn)
{
	unsigned int traits = 0, base_traits = INSN_STACK | INSN_FRAME;

	for (unsigned int i = 0; i < decoded->operand_count; i++) {
		const ZydisDecodedOperandMem *memory = &operands[i].mem;

		if (operands[i].type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		decode_reference(memory, is_64_bit, insn);
		if (memory->type == ZYDIS_MEMOP_TYPE_AGEN)
			continue;
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			traits |= INSN_LOAD;
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			traits |= INSN_STORE;
		if (memory->base != (is_64_bit ? ZYDIS_REGISTER_RSP : ZYDIS_REGISTER_ESP))
			base_traits &= ~INSN_STACK;
		if (memory->base != (is_64_bit ? ZYDIS_REGISTER_RBP : ZYDIS_REGISTER_EBP) ||
		    memory->index)
			base_traits &= ~INSN_FRAME;
	}
	if (!traits)
		return;
	/* XCHG with a memory operand is locked even without a LOCK prefix. */
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK || decoded->mnemonic == ZYDIS_MNEMONIC_XCHG)
		traits |= INSN_LOCKED;
	if (decoded->attributes &
	    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
		traits |= INSN_REP;
	insn->traits |= traits | base_traits;
}

static struct x86_encoding get_encoding(const ZydisDecodedInstruction *decoded,
					const struct insn *insn)
{
	struct x86_encoding encoding = { insn->length, .length = insn->length, insn->flow,
					 insn->traits };
	const struct ZydisDecodedInstructionRaw_ *raw = &decoded->raw;
	/* 3DNow! has its opcode last, and a VEX instruction may name a register in its immediate. */
	bool is_cacheable =
		decoded->address_width == 64 &&
		decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW &&
		(decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY || !raw->imm[0].size);

	if (raw->disp.size)
		encoding.prefix_length = raw->disp.offset;
	else if (raw->imm[0].size)
		encoding.prefix_length = raw->imm[0].offset;
	if (raw->imm[0].is_relative) {
		encoding.field_shift = raw->imm[0].size == 8 ? 24 : 0;
		encoding.field_mask = -1;
		encoding.end_mask = -1;
		is_cacheable &= raw->imm[0].size != 16;
	} else if (raw->disp.size && !raw->modrm.mod && !(insn->traits & INSN_NOP)) {
		/* With a target of 0, an FS or GS operand cannot be told from a reference to address 0. */
		encoding.field_mask = -1;
		encoding.end_mask = raw->modrm.rm == 5 ? -1 : 0;
		is_cacheable &= raw->disp.size == 32 && insn->target;
	}
	if (!is_cacheable)
		encoding.prefix_length = 0;
	return encoding;
}

/* APX's REX2 prefix extends a legacy instruction, which is decoded with a REX prefix instead. */
static bool decode_rex2(const uint8_t *code, size_t size, struct insn *insn)
{
	uint8_t legacy[X86_MAX_LENGTH + 1] = {};
	struct insn decoded = {};
	bool is_map_0, is_jmpabs;
	uint8_t *prefix;

	size = MIN(size, X86_MAX_LENGTH);
	memcpy(legacy, code, size);
	prefix = legacy + strspn((const char *)legacy, LEGACY_PREFIXES);
	if (*prefix != REX2_PREFIX || prefix + 2 >= legacy + size)
		return false;
	is_map_0 = !(prefix[1] & 0x80);
	is_jmpabs = is_map_0 && prefix[2] == 0xa1;
	prefix[0] = 0x40 | (prefix[1] & 0x0f);
	/* A repeated REX prefix is ignored, and keeps the length. */
	prefix[1] = is_map_0 ? prefix[0] : 0x0f;
	if (!x86_decode(true, legacy, size, &decoded, NULL) || insn_has_target(&decoded))
		return false;
	insn->length = decoded.length;
	insn->flow = is_jmpabs ? FLOW_INDIRECT_JUMP : decoded.flow;
	/* The base register may be one of R16 to R31. */
	if (!is_jmpabs)
		insn->traits = decoded.traits & ~(INSN_STACK | INSN_FRAME | INSN_SETS_FRAME);
	return true;
}

static bool decode_opaque(bool is_64_bit, const uint8_t *code, size_t size, struct insn *insn)
{
	bool has_memory_operand;

	insn->length = x86_get_vex_length(is_64_bit, code, size, &has_memory_operand);
	if (insn->length)
		insn->traits = has_memory_operand ? INSN_LOAD : 0;
	else if (!is_64_bit || !decode_rex2(code, size, insn))
		return false;
	insn->traits |= INSN_OPAQUE;
	return true;
}

bool x86_decode(bool is_64_bit, const uint8_t *code, size_t size, struct insn *insn,
		struct x86_encoding *encoding)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoderContext context;
	ZydisDecoder decoder;

	if (!decode_instruction(is_64_bit, code, size, &decoder, &context, &decoded)) {
		if (encoding)
			encoding->prefix_length = 0;
		return decode_opaque(is_64_bit, code, size, insn);
	}
	insn->length = decoded.length;
	insn->flow = get_flow(&decoded);
	insn->traits = get_traits(&decoded);
	if (decoded.raw.imm[0].is_relative) {
		insn->target = insn->address + decoded.length + decoded.raw.imm[0].value.u;
		if (!is_64_bit)
			insn->target = (uint32_t)insn->target;
	}
	if (!(insn->traits & INSN_NOP) && may_have_memory_operand(&decoded) &&
	    ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands,
						    decoded.operand_count)))
		decode_memory_operands(&decoded, operands, is_64_bit, insn);
	if (insn->traits & INSN_NOP ||
	    (!(insn->traits & (INSN_DIVIDE | INSN_LOCKED | INSN_FAR)) && is_low_latency(&decoded)))
		insn->traits |= INSN_SIMPLE;
	if (sets_frame_pointer(&decoded))
		insn->traits |= INSN_SETS_FRAME;
	if (encoding)
		*encoding = get_encoding(&decoded, insn);
	return true;
}

static char get_size_suffix(unsigned int bits)
{
	return "bwlq"[g_bit_nth_msf(CLAMP(bits, 8, 64) / 8, -1)];
}

/* Zydis keeps Intel's mnemonics in AT&T syntax. The commonest are given as GNU has them. */
static char *convert_to_gnu_syntax(const ZydisDecodedInstruction *decoded,
				   const ZydisDecodedOperand *operands, char *text)
{
	static const char *const conditions[][2] = {
		{ "z", "e" },	{ "nz", "ne" }, { "nb", "ae" },
		{ "nbe", "a" }, { "nl", "ge" }, { "nle", "g" },
	};
	const char *mnemonic = ZydisMnemonicGetString(decoded->mnemonic);
	const char *start = strstr(text, mnemonic),
		   *operand_text = start ? strchr(start, ' ') : NULL;
	enum insn_flow flow = get_flow(decoded);
	int prefix_length = start ? (int)(start - text) : 0, stem_length = 0;

	if (!operand_text)
		return g_strdup(text);
	if (flow == FLOW_INDIRECT_JUMP || flow == FLOW_INDIRECT_CALL)
		return g_strdup_printf("%.*s%s *%s", prefix_length, text, mnemonic,
				       operand_text + 1);
	if (decoded->mnemonic == ZYDIS_MNEMONIC_MOVZX ||
	    decoded->mnemonic == ZYDIS_MNEMONIC_MOVSX || decoded->mnemonic == ZYDIS_MNEMONIC_MOVSXD)
		return g_strdup_printf("%.*s%c%c%s", prefix_length + 4, text,
				       get_size_suffix(operands[1].size),
				       get_size_suffix(operands[0].size), operand_text);
	/* Vector mnemonics have their size already, and Zydis adds it again. */
	if (decoded->meta.exception_class != ZYDIS_EXCEPTION_CLASS_NONE &&
	    decoded->meta.category != ZYDIS_CATEGORY_CONVERT)
		return g_strdup_printf("%.*s%s%s", prefix_length, text, mnemonic, operand_text);
	if (decoded->meta.category == ZYDIS_CATEGORY_COND_BR)
		stem_length = strlen("j");
	else if (decoded->meta.category == ZYDIS_CATEGORY_SETCC)
		stem_length = strlen("set");
	else if (decoded->meta.category == ZYDIS_CATEGORY_CMOV)
		stem_length = strlen("cmov");
	for (size_t i = 0; stem_length && i < G_N_ELEMENTS(conditions); i++) {
		if (!strcmp(mnemonic + stem_length, conditions[i][0]))
			return g_strdup_printf("%.*s%s%s", prefix_length + stem_length, text,
					       conditions[i][1], operand_text);
	}
	return g_strdup(text);
}

static char *format_opaque(bool is_64_bit, const uint8_t *code, size_t size)
{
	struct insn insn = {};
	GString *text;

	if (!decode_opaque(is_64_bit, code, size, &insn))
		return NULL;
	text = g_string_new(".byte");
	for (size_t i = 0; i < insn.length; i++)
		g_string_append_printf(text, "%c0x%02x", i ? ',' : ' ', code[i]);
	return g_string_free(text, FALSE);
}

/* AT&T syntax, as objdump and perf annotate show it. */
char *x86_format(bool is_64_bit, const uint8_t *code, size_t size, uint64_t address)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoderContext context;
	ZydisFormatter formatter;
	ZydisDecoder decoder;
	char text[256];

	if (!decode_instruction(is_64_bit, code, size, &decoder, &context, &decoded))
		return format_opaque(is_64_bit, code, size);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands,
						     decoded.operand_count)))
		return NULL;
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	formatter.hex_uppercase = ZYAN_FALSE;
	formatter.force_relative_riprel = ZYAN_TRUE;
	formatter.addr_padding_absolute = ZYDIS_PADDING_DISABLED;
	formatter.disp_padding = ZYDIS_PADDING_DISABLED;
	formatter.imm_padding = ZYDIS_PADDING_DISABLED;
	if (!ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
							  decoded.operand_count_visible, text,
							  sizeof(text), address, NULL)))
		return NULL;
	return convert_to_gnu_syntax(&decoded, operands, text);
}
