/*
 * Edge thunks on x86-64.
 *
 *	 0	call	*edge.target
 *	 6	push	edge.return_address
 *	12	movl	$number, EXIT_EDGE(%rsp)
 *	20	jmp	*edge.exit
 *
 * The target starts with the site's %rsp, and finds the red zone as the client left it, down to
 * -120. The exit routine starts with that %rsp too, and with every register as the function left
 * it. It ends with ret, which the return predictor expects.
 */
#ifndef ARCH_EDGE_H
#define ARCH_EDGE_H

#include "edge/edge.h"

#define THUNK_SHIFT 5
#define THUNK_SIZE (1 << THUNK_SHIFT)
#define THUNK_RETURNED 6 /* where the function returns to */
#define THUNK_PUSHED 12  /* from this offset on, the return address is on the stack again */
#define EXIT_EDGE (-8)

/* An edge's own code starts with the edge's address, and has a thunk's call and push in it. */
#define EDGE_CODE_SIZE 512
#define EDGE_CODE_CALL 244

#ifdef __ASSEMBLER__
/* clang-format off */

/* Jumps to \label if \address lies in edge code or a thunk, with its offset there in \scratch. */
.macro IF_IN_THUNK address, scratch, label
	mov	\address, \scratch
	sub	edge_code_start(%rip), \scratch
	cmp	edge_space_size(%rip), \scratch
	jb	\label
.endm

/* Sets \edge to the edge of this \number. */
.macro EDGE_BY_NUMBER number, edge
	lea	(\number, \number, 2), \edge
	shl	$4, \edge
	add	edges(%rip), \edge
.endm

/*
 * Looks for the edge of the return address in %rax and the body in %rsi whose exit routine is \exit.
 * Leaves it in %rcx and its number in %edx, or jumps to \miss. Changes %rdi.
 */
.macro EDGE_FIND exit, miss
	lea	(%rax, %rsi, 2), %edx
	imul	$EDGE_HASH_FACTOR, %edx, %edx
	shr	$(32 - EDGE_HASH_BITS), %edx
	mov	edges(%rip), %rcx
	mov	-EDGE_BUCKET_BYTES(%rcx, %rdx, 4), %edx
	jmp	.Ltry\@
.Lnext\@:
	mov	EDGE_NEXT(%rcx), %edx
	test	%edx, %edx
	jz	\miss
.Ltry\@:
	EDGE_BY_NUMBER %rdx, %rcx
	cmp	EDGE_RETURN(%rcx), %rax
	jne	.Lnext\@
	cmp	EDGE_BODY(%rcx), %rsi
	jne	.Lnext\@
	lea	\exit(%rip), %rdi
	cmp	EDGE_EXIT(%rcx), %rdi
	jne	.Lnext\@
.endm

/* Sets \thunk to the thunk of this \number, which is lost. */
.macro THUNK_BY_NUMBER number, thunk
	shl	$THUNK_SHIFT, \number
	mov	edge_thunks(%rip), \thunk
	add	\number, \thunk
.endm

/* Drops the return address, which the red zone keeps for unwinders, and enters the thunk at \slot(%rsp). */
.macro EDGE_ENTER slot
	.cfi_remember_state
	add	$8, %rsp
	.cfi_adjust_cfa_offset -8
	jmp	*(\slot - 8)(%rsp)
	.cfi_restore_state
.endm

/* clang-format on */
#else
#include <stdint.h>

/* Whether unwinders can pass a thunk on this machine. */
#define arch_edges_work() 1

/* Encodes, into @code, the thunk that will lie at @address. */
void arch_edge_thunk(uint8_t *code, uintptr_t address, const struct edge *edge, uint32_t number);

/* The stack pointer that the site had, given an unwinder's address and stack pointer in a thunk. */
static inline uintptr_t arch_edge_sp(uintptr_t ip, uintptr_t sp)
{
	return ip % THUNK_SIZE < THUNK_PUSHED ? sp - sizeof(uintptr_t) : sp;
}

/*
 * Stands in for a thunk's frame and calls edge_resume(exception) as if from the thunk's caller. The
 * unwinder enters it with the exception and the return address in its two data registers.
 */
void edge_landing_pad(void);
#endif

#endif
