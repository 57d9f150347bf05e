#include "arch_site.h"

/* %rax holds the exception and %rdx the return address. */
BEGIN edge_landing_pad
	.cfi_def_cfa_offset 0
	.cfi_register %rip, %rdx
	push	%rdx
	.cfi_def_cfa_offset 8
	.cfi_offset %rip, -8
	push	%rbp			/* a caller of a local function may have left the stack misaligned */
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	and	$-16, %rsp
	mov	%rax, %rdi
	call	edge_resume
	ud2
END edge_landing_pad

	.section .note.GNU-stack, "", @progbits
