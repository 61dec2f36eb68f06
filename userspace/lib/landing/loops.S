/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* See loops.h. RDI is the iteration count, and RSI the data. */
#ifdef __x86_64__

#define DATA_BYTES 262144

/* Starts a loop, and appends the start of its struct probe_loop to the table. */
.macro begin_loop name, iteration_count
	.pushsection .data.rel.ro
	.quad \name, \iteration_count
	.popsection
	.p2align 6
	.type \name, @function
\name:
	endbr64
.endm

/* Appends the current address to the loop's labels. */
.macro label
	.pushsection .data.rel.ro
	.quad 9f
	.popsection
9:
.endm

.macro end_loop name, unused_labels=0
	dec %rdi
	jnz 1b
	ret
	.size \name, . - \name
	.pushsection .data.rel.ro
	.fill \unused_labels, 8, 0
	.popsection
.endm

/* Register operands, since some CPUs add small immediates during renaming. */
.macro chain producer, consumer
	label
	\producer
	.rept 4
	label
	\consumer
	.endr
.endm

	.section .data.rel.ro, "aw"
	.p2align 3
	.globl probe_loops
	.hidden probe_loops
probe_loops:
	.text

begin_loop probe_multiply, DATA_BYTES
1:	chain "imul %rsi, %rax", "add %rsi, %rax"
end_loop probe_multiply

begin_loop probe_float, DATA_BYTES
	xorps %xmm0, %xmm0
	xorps %xmm1, %xmm1
1:	chain "mulsd %xmm1, %xmm0", "orpd %xmm1, %xmm0"
end_loop probe_float

begin_loop probe_divide, DATA_BYTES/4
	mov $1000003, %ecx
1:	xor %edx, %edx
	chain "div %ecx", "add %ecx, %eax"
end_loop probe_divide

begin_loop probe_compare, 4096
	mov $2, %ecx
1:	clflush (%rsi)
	mfence
	cmp %cl, (%rsi)
	label
	je 1b
	label
end_loop probe_compare, 3

begin_loop probe_branch, DATA_BYTES
1:	movzbl -1(%rsi, %rdi), %eax
	test %eax, %eax
	jz 2f
	add %rsi, %rcx
	label
	add %rsi, %rdx
	jmp 3f
2:	sub %rsi, %rcx
	label
	sub %rsi, %rdx
3:
end_loop probe_branch, 3

#endif
	.section .note.GNU-stack, "", %progbits
