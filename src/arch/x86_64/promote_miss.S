/*
 * From a module's bridge to promote_sample() and back, with every register and flag as it was. The
 * pushes build struct arch_miss. The library leaves the vector registers and errno alone.
 */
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

	.text
	.globl	arch_promote_miss
	.hidden	arch_promote_miss
	.type	arch_promote_miss, @function
	.p2align 4
arch_promote_miss:
	.cfi_startproc
	pushfq
	.cfi_adjust_cfa_offset 8
.irp register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp
	SAVE	\register
.endr
	push	%rsp			/* keeps the registers' numbering */
	.cfi_adjust_cfa_offset 8
.irp register, rbx, rdx, rcx, rax
	SAVE	\register
.endr

	mov	%rsp, %rdi
	mov	%rsp, %rbx		/* a jump may come with any alignment */
	.cfi_def_cfa_register %rbx
	and	$-16, %rsp
	cld
	call	promote_sample
	mov	%rbx, %rsp
	.cfi_def_cfa_register %rsp

.irp register, rax, rcx, rdx, rbx
	RESTORE	\register
.endr
	add	$8, %rsp
	.cfi_adjust_cfa_offset -8
.irp register, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	RESTORE	\register
.endr
	popfq
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
	.size	arch_promote_miss, . - arch_promote_miss

	.section .note.GNU-stack, "", @progbits
