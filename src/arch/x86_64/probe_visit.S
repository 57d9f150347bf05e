/*
 * A probe's code calls this with its stub in %r11. Above the return address lie the program's %r11
 * and the red zone.
 */
#include "abi/entry.h"
#include "arch_probe.h"
#include "arch_site.h"
#include "site/site.h"

#define FRAME		(8 + ENTRY_PROBE_DEPTH)
#define REGISTERS	(ARCH_PROBE_REGISTERS * 8)
#define BELOW_STUB	(8 + REGISTERS)

.macro SAVE register
	push	%\register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %\register, 0
.endm

.macro RESTORE register
	pop	%\register
	.cfi_adjust_cfa_offset -8
	.cfi_restore %\register
.endm

BEGIN probe_visit
	pushf
	.cfi_adjust_cfa_offset 8
	cld
	/* In the order of DWARF's numbers. The places of %r11 and %rsp are filled below. */
	.irp register, r15, r14, r13, r12
	SAVE	\register
	.endr
	PASS	-8
	.irp register, r10, r9, r8
	SAVE	\register
	.endr
	PASS	-8
	.irp register, rbp, rdi, rsi, rbx, rcx, rdx, rax
	SAVE	\register
	.endr
	mov	BELOW_STUB + 8(%rsp), %rax
	mov	%rax, 11 * 8(%rsp)
	lea	BELOW_STUB + FRAME(%rsp), %rax
	mov	%rax, 7 * 8(%rsp)

	mov	%rsp, %rbx
	.cfi_def_cfa_register %rbx
	mov	PROBE_STUB_SITE(%r11), %rdi
	mov	SITE_OPS(%rdi), %rax
	lea	site_resume(%rip), %rcx
	cmp	%rax, %rcx
	je	1f
	mov	%r11, %rdi
	mov	%rsp, %rsi
	and	$-16, %rsp
	call	*%rax
	mov	%rbx, %rsp
1:	.cfi_def_cfa_register %rsp

	.irp register, rax, rdx, rcx, rbx, rsi, rdi, rbp
	RESTORE	\register
	.endr
	PASS	8
	.irp register, r8, r9, r10
	RESTORE	\register
	.endr
	PASS	8
	.irp register, r12, r13, r14, r15
	RESTORE	\register
	.endr
	popf
	.cfi_adjust_cfa_offset -8
	ret
END probe_visit

	.section .note.GNU-stack, "", @progbits
