/*
 * A wrapper's stub jumps here with the site in %r11, and in %rcx the address of the system call. To
 * an unwinder it is a signal that has interrupted the wrapper there.
 */
#include "arch_site.h"
#include "site/site.h"

#define RED_ZONE	128

BEGIN wrapper_visit
	.cfi_signal_frame
	.cfi_def_cfa_offset 0
	.cfi_register %rip, %rcx
	PASS	-RED_ZONE
	.irp register, rcx, rbx, rax, r9, r8, r10, rdx, rsi, rdi
	push	%\register
	.cfi_adjust_cfa_offset 8
	.endr
	.cfi_offset %rip, -RED_ZONE - 8
	.cfi_offset %rbx, -RED_ZONE - 16
	mov	%rsp, %rbx
	.cfi_def_cfa_register %rbx

	mov	SITE_NEXT(%r11), %r11
	lea	site_resume(%rip), %rcx
	cmp	%r11, %rcx
	je	1f
	mov	%rax, %rdi
	mov	%rsp, %rsi
	and	$-16, %rsp
	call	*%r11
	mov	%rbx, %rsp
1:	.cfi_def_cfa_register %rsp

	.irp register, rdi, rsi, rdx, r10, r8, r9, rax, rbx, rcx
	pop	%\register
	.cfi_adjust_cfa_offset -8
	.endr
	.cfi_register %rip, %rcx
	.cfi_restore %rbx
	PASS	RED_ZONE
	jmp	*%rcx
END wrapper_visit

	.section .note.GNU-stack, "", @progbits
