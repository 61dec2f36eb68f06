/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decoding and disassembly of x86 and arm64 instructions. */
#ifndef PMUSKID_INSN_H
#define PMUSKID_INSN_H

#include <elf.h>

#include <pmuskid/event.h>

#include "insn_cache.h"

#ifdef __aarch64__
#define EM_NATIVE EM_AARCH64
#else
#define EM_NATIVE EM_X86_64
#endif

/* @machine is EM_X86_64, EM_386 or EM_AARCH64. False if @code holds no instruction. */
bool insn_decode(int machine, const uint8_t *code, size_t size, uint64_t address,
		 struct insn *insn);

/* As x86_decode_cached(), for any machine. It sets @encoding_id only for EM_X86_64. */
static inline unsigned int insn_decode_cached(struct insn_cache *cache, int machine,
					      const uint8_t *code, size_t size, uint64_t address,
					      struct insn *insn, uint16_t *encoding_id)
{
	if (machine == EM_X86_64)
		return x86_decode_cached(cache, code, size, address, insn, encoding_id);
	return insn_decode(machine, code, size, address, insn) ? insn->length : 0;
}

/* The disassembly of the instruction at @code, to g_free(). */
char *insn_format(int machine, const uint8_t *code, size_t size, uint64_t address);

/* Whether @insn can cause the event @cause. For instruction and branch counts, whether it does. */
bool insn_can_cause(const struct insn *insn, enum pmuskid_cause cause);

#endif
