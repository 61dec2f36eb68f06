// SPDX-License-Identifier: LGPL-2.1-or-later
/* In these encodings the opcode map and the ModRM byte determine the length. */
#include "insn_x86_opaque.h"

#define VEX2_PREFIX 0xc5
#define VEX3_PREFIX 0xc4
#define EVEX_PREFIX 0x62

static bool is_one_of(uint8_t byte, const char *bytes)
{
	return byte && strchr(bytes, byte);
}

/* The size of ModRM, SIB and the displacement, with 32-bit or 64-bit addresses */
static size_t get_addressing_size(const uint8_t *modrm)
{
	unsigned int mod = *modrm >> 6;
	bool has_sib = (*modrm & 7) == 4;

	if (mod == 3)
		return 1;
	if (mod == 0)
		return 1 + has_sib + ((modrm[has_sib] & 7) == 5 ? 4 : 0);
	return 1 + has_sib + (mod == 1 ? 1 : 4);
}

/* Returns -1 for a reserved @map. */
static int get_immediate_size(const uint8_t *prefix, unsigned int map, const uint8_t *opcode)
{
	bool is_test = (opcode[1] >> 3 & 7) < 2;

	switch (map) {
	case 1:
		return is_one_of(*opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6");
	case 2:
	case 5:
	case 6:
		return 0;
	case 3:
		return 1;
	case 4: /* APX's forms of legacy instructions: 16 bits with EVEX.pp = 1 and EVEX.W = 0 */
		if (*prefix != EVEX_PREFIX)
			return -1;
		if (is_one_of(*opcode, "\x69\x81") || (*opcode == 0xf7 && is_test))
			return (prefix[2] & 0x83) == 1 ? 2 : 4;
		return is_one_of(*opcode, "\x24\x2c\x6b\x80\x83\xc0\xc1") ||
		       (*opcode == 0xf6 && is_test);
	case 7: /* MSR accesses with an immediate index */
		return 4;
	default:
		return -1;
	}
}

size_t x86_get_vex_length(bool is_64_bit, const uint8_t *code, size_t size,
			  bool *has_memory_operand)
{
	uint8_t padded[2 * X86_MAX_LENGTH] = {};
	const uint8_t *prefix = padded, *opcode;
	unsigned int map;
	int immediate_size;
	size_t length;

	size = MIN(size, X86_MAX_LENGTH);
	memcpy(padded, code, size);
	while (is_one_of(*prefix, "\x26\x2e\x36\x3e\x64\x65") || (is_64_bit && *prefix == 0x67))
		prefix++;
	/* In 32-bit mode the same bytes with a memory operand are LDS, LES and BOUND. */
	if (!is_64_bit && prefix[1] >> 6 != 3)
		return 0;
	if (*prefix == VEX2_PREFIX) {
		map = 1;
		opcode = prefix + 2;
	} else if (*prefix == VEX3_PREFIX) {
		map = prefix[1] & 31;
		opcode = prefix + 3;
	} else if (*prefix == EVEX_PREFIX) {
		map = prefix[1] & 7;
		opcode = prefix + 4;
	} else {
		return 0;
	}
	immediate_size = get_immediate_size(prefix, map, opcode);
	length = opcode + 1 - padded + get_addressing_size(opcode + 1) + immediate_size;
	*has_memory_operand = opcode[1] >> 6 != 3;
	return immediate_size >= 0 && length <= size ? length : 0;
}
