/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Fragments of machine code that are defined in assembly files and copied together into probes.
 * The fragment NAME lies between the symbols probe_NAME and probe_NAME_end.
 */
#ifndef PMUSKID_MEASURE_FRAGMENT_H
#define PMUSKID_MEASURE_FRAGMENT_H

/* The offsets of the members of struct probe_call */
#define CALL_FD 0
#define CALL_COMMAND 8
#define CALL_ARGUMENT 16
#define CALL_HEAD 24
#define CALL_ITERATIONS 32
#define CALL_SCRATCH 40
#define CALL_RESULT 48

/* Smaller than a sample with registers, and larger than any record that enabling an event logs */
#define MIN_SAMPLE_SIZE 128

#ifdef __ASSEMBLER__
/* clang-format off */
.macro fragment name
	.globl probe_\name
	.hidden probe_\name
probe_\name :
.endm

.macro end name
	fragment \name\()_end
.endm

	.section .rodata
/* clang-format on */
#else
#include "base/common.h"

struct code_fragment {
	const uint8_t *start;
	const uint8_t *end;
};

#define DECLARE_FRAGMENT(name) extern const uint8_t probe_##name[], probe_##name##_end[]
#define FRAGMENT(name) ((struct code_fragment){ probe_##name, probe_##name##_end })

/* Those that several probes use */
DECLARE_FRAGMENT(nop);
DECLARE_FRAGMENT(divide_setup);
DECLARE_FRAGMENT(divide);
DECLARE_FRAGMENT(syscall);

static inline size_t get_fragment_size(struct code_fragment fragment)
{
	return (uintptr_t)fragment.end - (uintptr_t)fragment.start;
}

static inline void append_fragment(GByteArray *code, struct code_fragment fragment,
				   size_t copy_count)
{
	while (copy_count--)
		g_byte_array_append(code, fragment.start, get_fragment_size(fragment));
}
#endif

#endif
