/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The experiments' own code fragments, and the workload of aliasing. */
#include "code.h"
#include "measure/fragment.h"

#ifdef __x86_64__
/* As long as the divide, so that the control's loop is laid out the same. */
fragment move
	mov	%r8, %r9
end move

fragment chain
	add	%r8, %rax
end chain

fragment independent
	.irp	register, rax, rbx, rcx, rdx, rsi, rdi, r9, r10
	add	%r8, %\register
	.endr
end independent

/* CPUID takes its leaf from here. */
fragment after_call
	xor	%eax, %eax
end after_call

fragment int3
	int3
end int3

fragment cpuid
	cpuid
end cpuid

fragment lfence
	lfence
end lfence

fragment serialize
	.byte	0x0f, 0x01, 0xe8
end serialize

/* A function that runs 2 x its argument + 2 instructions */
.macro count_down name
fragment \name
	endbr64
1:	dec	%rdi
	jnz	1b
	ret
end \name
.endm

	.text
	count_down	in_step
	count_down	rest

/* Calls both functions as often as its argument says, with six instructions of its own each time. */
fragment cycles
	endbr64
	mov	%rdi, %rsi
1:	mov	$IN_STEP_ITERATIONS, %edi
	call	probe_in_step
	mov	$REST_ITERATIONS, %edi
	call	probe_rest
	dec	%rsi
	jnz	1b
	ret

#else
fragment move
	mov	x11, x9
end move

fragment chain
	add	x0, x0, x9
end chain

fragment independent
	.irp	register, x0, x1, x2, x3, x4, x5, x6, x7
	add	\register, \register, x9
	.endr
end independent

/* The experiment that uses these is for x86 alone. */
	.irp	name, after_call, int3, cpuid, lfence, serialize
fragment \name
end \name
	.endr

.macro count_down name
fragment \name
	nop
1:	subs	x0, x0, #1
	b.ne	1b
	ret
end \name
.endm

	.text
	.balign	4
	count_down	in_step
	count_down	rest

fragment cycles
	mov	x2, x30
	mov	x1, x0
1:	mov	x0, #IN_STEP_ITERATIONS
	bl	probe_in_step
	mov	x0, #REST_ITERATIONS
	bl	probe_rest
	subs	x1, x1, #1
	b.ne	1b
	ret	x2
#endif
