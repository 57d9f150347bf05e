/*
 * The branches that liblatent takes for a hooked and for a recorded call, with nothing between
 * them. Each routine gets a struct site of paths.c in %r11.
 */
#define SITE_BODY	8
#define SITE_CALLBACK	16
#define ARGUMENTS_SIZE	72

.macro BEGIN name
	.globl	\name
	.type	\name, @function
	.p2align 6
\name:
.endm

.macro FOR_ARGUMENTS move
	.set .Lat, 0
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
	\move	%\register, .Lat(%rsp)
	.set .Lat, .Lat + 8
	.endr
.endm

.macro LOAD register, slot
	mov	\slot, \register
.endm

	.text
BEGIN bare_hook
	call	*SITE_CALLBACK(%r11)
	jmp	*SITE_BODY(%r11)

BEGIN saving_hook
	sub	$ARGUMENTS_SIZE, %rsp
	FOR_ARGUMENTS mov
	call	*SITE_CALLBACK(%r11)
	FOR_ARGUMENTS LOAD
	add	$ARGUMENTS_SIZE, %rsp
	jmp	*SITE_BODY(%r11)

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
