#include "arch_site.h"

/* int arch_call_on_stack(int (*fn)(void *), void *arg, void *top) */
BEGIN arch_call_on_stack
	push	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov	%rdx, %rsp
	mov	%rdi, %rax
	mov	%rsi, %rdi
	call	*%rax
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
END arch_call_on_stack

	.section .note.GNU-stack, "", @progbits
