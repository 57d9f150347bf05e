/*
 * The branches that liblatent takes for a recorded call, with nothing between them. The routine
 * gets a struct site of paths.c in %r11.
 */
#define SITE_BODY	8

.macro BEGIN name
	.globl	\name
	.type	\name, @function
	.p2align 6
\name:
.endm

	.text
/* The body is empty, so a register can keep the return address. */
BEGIN bare_recorder
	pop	%r10
	jmp	*thunk_address(%rip)

	.p2align 6
thunk:
	call	*SITE_BODY(%r11)
	push	%r10
	jmp	*exit_address(%rip)

	.p2align 6
exit:
	ret

	.data
thunk_address:
	.quad	thunk
exit_address:
	.quad	exit

	.section .note.GNU-stack, "", @progbits
