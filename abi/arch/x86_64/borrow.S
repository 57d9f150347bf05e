#include <sys/syscall.h>

#include "abi/borrow.h"

#define SIG_BLOCK	0
#define SIG_SETMASK	2
#define MASK_SIZE	8

	.text
	.globl	borrow_entry, borrow_entry_end
	.hidden	borrow_entry, borrow_entry_end
	.type	borrow_entry, @function
borrow_entry:
	.cfi_startproc
	.cfi_undefined %rip
	cld
	mov	$SYS_rt_sigprocmask, %eax
	mov	$SIG_BLOCK, %edi
	lea	BORROW_BLOCK(%rsp), %rsi
	lea	BORROW_MASK(%rsp), %rdx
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

	add	$BORROW_HOME, %rsp
	.irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	pop	%\register
	.endr
	iretq				/* the flags, the stack and the address at once */
	.cfi_endproc
	.size	borrow_entry, . - borrow_entry
borrow_entry_end:

	.section .note.GNU-stack, "", @progbits
