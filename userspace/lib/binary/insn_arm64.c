// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Control flow and traits are read from fixed bit fields, because Capstone 4 rejects the atomics,
 * pointer authentication and SVE, which every current library contains. Capstone only formats text.
 */
#include <capstone/capstone.h>

#include "base/lazy_library.h"
#include "insn_arm64.h"

#define CAPSTONE(function) LOAD_FUNCTION("libcapstone.so." G_STRINGIFY(CS_API_MAJOR), function)

#define INSN_LENGTH 4

#define SP 31
#define FP 29

#define ATOMIC (INSN_LOAD | INSN_STORE | INSN_LOCKED)

/* The first match applies. A branch's offset, in words, is a signed field of @bits at @shift. */
static const struct pattern {
	uint32_t mask, value;
	uint8_t flow;
	uint16_t traits;
	uint8_t shift, bits;
} patterns[] = {
	{ 0xffffffff, 0x910003fd, .traits = INSN_SIMPLE | INSN_SETS_FRAME },
	{ 0x1c000000, 0x10000000, .traits = INSN_SIMPLE }, /* arithmetic with an immediate */
	{ 0x1e000000, 0x0a000000, .traits = INSN_SIMPLE }, /* logic and sums of registers */
	{ 0xfc000000, 0x14000000, .flow = FLOW_JUMP, INSN_SIMPLE, 0, 26 },
	{ 0xfc000000, 0x94000000, .flow = FLOW_CALL, INSN_SIMPLE, 0, 26 },
	{ 0xff000000, 0x54000000, .flow = FLOW_COND, INSN_SIMPLE, 5, 19 }, /* B.cond */
	{ 0x7e000000, 0x34000000, .flow = FLOW_COND, INSN_SIMPLE, 5, 19 }, /* CBZ, CBNZ */
	{ 0x7e000000, 0x36000000, .flow = FLOW_COND, INSN_SIMPLE, 5, 14 }, /* TBZ, TBNZ */
	{ 0xfeff0000, 0xd61f0000, .flow = FLOW_INDIRECT_JUMP },
	{ 0xfeff0000, 0xd63f0000, .flow = FLOW_INDIRECT_CALL },
	{ 0xffff0000, 0xd65f0000, .flow = FLOW_RETURN, INSN_SIMPLE },
	{ 0xffff0000, 0xd69f0000, .flow = FLOW_RETURN, INSN_FAR }, /* ERET */
	{ 0xffe0001c, 0xd4000000, .flow = FLOW_SYSCALL },	   /* SVC, HVC, SMC */
	{ 0xff000000, 0xd4000000, .flow = FLOW_STOP },		   /* BRK, HLT */
	{ 0xffff0000, 0x00000000, .flow = FLOW_STOP },		   /* UDF */
	{ 0xffffffff, 0xd503201f, .traits = INSN_SIMPLE | INSN_NOP },
	{ 0xffffff3f, 0xd503241f, .traits = INSN_SIMPLE | INSN_NOP }, /* BTI */
	{ 0xffffffe0, 0xd50b7420, .traits = INSN_STORE },	      /* DC ZVA */
	{ 0x7fe0f800, 0x1ac00800, .traits = INSN_DIVIDE },	      /* UDIV, SDIV */
	{ 0xff20fc00, 0x1e201800, .traits = INSN_DIVIDE },	      /* FDIV */
	{ 0xff3ffc00, 0x1e21c000, .traits = INSN_DIVIDE },	      /* FSQRT */
	{ 0xbfa0fc00, 0x2e20fc00, .traits = INSN_DIVIDE },	      /* the same on vectors */
	{ 0xbfbffc00, 0x2ea1f800, .traits = INSN_DIVIDE },
	{ 0x7fe0f000, 0x1ac02000, .traits = INSN_SIMPLE }, /* shifts by a register */
	{ 0x1fa00000, 0x1a000000, .traits = INSN_SIMPLE }, /* with carry; conditional compares */
	{ 0x1fe00000, 0x1a800000, .traits = INSN_SIMPLE }, /* conditional selects */
	{ 0x9f20fc00, 0x0e201c00, .traits = INSN_SIMPLE }, /* vector logic and moves */
	{ 0x3f20fc00, 0x3820c000, .traits = INSN_LOAD },   /* LDAPR, among the atomics */
	{ 0x3f200c00, 0x38200000, .traits = ATOMIC },
	{ 0x3fa07c00, 0x08a07c00, .traits = ATOMIC },	 /* CAS */
	{ 0xbfa07c00, 0x08207c00, .traits = ATOMIC },	 /* CASP */
	{ 0x3f400000, 0x08400000, .traits = INSN_LOAD }, /* exclusive or ordered */
	{ 0x3f400000, 0x08000000, .traits = INSN_STORE },
	{ 0x3b200c00, 0x19000400, .traits = INSN_LOAD | INSN_STORE | INSN_REP }, /* CPY, SET */
	{ 0x3b000000, 0x18000000, .traits = INSN_SIMPLE | INSN_LOAD }, /* from a literal */
	{ 0x1e800000, 0x18800000, .traits = INSN_SIMPLE | INSN_LOAD }, /* with sign extension */
	{ 0x0a400000, 0x08400000, .traits = INSN_SIMPLE | INSN_LOAD },
	{ 0x0a400000, 0x08000000, .traits = INSN_SIMPLE | INSN_STORE },
	{ 0xfe000000, 0xe4000000, .traits = INSN_STORE }, /* SVE */
	{ 0x9e000000, 0x84000000, .traits = INSN_LOAD },
};

static uint64_t extract_signed_field(uint32_t word, unsigned int shift, unsigned int bits)
{
	uint64_t sign = 1ULL << (bits - 1);

	return ((word >> shift & (2 * sign - 1)) ^ sign) - sign;
}

static void decode_operands(uint32_t word, struct insn *insn)
{
	unsigned int base = word >> 5 & 31;
	uint64_t offset = extract_signed_field(word, 5, 19) * INSN_LENGTH;

	if ((word & 0x3b000000) == 0x18000000) { /* a literal */
		insn->target = insn->address + offset;
	} else if ((word & 0x1f000000) == 0x10000000) { /* ADR, and ADRP in pages */
		offset |= word >> 29 & 3;
		insn->target = word >> 31 ? (insn->address & ~0xfffULL) + (offset << 12) :
					    insn->address + offset;
	} else if ((word & 0x0a000000) == 0x08000000) { /* loads and stores */
		bool is_indexed = (word & 0x3b200c00) == 0x38200800;

		if (base == SP)
			insn->traits |= INSN_STACK;
		else if (base == FP && !is_indexed)
			insn->traits |= INSN_FRAME;
	}
}

static uint32_t read_word(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return GUINT32_FROM_LE(word);
}

bool arm64_decode(const uint8_t *code, size_t size, struct insn *insn)
{
	uint32_t word;

	if (size < INSN_LENGTH)
		return false;
	word = read_word(code);
	insn->length = INSN_LENGTH;
	for (const struct pattern *pattern = patterns; pattern < patterns + G_N_ELEMENTS(patterns);
	     pattern++) {
		if ((word & pattern->mask) != pattern->value)
			continue;
		insn->flow = pattern->flow;
		insn->traits = pattern->traits;
		if (pattern->bits)
			insn->target = insn->address +
				       extract_signed_field(word, pattern->shift, pattern->bits) *
					       INSN_LENGTH;
		decode_operands(word, insn);
		return true;
	}
	/* Two of the top-level groups are unallocated. */
	return (word & 0x1a000000) != 0x02000000;
}

char *arm64_format(const uint8_t *code, size_t size, uint64_t address)
{
	cs_insn *decoded;
	char *text;
	csh handle;

	if (size < INSN_LENGTH || !CAPSTONE(cs_open) ||
	    CAPSTONE(cs_open)(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) != CS_ERR_OK)
		return NULL;
	if (CAPSTONE(cs_disasm)(handle, code, INSN_LENGTH, address, 1, &decoded)) {
		text = g_strchomp(g_strdup_printf("%s %s", decoded->mnemonic, decoded->op_str));
		CAPSTONE(cs_free)(decoded, 1);
	} else {
		text = g_strdup_printf(".inst 0x%08x", read_word(code));
	}
	CAPSTONE(cs_close)(&handle);
	return text;
}
