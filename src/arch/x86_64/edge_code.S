/*
 * The patterns of an edge's own code. They are never run here: record/edge_code.c has one copied,
 * with the blanks filled in. It does what record_entry, the thunk and record_exit do together, and
 * leaves all else to them.
 */
#include "arch_edge.h"
#include "arch_edge_code.h"
#include "arch_site.h"
#include "record/call.h"
#include "record/ring.h"

#define WAYS_OUT	31		/* bytes before the entry, where short jumps reach them */
#define BLANK32		0x7fffffff	/* so that the long form is chosen */
#define BLANK64		0x7fffffffffffffff

/* The instruction before this ends in a blank. */
.macro BLANK kind
.Lblank\@:
	.pushsection .rodata.edge_code_blanks, "a"
	.short	\kind, (.Lblank\@ - edge_code_patterns)
	.popsection
.endm

/* A struct rseq_cs. Its addresses count from the start of the code until it is copied. */
.macro DESCRIPTOR name, base
\name\()_descriptor:
	.long	0, 0
	.quad	\name\()_start - \base
	BLANK	BLANK_ADD_BASE
	.quad	\name\()_end - \name\()_start, \name\()_abort - \base
	BLANK	BLANK_ADD_BASE
.endm

/* As RECORD in record_call.S, with %rax saved already. It leaves the counter in %edx and %eax. */
.macro RECORD kind, pattern, name
	mov	%rcx, SAVED_RCX(%rsp)
	mov	%rdx, SAVED_RDX(%rsp)
	lea	\name\()_descriptor(%rip), %rax
	mov	%rax, %fs:0
	BLANK	BLANK_RSEQ
\name\()_start:
	movabs	BLANK64, %rax
	BLANK	BLANK_GENERATION
	cmp	%fs:RING_FAST, %rax
	BLANK	BLANK_ADD_RING
	jne	\name\()_abort
	mov	%fs:RING_BLOCK, %rcx
	BLANK	BLANK_ADD_RING
	mov	BLOCK_HEAD(%rcx), %eax
	cmp	%fs:RING_ROOM + 4 * (\pattern & PATTERN_TICK), %eax
	BLANK	BLANK_ADD_RING
	jae	\name\()_abort
	mov	EDGE_TAG(%rip), %edx
	BLANK	BLANK_ADD_EDGE
.if \pattern == PATTERN_WATCHED
	xor	$(TAG_SLOW | TAG_WATCHED), %edx
	cmp	$(1 << EVENT_ID_BITS), %edx
	jae	\name\()_abort
.else
	test	%edx, %edx
	jle	\name\()_abort
.endif
.if \pattern == PATTERN_TICK
	cmp	BLOCK_STACK_LOW(%rcx), %rsp
	jb	\name\()_abort
	cmp	BLOCK_STACK_HIGH(%rcx), %rsp
	jae	\name\()_abort
.endif
	add	%rax, %rcx
.if \kind == EVENT_ENTRY
	prefetchw PREFETCH_AHEAD(%rcx)
.endif
	mov	%rsp, %rax
	shr	$EVENT_SP_SHIFT, %rax
	shl	$EVENT_ID_BITS, %rax
	or	%rdx, %rax
	mov	%rax, BLOCK_EVENTS + 8(%rcx)
.if \pattern == PATTERN_TICK
	movabs	BLANK64, %rax
	BLANK	BLANK_TICK
	mov	(%rax), %rax
	mov	%rax, BLOCK_EVENTS(%rcx)
.else
	rdtsc
	mov	%eax, BLOCK_EVENTS(%rcx)
	mov	%edx, BLOCK_EVENTS + 4(%rcx)
.endif
	movb	$\kind, BLOCK_EVENTS + 7(%rcx)
	mov	%fs:RING_BLOCK, %rcx
	BLANK	BLANK_ADD_RING
	addl	$EVENT_SIZE, BLOCK_HEAD(%rcx)
\name\()_end:
.endm

.macro ABORT name
	.byte	0x0f, 0xb9, 0x3d
	.long	RSEQ_SIGNATURE
\name\()_abort:
.endm

.macro GO_TO routine, scratch=%rax
	movabs	$BLANK64, \scratch
	BLANK	\routine
	jmp	*\scratch
.endm

/* Unwinders go by EDGE_CODE_CALL, so @start is chosen for the entry to end just there. */
.macro PATTERN name, pattern, start
	.balign	EDGE_CODE_SIZE, 0xcc
\name:
	.quad	0
	BLANK	BLANK_EDGE

	.org	\name + \start - WAYS_OUT, 0xcc
	ABORT	.L\name\()_enter
	GO_TO	BLANK_ENTRY
.L\name\()_miss:
	GO_TO	BLANK_MISS

	.org	\name + \start, 0xcc
\name\()_entry:
	mov	%rax, SAVED_RAX(%rsp)
	mov	EDGE_RETURN(%rip), %rax
	BLANK	BLANK_ADD_EDGE
	cmp	(%rsp), %rax
	.byte	0x0f, 0x85		/* jne, in its long form */
	.long	.L\name\()_miss - . - 4
	BLANK	BLANK_NEXT
	RECORD	EVENT_ENTRY, \pattern, .L\name\()_enter
.if \pattern == PATTERN_WATCHED
	lea	1f(%rip), %rcx
	mov	%rcx, CONTINUATION(%rsp)
	GO_TO	BLANK_ENTERED, %rcx
.else
	RESTORE_THREE
	mov	SAVED_R11(%rsp), %r11
.endif
	.org	\name + EDGE_CODE_CALL - 4, 0x90
1:	add	$8, %rsp
	call	*EDGE_TARGET(%rip)
	BLANK	BLANK_ADD_EDGE
	push	EDGE_RETURN(%rip)
	BLANK	BLANK_ADD_EDGE
	mov	%rax, SAVED_RAX(%rsp)
	RECORD	EVENT_EXIT, \pattern, .L\name\()_leave
.if \pattern == PATTERN_WATCHED
	GO_TO	BLANK_LEFT, %rcx
.else
	RESTORE_THREE
	ret
.endif

	ABORT	.L\name\()_leave
	movl	$BLANK32, EXIT_EDGE(%rsp)
	BLANK	BLANK_NUMBER
	GO_TO	BLANK_EXIT

	.balign	32, 0xcc
	DESCRIPTOR .L\name\()_enter, \name
	DESCRIPTOR .L\name\()_leave, \name
	.org	\name + EDGE_CODE_SIZE, 0xcc
.endm

	.section .rodata.edge_code_blanks, "a"
	.globl	edge_code_blanks, edge_code_patterns
	.hidden	edge_code_blanks, edge_code_patterns
	.balign	2
edge_code_blanks:

	.text
	.balign	EDGE_CODE_SIZE
edge_code_patterns:
	PATTERN	edge_code_counter, PATTERN_COUNTER, EDGE_CODE_COUNTER_START
	PATTERN	edge_code_tick, PATTERN_TICK, EDGE_CODE_TICK_START
	PATTERN	edge_code_watched, PATTERN_WATCHED, EDGE_CODE_WATCHED_START

	.section .rodata.edge_code_blanks, "a"
	.short	BLANK_NONE, 0

	.section .note.GNU-stack, "", @progbits
