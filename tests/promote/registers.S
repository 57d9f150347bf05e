/*
 * For each register, a call, a jump and a conditional jump through its thunk. Each probe loads all
 * registers and the flags from `before`, branches to `target`, and stores them to `after`.
 */
#define ALL rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define FLAGS 120
#define FIRST_VECTOR 128
#define RED_ZONE 384

.macro PROBE op, reg, index
	.pushsection .data
	.quad	1f, \index
	.popsection
1:	call	load
	.ifc \op, call
	call	__x86_indirect_thunk_\reg
	ret
	.else
	\op	__x86_indirect_thunk_\reg
	jmp	__x86_indirect_thunk_\reg
	.endif
.endm

	.text
load:
	pushq	before + FLAGS(%rip)
	popfq
.irp n, VECTORS
	movups	before + FIRST_VECTOR + 16 * \n(%rip), %xmm\n
.endr
	.set at, 0
.irp reg, ALL
	mov	before + at(%rip), %\reg
	.set at, at + 8
.endr
	/* The caller's red zone, but for the word that any retpoline takes. */
	.set at, 8
.rept 15
	mov	%r15, -at(%rsp)
	.set at, at + 8
.endr
	ret

store:
	.set at, 0
.irp reg, ALL
	mov	%\reg, after + at(%rip)
	.set at, at + 8
.endr
	.set at, 0
.rept 15
	mov	-16 - at(%rsp), %rax
	mov	%rax, after + RED_ZONE + at(%rip)
	.set at, at + 8
.endr
	pushfq
	popq	after + FLAGS(%rip)
.irp n, VECTORS
	movups	%xmm\n, after + FIRST_VECTOR + 16 * \n(%rip)
.endr
	ret

	.globl	landings
	.data
landings:
.irp n, 0, 1, 2
	.quad	landing\n
	.text
landing\n:
	movl	$\n, landed(%rip)
	jmp	store
	.data
.endr

	.globl	probes
probes:
	.text
.irp op, call, jmp, jz
	.set index, 0
.irp reg, ALL
	PROBE	\op, \reg, index
	.set index, index + 1
.endr
.endr

/* void run_probe(const void *probe) */
	.globl	run_probe
run_probe:
.irp reg, rbx, rbp, r12, r13, r14, r15
	push	%\reg
.endr
	call	*%rdi
.irp reg, r15, r14, r13, r12, rbp, rbx
	pop	%\reg
.endr
	ret

	.section .note.GNU-stack, "", @progbits
