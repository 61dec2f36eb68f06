# SPDX-License-Identifier: GPL-2.0-only
# The program of the synthetic recordings. It never runs. Each label follows the instruction that
# its samples are attributed to.
	.file 1 "/nonexistent/program.c"
	.macro function name
	.type \name, @function
\name:
	.endm

	.globl _start
	function _start
	.loc 1 10
	call parse
after_parse:
	.loc 1 11
	call divide.part.0
after_direct_call:
	ud2
	.size _start, . - _start

	function parse
	.loc 1 20
	mov (%rdi), %rax
after_load:
	test %rax, %rax
	jz join
	.loc 1 21
	call divide.part.0
after_nested_call:
	inc %rax
join:
	.loc 1 22
	ret
	.size parse, . - parse

	function divide.part.0
	.loc 1 30
	div %rcx
after_divide:
	.loc 1 31
	imul %rax, %rax
after_multiply:
	ret
	.size divide.part.0, . - divide.part.0
