#include <sys/syscall.h>

#include "abi/arch/aarch64/home.h"
#include "abi/borrow.h"

#define SIG_BLOCK	0
#define SIG_SETMASK	2
#define MASK_SIZE	8
#define SAVED(n)	(BORROW_HOME + HOME_REGISTERS + 8 * (n))

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression	0x10
#define DW_OP_deref		0x06
#define DW_OP_breg_sp		0x8f
#define OTHER_RETURN_COLUMN	96	/* libgcc's, for frames in which x30 is live */

	.section .text.borrow, "ax"
	.globl	borrow_entry, borrow_resume, borrow_syscall, borrow_end
	.hidden	borrow_entry, borrow_resume, borrow_syscall, borrow_end
	.type	borrow_entry, %function
	.balign	4
borrow_entry:
	.cfi_startproc
	.cfi_undefined x30
	/* The tracer has done this too, unless it was killed first. */
	mov	x0, #SIG_BLOCK
	add	x1, sp, #BORROW_BLOCK
	mov	x2, #0
	mov	x3, #MASK_SIZE
	mov	x8, #SYS_rt_sigprocmask
	svc	#0

	ldp	x0, x1, [sp, #BORROW_ARGUMENTS]
	ldp	x2, x3, [sp, #BORROW_ARGUMENTS + 16]
	ldr	x4, [sp, #BORROW_FUNCTION]
	blr	x4
	str	w0, [sp, #BORROW_RESULT]
	ldp	x1, x0, [sp, #BORROW_REPLY]
	cbz	x1, 1f
	stlr	x0, [x1]
1:
	/*
	 * A tracer that is still there takes over after this call, which fails for its size. It only
	 * has the kernel note the thread's own x0 and x7: see registers_resume_syscall().
	 */
	ldr	x0, [sp, #SAVED(0)]
	ldr	x7, [sp, #SAVED(7)]
	add	x1, sp, #BORROW_MASK
	mov	x2, #0
	mov	x3, #0
	mov	x8, #SYS_rt_sigprocmask
	svc	#0

	mov	x0, #SIG_SETMASK
	add	x1, sp, #BORROW_MASK
	mov	x2, #0
	mov	x3, #MASK_SIZE
	mov	x8, #SYS_rt_sigprocmask
	svc	#0

	ldr	x0, [sp, #BORROW_HOME + HOME_RESTARTS]
	cbnz	x0, .Lrestart
.Lhome:
	str	xzr, [sp, #RESUME_SP]
	/* The signal mask and the alternate stack are to stay as they are. */
	mov	x0, #SIG_BLOCK
	mov	x1, #0
	add	x2, sp, #BORROW_HOME + HOME_MASK
	mov	x3, #MASK_SIZE
	mov	x8, #SYS_rt_sigprocmask
	svc	#0
	mov	x0, #0
	add	x1, sp, #BORROW_HOME + HOME_STACK
	mov	x8, #SYS_sigaltstack
	svc	#0
	add	sp, sp, #BORROW_HOME + HOME_FRAME
	mov	x8, #SYS_rt_sigreturn
	svc	#0

.Lrestart:
	.irp n, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20
	ldr	x\n, [sp, #SAVED(\n)]
	.endr
	.irp n, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	ldr	x\n, [sp, #SAVED(\n)]
	.endr
	ldr	x8, [sp, #SAVED(33)]
	msr	nzcv, x8
	ldr	x0, [sp, #SAVED(32)]
	ldr	x8, [sp, #SAVED(31)]
	mov	sp, x8
	mov	x8, #SYS_restart_syscall
	ret	x0
	.cfi_endproc
	.size	borrow_entry, . - borrow_entry

	.type	borrow_resume, %function
borrow_resume:
	/* The thread may wait here for long, and be cancelled. */
	.cfi_startproc
	.cfi_return_column OTHER_RETURN_COLUMN
	.cfi_escape DW_CFA_def_cfa_expression, 3, DW_OP_breg_sp, RESUME_SP, DW_OP_deref
	.cfi_escape DW_CFA_expression, OTHER_RETURN_COLUMN, 2, DW_OP_breg_sp, RESUME_NEXT
	svc	#0

	ldr	x8, [sp, #RESUME_STEP]
	ldp	x1, x2, [x8, #RESUME_STEP_LEAST]	/* and the span */
	cbz	x2, .Ladd_done
	ldr	x3, [x8, #RESUME_STEP_TALLY_AT]
	ldp	w4, w5, [x8, #RESUME_STEP_TALLY]	/* and the failures */
	cbz	x3, .Ljudge
	cmp	x0, #0
	b.le	.Ljudge
	add	w4, w4, w0
	str	w4, [x3]
.Ljudge:
	sub	x1, x0, x1
	cmp	x1, x2
	b.hs	.Lend_early
	ldrh	w1, [sp, #RESUME_EVENTS]
	tst	w1, w5
	b.eq	.Lnext_step
	ldr	w1, [sp, #RESUME_INPUT]
	cbz	w1, .Lend_early
.Lnext_step:
	add	x8, x8, #RESUME_STEP_SIZE
	str	x8, [sp, #RESUME_STEP]
	ldp	x0, x1, [x8, #RESUME_STEP_ARGUMENTS]
	ldp	x2, x3, [x8, #RESUME_STEP_ARGUMENTS + 16]
	ldp	x4, x5, [x8, #RESUME_STEP_ARGUMENTS + 32]
	ldr	x8, [x8, #RESUME_STEP_NUMBER]
	b	borrow_resume

.Lend_early:
	tbnz	x0, #63, .Ladd_done
	ldr	x0, [sp, #RESUME_TIMED_OUT]
.Ladd_done:
	ldr	x1, [sp, #RESUME_DONE]
	cbz	x1, .Lreturn
	bic	x0, x0, x0, asr #63
	add	x0, x0, x1
.Lreturn:
	str	x0, [sp, #SAVED(0)]
	b	.Lhome
	.cfi_endproc
	.size	borrow_resume, . - borrow_resume

	.type	borrow_syscall, %function
borrow_syscall:
	.cfi_startproc
	hint	#34			/* bti c */
	mov	x9, x0
	ldp	x8, x0, [x9]
	ldp	x1, x2, [x9, #16]
	ldp	x3, x4, [x9, #32]
	ldr	x5, [x9, #48]
	svc	#0
	str	x0, [x9]
	ret
	.cfi_endproc
	.size	borrow_syscall, . - borrow_syscall
borrow_end:

	/* It suits guarded pages. */
	.section .note.gnu.property, "a", %note
	.balign	8
	.long	4, 16, 5
	.asciz	"GNU"
	.long	0xc0000000, 4, 3, 0

	.section .note.GNU-stack, "", %progbits
