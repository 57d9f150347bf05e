#include <sys/syscall.h>

#include "abi/borrow.h"

#define SIG_BLOCK	0
#define SIG_SETMASK	2
#define MASK_SIZE	8
#define HOME_RAX	BORROW_HOME
#define HOME_RIP	(BORROW_HOME + 15 * 8)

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

	mov	RESUME_TIMED_OUT(%rsp), %rcx
	jrcxz	.Ladd_done
	test	%rax, %rax
	jg	.Lhome
	cmovz	%rcx, %rax
.Ladd_done:
	mov	RESUME_DONE(%rsp), %rcx
	jrcxz	.Lreturn
	add	%rcx, %rax
	cmp	%rcx, %rax
	cmovl	%rcx, %rax
.Lreturn:
	mov	%rax, HOME_RAX(%rsp)
	mov	RESUME_NEXT(%rsp), %rax
	mov	%rax, HOME_RIP(%rsp)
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
