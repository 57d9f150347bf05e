/* Empty functions whose sites lead straight to the least that a hook's code can be. */
#define FRAME		88
#define GUARD		64
#define GUARD_PREVIOUS	72

.macro FOR_ARGUMENTS move
	.set .Lat, 0
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10
	\move	%\register, .Lat(%rsp)
	.set .Lat, .Lat + 8
	.endr
.endm

.macro LOAD register, slot
	mov	\slot, \register
.endm

/* A guard tells detaching that the callback runs, and longjmp to end that. Nothing is checked. */
.macro HOOKED name, saves, guards
	.globl	\name
	.p2align 6
\name:
	{disp32} jmp 2f
1:	ret

	.p2align 9
2:	sub	$FRAME, %rsp
	.if \saves
	FOR_ARGUMENTS mov
	.endif
	.if \guards
	mov	%rsp, GUARD(%rsp)
	movq	$0, GUARD_PREVIOUS(%rsp)
	mov	%rsp, %fs:cleanups@tpoff
	mov	%rsp, %fs:mark@tpoff
	.endif
	call	callback
	.if \guards
	movq	$0, %fs:mark@tpoff
	movq	$0, %fs:cleanups@tpoff
	.endif
	.if \saves
	FOR_ARGUMENTS LOAD
	.endif
	add	$FRAME, %rsp
	jmp	1b
.endm

	.text
HOOKED	bare_hook, 0, 0
HOOKED	saving_hook, 1, 0
HOOKED	guarded_hook, 1, 1

	.p2align 6
callback:
	ret

	.section .tbss, "awT", @nobits
	.p2align 6
cleanups:
	.zero	64
mark:
	.zero	8

	.section .note.GNU-stack, "", @progbits
