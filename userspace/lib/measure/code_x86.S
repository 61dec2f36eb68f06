/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The loop and the built-in probes on x86-64. The loop reserves r12 (scratch memory), r13 (the
 * ring's head), r14 (its value at the start) and r15 (iterations left). struct probe_call is on the stack.
 */
#ifdef __x86_64__
#include <sys/syscall.h>

#include "fragment.h"

fragment enter
	endbr64
	push	%rbx
	push	%rbp
	push	%r12
	push	%r13
	push	%r14
	push	%r15
	push	%rdi
	mov	CALL_SCRATCH(%rdi), %r12
	mov	CALL_HEAD(%rdi), %r13
	mov	CALL_ITERATIONS(%rdi), %r15
end enter

/* Saves the registers that the system call clobbers, because the setup may have set them. */
fragment arm
	push	%r11
	push	%rcx
	push	%rdx
	push	%rsi
	push	%rdi
	push	%rax
	mov	6 * 8(%rsp), %rax
	mov	CALL_FD(%rax), %rdi
	mov	CALL_COMMAND(%rax), %rsi
	mov	CALL_ARGUMENT(%rax), %rdx
	mov	(%r13), %r14
	mov	$SYS_ioctl, %eax
	syscall
end arm

/* Counting begins here. A head that moved by less than a sample is taken as the new initial head. */
fragment start
	mov	(%r13), %rcx
	lea	MIN_SAMPLE_SIZE(%r14), %rdx
	cmp	%rdx, %rcx
	cmovb	%rcx, %r14
	mov	6 * 8(%rsp), %rdi
	mov	%rax, CALL_RESULT(%rdi)
	pop	%rax
	pop	%rdi
	pop	%rsi
	pop	%rdx
	pop	%rcx
	pop	%r11
end start

/* probe.c relies on the order: the poll of the head first, the decrement third, and the jump back last. */
fragment tail
	cmp	%r14, (%r13)
	jne	1f
	dec	%r15
	.byte	0x0f, 0x85	/* jnz, see set_last_jump_target() */
	.long	0
1:
end tail

fragment leave
	pop	%rdi
	mov	%r15, CALL_ITERATIONS(%rdi)
	pop	%r15
	pop	%r14
	pop	%r13
	pop	%r12
	pop	%rbp
	pop	%rbx
	cld
	ret
end leave

fragment nop
	nop
end nop

fragment branches
	.rept	31
	nop
	nop
	nop
	jnz	1f
1:
	.endr
end branches

fragment loads
	.rept	31
	mov	(%r12), %rax
	nop
	nop
	nop
	.endr
end loads

/* The remainder stays below the divisor, so each divide feeds the next and none can fault. */
fragment divide_setup
	movabs	$0x7fffffffffffffe7, %r8
	lea	-1(%r8), %rdx
	mov	%r8, %rax
end divide_setup

fragment divide
	div	%r8
end divide

fragment miss
	clflush	(%r12)
	mfence
	lfence
fragment miss_trigger
	mov	(%r12), %rax
end miss

/* A return to where the return stack does not point is mispredicted every time. */
fragment mispredict
	call	1f
	int3
1:	addq	$2f - 1b + 1, (%rsp)
fragment mispredict_trigger
	ret
2:
end mispredict

fragment syscall
	mov	$SYS_getppid, %eax
fragment syscall_trigger
	syscall
end syscall
#endif
