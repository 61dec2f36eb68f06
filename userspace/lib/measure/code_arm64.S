/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The loop and the built-in probes on arm64. The loop reserves x19 (probe_call), x20 (scratch memory),
 * x21 (the ring's head), x22 (its value at the start), x23 (iterations left) and x24.
 */
#ifdef __aarch64__
#include <sys/syscall.h>

#include "fragment.h"

fragment enter
	stp	x29, x30, [sp, #-64]!
	stp	x19, x20, [sp, #16]
	stp	x21, x22, [sp, #32]
	stp	x23, x24, [sp, #48]
	mov	x19, x0
	ldr	x20, [x19, #CALL_SCRATCH]
	ldr	x21, [x19, #CALL_HEAD]
	ldr	x23, [x19, #CALL_ITERATIONS]
end enter

/* Saves the registers that the system call clobbers, because the setup may have set them. */
fragment arm
	stp	x0, x1, [sp, #-32]!
	stp	x2, x8, [sp, #16]
	ldr	x0, [x19, #CALL_FD]
	ldr	x1, [x19, #CALL_COMMAND]
	ldr	x2, [x19, #CALL_ARGUMENT]
	ldr	x22, [x21]
	mov	x8, #SYS_ioctl
	svc	#0
end arm

/* Counting begins here. A head that moved by less than a sample is taken as the new initial head. */
fragment start
	ldr	x2, [x21]
	add	x8, x22, #MIN_SAMPLE_SIZE
	cmp	x2, x8
	csel	x22, x2, x22, lo
	str	x0, [x19, #CALL_RESULT]
	ldp	x2, x8, [sp, #16]
	ldp	x0, x1, [sp], #32
end start

/* probe.c relies on the order: the poll of the head first, the decrement fourth, and the jump back last. */
fragment tail
	ldr	x24, [x21]
	cmp	x24, x22
	b.ne	1f
	subs	x23, x23, #1
	b.ne	.		/* see set_last_jump_target() */
1:
end tail

fragment leave
	str	x23, [x19, #CALL_ITERATIONS]
	ldp	x19, x20, [sp, #16]
	ldp	x21, x22, [sp, #32]
	ldp	x23, x24, [sp, #48]
	ldp	x29, x30, [sp], #64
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
	b.ne	1f
1:
	.endr
end branches

fragment loads
	.rept	31
	ldr	x9, [x20]
	nop
	nop
	nop
	.endr
end loads

fragment divide_setup
	mov	x9, #-1
	mov	x10, #1
end divide_setup

/* Dividing by one keeps the quotient long, which is what takes time. */
fragment divide
	udiv	x9, x9, x10
end divide

fragment miss
	dc	civac, x20
	dsb	sy
fragment miss_trigger
	ldr	x9, [x20]
end miss

/* A return to where the return stack does not point is mispredicted every time. */
fragment mispredict
	bl	1f
	brk	#0
1:	adr	x30, 2f
fragment mispredict_trigger
	ret
2:
end mispredict

fragment syscall
	mov	x8, #SYS_getppid
fragment syscall_trigger
	svc	#0
end syscall
#endif
