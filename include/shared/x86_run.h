/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Decoding of a run: the x86 instructions from an address up to the first one that always transfers
 * control, including conditional branches. The module and the library plan their steps with it.
 *
 * The kernel exports no instruction decoder, so this one finds lengths and control flow, and nothing
 * else. Every encoding that it cannot classify is X86_UNKNOWN, which is then single-stepped.
 */
#ifndef PMUSKID_SHARED_X86_RUN_H
#define PMUSKID_SHARED_X86_RUN_H

#include <linux/types.h>
#ifndef __KERNEL__
#include <stdbool.h>
#endif

#define X86_MAX_LENGTH 15
#define X86_RUN_BYTES 512
#define X86_RUN_EXITS 24

enum x86_kind {
	/* These do not end a run. */
	X86_PLAIN,
	X86_STRING, /* with a REP prefix, the trap flag fires after each iteration */
	X86_MOV_SS, /* holds back the trap for one instruction */
	X86_COND,
	/* These end it, and the kernel is entered at the latest just after them. */
	X86_DIRECT, /* a jump or a call */
	X86_RETURN,
	X86_INDIRECT_CALL,
	X86_INDIRECT, /* a jump, or a far branch */
	X86_SYSCALL,
	X86_FAULT,
	/* These end it too, and must be single-stepped. */
	X86_PUSHF,
	X86_POPF,
	X86_IRET,
	X86_TRAP, /* INT3 and INT1 */
	X86_UNKNOWN,
};

struct x86_insn {
	__s32 displacement; /* of X86_COND and X86_DIRECT */
	__u8 length;	    /* 0 for X86_UNKNOWN */
	__u8 kind;
};

/* A conditional branch. Offsets are from the start of the run. */
struct x86_exit {
	__s32 displacement;
	__u16 end;
	__u16 instructions; /* from the start of the run, this branch included */
	__u8 length;
};

struct x86_run {
	__u16 size;
	__u16 instructions;
	__u16 cond_count; /* those past X86_RUN_EXITS are not in exits[] */
	struct x86_insn first;
	struct x86_insn last;
	struct x86_exit exits[X86_RUN_EXITS];
};

/*
 * The form of each opcode in 64-bit mode:
 *
 *   .  nothing more       m  ModRM              p  prefix     r  REX      x  unknown
 *   b  imm8               B  ModRM and imm8     a  moffs      q  imm16, imm32 or imm64
 *   z  imm16 or imm32     Z  ModRM and that     e  ENTER      s  string   f  always faults
 *   j  Jcc rel8           J  Jcc rel32          *  see the code
 */
static const char x86_forms[16][17] = {
	"mmmmbzxxmmmmbzx*", /* 00 */
	"mmmmbzxxmmmmbzxx", /* 10 */
	"mmmmbzpxmmmmbzpx", /* 20 */
	"mmmmbzpxmmmmbzpx", /* 30 */
	"rrrrrrrrrrrrrrrr", /* 40 */
	"................", /* 50 */
	"xx*mppppzZbBssss", /* 60 */
	"jjjjjjjjjjjjjjjj", /* 70 */
	"BZxBmmmmmmmmmm**", /* 80 */
	"..........x.**..", /* 90 */
	"aaaassssbzssssss", /* A0 */
	"bbbbbbbbqqqqqqqq", /* B0 */
	"BB******e.****x*", /* C0 */
	"mmmmxxx.mmmmmmmm", /* D0 */
	"jjjjbbbb**x*....", /* E0 */
	"p*ppf.**......m*", /* F0 */
};

static const char x86_forms_0f[16][17] = {
	"m*mmx*xxxxxfxmxx", /* 00 */
	"mmmmmmmmmmmmmmmm", /* 10 */
	"xxxxxxxxmmmmmmmm", /* 20 */
	"....*xxx*x*xxxxx", /* 30 */
	"mmmmmmmmmmmmmmmm", /* 40 */
	"mmmmmmmmmmmmmmmm", /* 50 */
	"mmmmmmmmmmmmmmmm", /* 60 */
	"BBBBmmm.xxxxmmmm", /* 70 */
	"JJJJJJJJJJJJJJJJ", /* 80 */
	"mmmmmmmmmmmmmmmm", /* 90 */
	"...mBmxx..xmBmmm", /* A0 */
	"mmmmmmmmmxBmmmmm", /* B0 */
	"mmBmBBBm........", /* C0 */
	"mmmmmmmmmmmmmmmm", /* D0 */
	"mmmmmmmmmmmmmmmm", /* E0 */
	"mmmmmmmmmmmmmmmx", /* F0 */
};

/* Those marked '*' that need only their opcode. More forms: d is rel8, D rel32, and w imm16. */
static const struct {
	char form;
	__u8 kind;
} x86_transfers[256] = {
	[0x9c] = { '.', X86_PUSHF },	[0x9d] = { '.', X86_POPF },
	[0xc2] = { 'w', X86_RETURN },	[0xc3] = { '.', X86_RETURN },
	[0xca] = { 'w', X86_INDIRECT }, [0xcb] = { '.', X86_INDIRECT },
	[0xcc] = { '.', X86_TRAP },	[0xcf] = { '.', X86_IRET },
	[0xe8] = { 'D', X86_DIRECT },	[0xe9] = { 'D', X86_DIRECT },
	[0xeb] = { 'd', X86_DIRECT },	[0xf1] = { '.', X86_TRAP },
};

static inline char x86_get_form(const char forms[][17], __u8 opcode)
{
	return forms[opcode >> 4][opcode & 15];
}

/* The form behind a VEX or EVEX prefix, which ends just before @opcode. */
static inline char x86_get_vector_form(unsigned int map, __u8 opcode)
{
	char form = x86_get_form(x86_forms_0f, opcode);

	if (map == 1)
		return form == 'm' || form == 'B' || opcode == 0x77 ? form : 'x';
	if (map == 3)
		return 'B';
	return map == 2 || map == 5 || map == 6 ? 'm' : 'x';
}

/* @cursor points behind the 0F, and is moved behind the opcode. */
static inline char x86_decode_escape_form(const __u8 **cursor, __u8 *kind)
{
	__u8 opcode = *(*cursor)++, next = **cursor;

	switch (opcode) {
	case 0x01: /* XGETBV, SERIALIZE, RDPKRU and RDTSCP; others in this group transfer control */
		return next == 0xd0 || next == 0xe8 || next == 0xee || next == 0xf9 ? 'm' : 'x';
	case 0x05: /* SYSCALL */
	case 0x34: /* SYSENTER */
		*kind = X86_SYSCALL;
		return '.';
	case 0x38:
	case 0x3a:
		++*cursor;
		return opcode == 0x38 ? 'm' : 'B';
	default:
		return x86_get_form(x86_forms_0f, opcode);
	}
}

/* The same for the other opcodes marked '*'. */
static inline char x86_decode_special_form(const __u8 **cursor, __u8 *kind)
{
	const __u8 *next = *cursor;
	unsigned int reg = *next >> 3 & 7;

	switch (next[-1]) {
	case 0x0f:
		return x86_decode_escape_form(cursor, kind);
	case 0x62:
		*cursor += 4;
		return x86_get_vector_form(next[0] & 7, next[3]);
	case 0xc4:
		*cursor += 3;
		return (next[0] & 31) > 3 ? 'x' : x86_get_vector_form(next[0] & 3, next[2]);
	case 0xc5:
		*cursor += 2;
		return x86_get_vector_form(1, next[1]);
	case 0x8e:
		*kind = reg == 2 ? X86_MOV_SS : X86_PLAIN;
		return 'm';
	case 0x8f: /* or XOP */
		return reg ? 'x' : 'm';
	case 0xc6: /* or XABORT */
		return reg ? 'x' : 'B';
	case 0xc7: /* or XBEGIN */
		return reg ? 'x' : 'Z';
	case 0xcd:
		*kind = *next == 0x80 ? X86_SYSCALL : X86_TRAP;
		return 'b';
	case 0xf6:
		return reg < 2 ? 'B' : 'm';
	case 0xf7:
		return reg < 2 ? 'Z' : 'm';
	case 0xff:
		if (reg >= 2 && reg <= 5)
			*kind = reg == 2 ? X86_INDIRECT_CALL : X86_INDIRECT;
		return 'm';
	default:
		*kind = x86_transfers[next[-1]].kind;
		return x86_transfers[next[-1]].form;
	}
}

static inline unsigned int x86_get_modrm_length(const __u8 *cursor)
{
	unsigned int mod = cursor[0] >> 6, sib = (cursor[0] & 7) == 4;

	if (mod == 3)
		return 1;
	if (mod)
		return 1 + sib + (mod == 1 ? 1 : 4);
	return 1 + sib + ((cursor[sib] & 7) == 5 ? 4 : 0);
}

/* Decoding looks this far past the start, whatever it then finds the length to be. */
#define X86_LOOKAHEAD (X86_MAX_LENGTH + 9)

/*
 * @size bytes at @code are the program's, and X86_LOOKAHEAD may be read. Outside 64-bit mode (@is_64bit)
 * it knows only what touches the flags or enters the kernel.
 */
static inline struct x86_insn x86_decode_flow(const __u8 *code, unsigned int size, bool is_64bit)
{
	const struct x86_insn unknown = { .kind = X86_UNKNOWN };
	bool operand16 = false, address32 = false, rex_w = false;
	struct x86_insn insn = { .kind = X86_PLAIN };
	const __u8 *cursor = code;
	char form;

	for (; (form = x86_get_form(x86_forms, *cursor)) == 'p' || form == 'r'; cursor++) {
		if (cursor - code == X86_MAX_LENGTH - 1 || (form == 'r' && !is_64bit))
			return unknown;
		operand16 |= *cursor == 0x66;
		address32 |= *cursor == 0x67;
		/* REX counts only as the last prefix. */
		rex_w = (*cursor & 0xf8) == 0x48;
	}
	operand16 &= !rex_w;
	cursor++;
	if (form == '*')
		form = x86_decode_special_form(&cursor, &insn.kind);
	if (form == 'm' || form == 'B' || form == 'Z')
		cursor += x86_get_modrm_length(cursor);

	switch (form) {
	case 'x':
		return unknown;
	case 'f':
		insn.kind = X86_FAULT;
		break;
	case 's':
		insn.kind = X86_STRING;
		break;
	case 'b':
	case 'B':
		cursor += 1;
		break;
	case 'w':
		cursor += 2;
		break;
	case 'e':
		cursor += 3;
		break;
	case 'z':
	case 'Z':
		cursor += operand16 ? 2 : 4;
		break;
	case 'q':
		cursor += rex_w ? 8 : operand16 ? 2 : 4;
		break;
	case 'a':
		cursor += address32 ? 4 : 8;
		break;
	case 'j':
	case 'd':
		insn.kind = form == 'j' ? X86_COND : X86_DIRECT;
		insn.displacement = (*cursor ^ 0x80) - 0x80;
		cursor += 1;
		break;
	case 'J':
	case 'D':
		insn.kind = form == 'J' ? X86_COND : X86_DIRECT;
		__builtin_memcpy(&insn.displacement, cursor, sizeof(insn.displacement));
		cursor += 4;
		break;
	default:
		break;
	}

	insn.length = cursor - code;
	if (insn.length > X86_MAX_LENGTH || insn.length > size)
		return unknown;
	/* Intel ignores the operand size of a near branch, and AMD does not. */
	if (operand16 && insn.kind >= X86_COND && insn.kind <= X86_INDIRECT)
		return unknown;
	return is_64bit || insn.kind == X86_SYSCALL || insn.kind >= X86_PUSHF ? insn : unknown;
}

/* Whether @insn, which was decoded from @code, is a near call. */
static inline bool x86_is_call(const __u8 *code, struct x86_insn insn)
{
	/* The opcode precedes a 32-bit displacement, and E8 is not a prefix. */
	return insn.kind == X86_INDIRECT_CALL ||
	       (insn.kind == X86_DIRECT && insn.length >= 5 && code[insn.length - 5] == 0xe8);
}

/*
 * Follows @code past untaken branches: to the end of the run, or with @single_step as far as one trap of
 * the trap flag reaches. X86_LOOKAHEAD bytes past @size may be read.
 */
static inline void x86_scan(struct x86_run *run, const __u8 *code, unsigned int size, bool is_64bit,
			    bool single_step)
{
	unsigned int offset = 0, instructions = 0, cond_count = 0;
	struct x86_insn insn;

	do {
		insn = x86_decode_flow(code + offset, size - offset, is_64bit);
		offset += insn.length;
		if (!instructions++)
			run->first = insn;
		if (insn.kind == X86_COND && cond_count++ < X86_RUN_EXITS)
			run->exits[cond_count - 1] = (struct x86_exit){ insn.displacement, offset,
									instructions, insn.length };
	} while (single_step ? insn.kind == X86_MOV_SS && instructions == 1 :
			       insn.kind <= X86_COND);

	run->size = offset;
	run->instructions = instructions;
	run->cond_count = cond_count;
	run->last = insn;
}

/*
 * Whether a step to the next taken branch is sure not to pass the @budget-th event from here. When
 * the events are @counts_branches, instructions that are not events must not follow that one either.
 */
static inline bool x86_run_fits(const struct x86_run *run, bool counts_branches, __u64 budget)
{
	return run->last.kind <= X86_FAULT &&
	       (counts_branches ? run->cond_count < budget : run->instructions <= budget);
}

#endif
