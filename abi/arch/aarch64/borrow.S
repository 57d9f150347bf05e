#include <sys/syscall.h>

#include "abi/arch/aarch64/home.h"
#include "abi/borrow.h"

#define SIG_BLOCK	0
#define SIG_SETMASK	2
#define MASK_SIZE	8
#define SAVED(n)	(BORROW_HOME + HOME_REGISTERS + 8 * (n))

	.text
	.globl	borrow_entry, borrow_entry_end
	.hidden	borrow_entry, borrow_entry_end
	.type	borrow_entry, %function
	.balign	4
borrow_entry:
	.cfi_startproc
	.cfi_undefined x30
	mov	x0, #SIG_BLOCK
	add	x1, sp, #BORROW_BLOCK
	add	x2, sp, #BORROW_MASK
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
	/* The signal mask and the alternate stack are to stay as they are. */
	ldr	x0, [sp, #BORROW_MASK]
	str	x0, [sp, #BORROW_HOME + HOME_MASK]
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
borrow_entry_end:

	/* Nothing branches to it, so it suits guarded pages. */
	.section .note.gnu.property, "a", %note
	.balign	8
	.long	4, 16, 5
	.asciz	"GNU"
	.long	0xc0000000, 4, 3, 0

	.section .note.GNU-stack, "", %progbits
