/* SPDX-License-Identifier: GPL-2.0-only */
/* A 32-bit program that calls getpid() 20 times through the vDSO, which uses SYSENTER on Intel. */
#define AT_SYSINFO 32
#define SYS_exit 1
#define SYS_getpid 20

	.globl _start
_start:
	mov (%esp), %eax
	lea 8(%esp, %eax, 4), %esi
.Lskip_environment:
	lodsl
	test %eax, %eax
	jnz .Lskip_environment
.Lfind_sysinfo:
	add $8, %esi
	cmpl $AT_SYSINFO, -8(%esi)
	jne .Lfind_sysinfo
	mov -4(%esi), %esi
	mov $20, %edi
.Lcall_getpid:
	mov $SYS_getpid, %eax
	call *%esi
	dec %edi
	jnz .Lcall_getpid
	mov $SYS_exit, %eax
	xor %ebx, %ebx
	int $0x80

	.section .note.GNU-stack, "", @progbits
