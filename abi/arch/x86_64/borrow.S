#include <sys/syscall.h>

#include "abi/borrow.h"

#define SIG_BLOCK	0
#define SIG_SETMASK	2
#define MASK_SIZE	8
#define HOME_RAX	BORROW_HOME

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression	0x10
#define DW_OP_deref		0x06
#define DW_OP_breg_rsp		0x77
#define RIP			16

	.section .text.borrow, "ax"
	.globl	borrow_entry, borrow_resume, borrow_syscall, borrow_end
	.hidden	borrow_entry, borrow_resume, borrow_syscall, borrow_end
	.type	borrow_entry, @function
borrow_entry:
	.cfi_startproc
	.cfi_undefined %rip
	/* The tracer has done this too, unless it was killed first. */
	cld
	mov	$SYS_rt_sigprocmask, %eax
	mov	$SIG_BLOCK, %edi
	lea	BORROW_BLOCK(%rsp), %rsi
	xor	%edx, %edx
	mov	$MASK_SIZE, %r10d
	syscall

	mov	BORROW_ARGUMENTS(%rsp), %rdi
	mov	BORROW_ARGUMENTS + 8(%rsp), %rsi
	mov	BORROW_ARGUMENTS + 16(%rsp), %rdx
	mov	BORROW_ARGUMENTS + 24(%rsp), %rcx
	call	*BORROW_FUNCTION(%rsp)
	mov	%eax, BORROW_RESULT(%rsp)
	mov	BORROW_REPLY(%rsp), %rcx
	jrcxz	1f
	mov	BORROW_RESULT(%rsp), %rax
	mov	%rax, (%rcx)
1:
	/* A tracer that is still there takes over after this call. */
	mov	$SYS_rt_sigprocmask, %eax
	mov	$SIG_SETMASK, %edi
	lea	BORROW_MASK(%rsp), %rsi
	xor	%edx, %edx
	mov	$MASK_SIZE, %r10d
	syscall

.Lhome:
	movq	$0, RESUME_SP(%rsp)
	add	$BORROW_HOME, %rsp
	.irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	pop	%\register
	.endr
	iretq				/* the flags, the stack and the address at once */
	.cfi_endproc
	.size	borrow_entry, . - borrow_entry

	.type	borrow_resume, @function
borrow_resume:
	/* The thread may wait here for long, and be cancelled. */
	.cfi_startproc
	.cfi_escape DW_CFA_def_cfa_expression, 3, DW_OP_breg_rsp, RESUME_SP, DW_OP_deref
	.cfi_escape DW_CFA_expression, RIP, 2, DW_OP_breg_rsp, RESUME_NEXT
	syscall

	mov	RESUME_STEP(%rsp), %r11
	cmpq	$0, RESUME_STEP_SPAN(%r11)
	je	.Ladd_done
	mov	RESUME_STEP_TALLY_AT(%r11), %rcx
	jrcxz	.Ljudge
	test	%rax, %rax
	jle	.Ljudge
	mov	RESUME_STEP_TALLY(%r11), %edx
	add	%eax, %edx
	mov	%edx, (%rcx)
.Ljudge:
	mov	%rax, %rdx
	sub	RESUME_STEP_LEAST(%r11), %rdx
	cmp	RESUME_STEP_SPAN(%r11), %rdx
	jae	.Lend_early
	movzwl	RESUME_EVENTS(%rsp), %edx
	test	%edx, RESUME_STEP_FAILURES(%r11)
	jz	.Lnext_step
	cmpl	$0, RESUME_INPUT(%rsp)
	je	.Lend_early
.Lnext_step:
	add	$RESUME_STEP_SIZE, %r11
	mov	%r11, RESUME_STEP(%rsp)
	mov	RESUME_STEP_NUMBER(%r11), %rax
	mov	RESUME_STEP_ARGUMENTS(%r11), %rdi
	mov	RESUME_STEP_ARGUMENTS + 8(%r11), %rsi
	mov	RESUME_STEP_ARGUMENTS + 16(%r11), %rdx
	mov	RESUME_STEP_ARGUMENTS + 24(%r11), %r10
	mov	RESUME_STEP_ARGUMENTS + 32(%r11), %r8
	mov	RESUME_STEP_ARGUMENTS + 40(%r11), %r9
	jmp	borrow_resume

.Lend_early:
	test	%rax, %rax
	cmovns	RESUME_TIMED_OUT(%rsp), %rax
.Ladd_done:
	mov	RESUME_DONE(%rsp), %rcx
	jrcxz	.Lreturn
	add	%rcx, %rax
	cmp	%rcx, %rax
	cmovl	%rcx, %rax
.Lreturn:
	mov	%rax, HOME_RAX(%rsp)
	jmp	.Lhome
	.cfi_endproc
	.size	borrow_resume, . - borrow_resume

	.type	borrow_syscall, @function
borrow_syscall:
	.cfi_startproc
	push	%rdi
	.cfi_adjust_cfa_offset 8
	mov	(%rdi), %rax
	mov	16(%rdi), %rsi
	mov	24(%rdi), %rdx
	mov	32(%rdi), %r10
	mov	40(%rdi), %r8
	mov	48(%rdi), %r9
	mov	8(%rdi), %rdi
	syscall
	pop	%rdi
	.cfi_adjust_cfa_offset -8
	mov	%rax, (%rdi)
	ret
	.cfi_endproc
	.size	borrow_syscall, . - borrow_syscall
borrow_end:

	.section .note.GNU-stack, "", @progbits
