/*
 * Recording a call. Every register is kept, since a compiler that can see the callee may count on
 * any of them. What cannot be done here at once is left to record/call.c, which starts afresh.
 */
#include "arch_edge.h"
#include "arch_edge_code.h"
#include "arch_site.h"
#include "record/ring.h"
#include "record/watch.h"
#include "site/site.h"

/* The red zone. */
#define SAVED_RSI	(-48)
#define SAVED_RDI	(-56)

/* Edge code comes in at these labels, with the registers before them saved. */
.macro WAY_IN label
.ifnb \label
	.globl	\label
	.hidden	\label
\label:
.endif
.endm

.macro SAVE after_one, after_three
	mov	%rax, SAVED_RAX(%rsp)
	WAY_IN	\after_one
	mov	%rcx, SAVED_RCX(%rsp)
	mov	%rdx, SAVED_RDX(%rsp)
	WAY_IN	\after_three
	mov	%rsi, SAVED_RSI(%rsp)
	mov	%rdi, SAVED_RDI(%rsp)
.endm

.macro RESTORE
	RESTORE_THREE
	mov	SAVED_RSI(%rsp), %rsi
	mov	SAVED_RDI(%rsp), %rdi
.endm

/*
 * Starts the restartable sequence \name, which the kernel sends to \name\()_abort if it is
 * interrupted. Leaves the generation in %rax, the block in %rcx and its head in \head.
 */
.macro SEQUENCE_BEGIN name, head=%edi
	.pushsection .data.rel.ro, "aw"
	.p2align 5
\name\()_descriptor:
	.long	0, 0
	.quad	\name\()_start, \name\()_end - \name\()_start, \name\()_abort
	.popsection

	mov	ring@gottpoff(%rip), %rcx
	mov	rseq_cs_offset(%rip), %rax
	lea	\name\()_descriptor(%rip), %rdx
	mov	%rdx, %fs:(%rax)
\name\()_start:
	mov	recorder_process(%rip), %rax
	cmp	%fs:RING_FAST(%rcx), %rax
	jne	\name\()_abort
	mov	%fs:RING_BLOCK(%rcx), %rcx
	mov	BLOCK_HEAD(%rcx), \head
.endm

/* Stamps the event at the head. Reading the clock inside the sequence keeps a ring in time order. */
.macro STAMP kind, name
	mov	clock_tick(%rip), %rax
	test	%rax, %rax
	jz	.Lcounter\@
	cmp	BLOCK_STACK_LOW(%rcx), %rsp
	jb	\name\()_abort
	cmp	BLOCK_STACK_HIGH(%rcx), %rsp
	jae	\name\()_abort
	mov	(%rax), %rax
	mov	%rax, BLOCK_EVENTS(%rcx, %rdi)
	jmp	.Lstamped\@
.Lcounter\@:
	rdtsc
	mov	%eax, BLOCK_EVENTS(%rcx, %rdi)
	mov	%edx, BLOCK_EVENTS + 4(%rcx, %rdi)
.Lstamped\@:
	movb	\kind, BLOCK_EVENTS + 7(%rcx, %rdi)
.endm

.macro SEQUENCE_COMMIT name, head=%edi
	mov	\head, BLOCK_HEAD(%rcx)
\name\()_end:
.endm

/* The kernel wants the signature before the place it jumps to; as an operand it traps if run. */
.macro SEQUENCE_ABORT name
	.byte	0x0f, 0xb9, 0x3d
	.long	RSEQ_SIGNATURE
\name\()_abort:
.endm

/* These set %esi to an id, and the flags to whether it is positive. */
.macro ID_OF_EDGE
	mov	EDGE_TAG(%rsi), %esi
	test	%esi, %esi
.endm

.macro ID_OF_SITE
	mov	SITE_FUNCTION(%r11), %esi
	and	$((1 << EVENT_ID_BITS) - 1), %esi
.endm

/*
 * Records an event, or goes to \name\()_abort. An id that was read before the sequence could be an
 * earlier recording's.
 */
.macro RECORD kind, read_id, name
	SEQUENCE_BEGIN \name
	\read_id
	jle	\name\()_abort
	mov	%rsp, %rax
	shr	$EVENT_SP_SHIFT, %rax
	shl	$EVENT_ID_BITS, %rax
	or	%rax, %rsi
	cmp	$BLOCK_CAPACITY, %edi
	jae	\name\()_abort
	prefetchw PREFETCH_AHEAD(%rcx, %rdi)	/* the recorder's core read this line last */
	mov	%rsi, BLOCK_EVENTS + 8(%rcx, %rdi)
	STAMP	$\kind, \name
	add	$EVENT_SIZE, %edi
	SEQUENCE_COMMIT \name
.endm

/* Saves what a C function may change, but for %r11, and aligns the stack. %rbp + FRAME is the old %rsp. */
#define FRAME 96
.macro ENTER_C
	lea	CONTINUATION(%rsp), %rsp
	.cfi_adjust_cfa_offset -CONTINUATION
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp
	push	%\register
	.cfi_adjust_cfa_offset 8
	.endr
	.cfi_rel_offset %rbp, 0
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	and	$-16, %rsp
.endm

.macro LEAVE_C
	mov	%rbp, %rsp
	.cfi_def_cfa_register %rsp
	.irp register, rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop	%\register
	.cfi_adjust_cfa_offset -8
	.cfi_restore %rbp
	.endr
	lea	-CONTINUATION(%rsp), %rsp
	.cfi_adjust_cfa_offset CONTINUATION
.endm

BEGIN record_entry
	SAVE	record_entry_missed, record_entry_aborted
	mov	(%rsp), %rax
	mov	SITE_BODY(%r11), %rsi
	IF_IN_THUNK %rax, %rdx, .Lfrom_thunk
.Lcall:
	EDGE_FIND record_exit, .Lentry_abort
	THUNK_BY_NUMBER %rdx, %rax
	mov	%rax, CONTINUATION(%rsp)
	mov	%rcx, %rsi
	RECORD	EVENT_ENTRY, ID_OF_EDGE, .Lentry
	RESTORE
	mov	SAVED_R11(%rsp), %r11
	EDGE_ENTER CONTINUATION

.Lfrom_thunk:
	/* Under a thunk of ours this is a tail call, and that thunk will see the return. */
	sub	edge_code_size(%rip), %rdx
	jb	.Ltail_call
	shr	$THUNK_SHIFT, %edx
	EDGE_BY_NUMBER %rdx, %rcx
	lea	record_exit(%rip), %rdi
	cmp	EDGE_EXIT(%rcx), %rdi
	jne	.Lcall
.Ltail_call:
	mov	%rsi, CONTINUATION(%rsp)
	RECORD	EVENT_TAIL, ID_OF_SITE, .Ltail
	RESTORE
	mov	SAVED_R11(%rsp), %r11
	jmp	*CONTINUATION(%rsp)

	SEQUENCE_ABORT .Ltail
	jmp	.Lentry_abort
	SEQUENCE_ABORT .Lentry
	RESTORE
	jmp	record_entry_slow
END record_entry

BEGIN record_count
	mov	%rax, SAVED_RAX(%rsp)
	mov	%rcx, SAVED_RCX(%rsp)
	mov	%rdx, SAVED_RDX(%rsp)
	SEQUENCE_BEGIN .Lcount, %edx
	mov	SITE_FUNCTION(%r11), %eax
	and	$((1 << EVENT_ID_BITS) - 1), %eax
	jz	.Lcount_abort
	cmp	$BLOCK_CAPACITY, %edx
	jae	.Lcount_abort
	prefetchw PREFETCH_AHEAD(%rcx, %rdx)
	mov	%rax, BLOCK_EVENTS + 8(%rcx, %rdx)
	mov	clock_recent(%rip), %rax
	mov	(%rax), %rax
	mov	%rax, BLOCK_EVENTS(%rcx, %rdx)
	movb	$EVENT_COUNTED, BLOCK_EVENTS + 7(%rcx, %rdx)
	add	$EVENT_SIZE, %edx
	SEQUENCE_COMMIT .Lcount, %edx
	mov	SITE_BODY(%r11), %rax
	mov	%rax, CONTINUATION(%rsp)
	RESTORE_THREE
	mov	SAVED_R11(%rsp), %r11
	jmp	*CONTINUATION(%rsp)

	SEQUENCE_ABORT .Lcount
	RESTORE_THREE
	jmp	record_entry_slow
END record_count

BEGIN record_entry_slow
	ENTER_C
	mov	%r11, %rdi
	lea	FRAME(%rbp), %rsi
	mov	%rsi, %rdx
	mov	%rbp, %rcx
	call	record_enter
	mov	%rax, FRAME + CONTINUATION(%rbp)
	LEAVE_C
	/* It gave a thunk or the body. */
	mov	SITE_BODY(%r11), %r11
	cmp	CONTINUATION(%rsp), %r11
	mov	SAVED_R11(%rsp), %r11
	je	1f
	EDGE_ENTER CONTINUATION
1:	jmp	*CONTINUATION(%rsp)
END record_entry_slow

BEGIN record_exit
	SAVE	, record_exit_aborted
	mov	EXIT_EDGE(%rsp), %edx
	EDGE_BY_NUMBER %rdx, %rsi
	RECORD	EVENT_EXIT, ID_OF_EDGE, .Lexit
	RESTORE
	ret

	SEQUENCE_ABORT .Lexit
	RESTORE
	ENTER_C
	mov	FRAME + EXIT_EDGE(%rbp), %edx
	EDGE_BY_NUMBER %rdx, %rdi
	lea	FRAME(%rbp), %rsi
	mov	%rbp, %rdx
	call	record_leave
	LEAVE_C
	ret
END record_exit

BEGIN record_watch
	jmp	record_entry_slow
	WAY_IN	record_watch_missed
	mov	SAVED_RAX(%rsp), %rax
	jmp	record_entry_slow
END record_watch

/*
 * A watched edge's code goes on here after each event, with its time. Puts that in %rax and the
 * call's own struct open_call in %rcx, or jumps to \miss.
 */
.macro WATCH_FIND miss
	shl	$32, %rdx
	or	%rdx, %rax
	movabs	$WATCH_HASH_FACTOR, %rcx
	imul	%rsp, %rcx
	shr	$(64 - WATCH_BUCKET_BITS), %rcx
	shl	$WATCH_BUCKET_SHIFT, %ecx
	add	open_calls(%rip), %rcx
	mov	recorder_process + 4(%rip), %edx	/* the epoch */
	shl	$WATCH_EPOCH_SHIFT, %rdx
	or	%rsp, %rdx
	cmp	WATCH_KEY(%rcx), %rdx
	jne	\miss
.endm

BEGIN record_watch_entered
	WATCH_FIND .Lentered_slowly
	mov	SITE_FUNCTION(%r11), %edx
	cmp	WATCH_WORD(%rcx), %edx
	jne	.Lentered_slowly
	mov	%rax, WATCH_START(%rcx)
	mov	ring@gottpoff(%rip), %rcx
	cmp	%fs:RING_PROTECTED(%rcx), %rsp		/* as fold_protect() */
	jb	1f
	mov	%rsp, %fs:RING_PROTECTED(%rcx)
1:	RESTORE_THREE
	mov	SAVED_R11(%rsp), %r11
	jmp	*CONTINUATION(%rsp)

.Lentered_slowly:
	RESTORE_THREE
	ENTER_C
	mov	%r11, %rdi
	lea	FRAME(%rbp), %rsi
	call	record_hot_entry
	LEAVE_C
	mov	SAVED_R11(%rsp), %r11
	jmp	*CONTINUATION(%rsp)
END record_watch_entered

BEGIN record_watch_left
	WATCH_FIND .Lleft_slowly
	mov	%rax, %rdx
	sub	WATCH_START(%rcx), %rdx
	cmp	WATCH_SHORT(%rcx), %rdx
	jae	.Lleft_slowly
	mov	ring@gottpoff(%rip), %rdx
	cmp	%fs:RING_PROTECTED(%rdx), %rsp		/* as fold_unprotect() */
	ja	.Lleft_slowly
	jb	1f
	movq	$0, %fs:RING_PROTECTED(%rdx)
1:	movq	$0, WATCH_START(%rcx)
	RESTORE_THREE
	ret

.Lleft_slowly:
	mov	%rax, CONTINUATION(%rsp)
	RESTORE_THREE
	ENTER_C
	lea	FRAME(%rbp), %rdi
	mov	FRAME + CONTINUATION(%rbp), %rsi
	call	record_hot_exit
	LEAVE_C
	ret
END record_watch_left

BEGIN record_lock_exit
	jmp	record_exit
END record_lock_exit

BEGIN arch_ring_append
	mov	%rdi, %r8			/* the events */
	shl	$4, %esi			/* their size */
	mov	%edx, %r9d			/* the kind */
	SEQUENCE_BEGIN .Lappend
	shr	$32, %rax			/* the epoch */
	cmp	(%r8), %rax
	jne	.Lappend_abort
	lea	(%rdi, %rsi), %r10
	cmp	$BLOCK_CAPACITY, %r10
	ja	.Lappend_abort
	lea	BLOCK_EVENTS(%rcx, %rdi), %r11
	prefetchw PREFETCH_AHEAD(%r11)
1:	mov	-8(%r8, %rsi), %rax
	mov	%rax, -8(%r11, %rsi)
	sub	$8, %esi
	cmp	$8, %esi
	ja	1b
	STAMP	%r9b, .Lappend
	mov	%r10d, %edi
	SEQUENCE_COMMIT .Lappend
	mov	$1, %eax
	ret

	SEQUENCE_ABORT .Lappend
	xor	%eax, %eax
	ret
END arch_ring_append

	.section .note.GNU-stack, "", @progbits
