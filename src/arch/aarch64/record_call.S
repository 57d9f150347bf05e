/* Recording a call. What cannot be done here at once is left to record/call.c, which starts afresh. */
#include "arch_edge.h"
#include "arch_site.h"
#include "arch_vectors.h"
#include "record/ring.h"
#include "site/site.h"

#define SAVED		48
#define RSEQ_SIGNATURE	0xd428bc00	/* the one that glibc registers: a brk */
#define PREFETCH_AHEAD	512

.macro SAVE
	stp	x0, x1, [sp, #-SAVED]!
	.cfi_def_cfa_offset SAVED
	stp	x2, x3, [sp, #16]
	stp	x4, x5, [sp, #32]
.endm

.macro RESTORE
	ldp	x4, x5, [sp, #32]
	ldp	x2, x3, [sp, #16]
	ldp	x0, x1, [sp], #SAVED
	.cfi_def_cfa_offset 0
.endm

/*
 * Starts the restartable sequence \name, which the kernel sends to \name\()_abort if it is
 * interrupted. Leaves the generation in x30, the block in x4 and its head in w5. Changes x2.
 */
.macro SEQUENCE_BEGIN name
	.pushsection .data.rel.ro, "aw"
	.p2align 5
\name\()_descriptor:
	.long	0, 0
	.quad	\name\()_start, \name\()_end - \name\()_start, \name\()_abort
	.popsection

	mrs	x2, tpidr_el0
	adrp	x4, :gottprel:ring
	ldr	x4, [x4, :gottprel_lo12:ring]
	add	x4, x4, x2
	LOAD	x5, rseq_cs_offset
	ADDRESS	x30, \name\()_descriptor
	str	x30, [x2, x5]
\name\()_start:
	LOAD	x5, recorder_process
	ldr	x30, [x4, #RING_FAST]
	cmp	x5, x30
	b.ne	\name\()_abort
	ldr	x4, [x4, #RING_BLOCK]
	ldr	w5, [x4, #BLOCK_HEAD]
.endm

/* Sets x30 to the time. Reading the clock inside the sequence keeps a ring in time order. */
.macro READ_CLOCK name
	LOAD	x30, clock_tick
	cbz	x30, .Lcounter\@
	ldr	x30, [x4, #BLOCK_STACK_LOW]
	cmp	sp, x30
	b.lo	\name\()_abort
	ldr	x30, [x4, #BLOCK_STACK_HIGH]
	cmp	sp, x30
	b.hs	\name\()_abort
	LOAD	x30, clock_tick
	ldr	x30, [x30]
	b	.Lread\@
.Lcounter\@:
	isb
	mrs	x30, cntvct_el0
.Lread\@:
.endm

/* Release: the recorder that sees the head sees the events. */
.macro SEQUENCE_COMMIT name
	stlr	w5, [x4]
\name\()_end:
.endm

/* The kernel wants the signature before the place it jumps to. */
.macro SEQUENCE_ABORT name
	.inst	RSEQ_SIGNATURE
\name\()_abort:
.endm

/* These set w1 to an id, and the flags to whether it is positive. */
.macro ID_OF_EDGE edge
	ldr	w1, [\edge, #EDGE_TAG]
	tst	w1, w1
.endm

.macro ID_OF_SITE site
	ldr	w1, [\site, #SITE_FUNCTION]
	ands	w1, w1, #((1 << EVENT_ID_BITS) - 1)
.endm

/*
 * Records an event, or goes to \name\()_abort. Keeps x0 and x3. An id that was read before the
 * sequence could be an earlier recording's.
 */
.macro RECORD kind, read_id, from, name
	SEQUENCE_BEGIN \name
	\read_id \from
	b.le	\name\()_abort
	add	x2, sp, #SAVED
	orr	x1, x1, x2, lsl #(EVENT_ID_BITS - EVENT_SP_SHIFT)
	mov	w2, #BLOCK_CAPACITY
	cmp	w5, w2
	b.hs	\name\()_abort
	add	x2, x4, x5
	prfm	pstl1keep, [x2, #PREFETCH_AHEAD]	/* the recorder's core read this line last */
	READ_CLOCK \name
	stp	x30, x1, [x2, #BLOCK_EVENTS]
	mov	w1, #\kind
	strb	w1, [x2, #BLOCK_EVENTS + EVENT_TIME_BITS / 8]
	add	w5, w5, #EVENT_SIZE
	SEQUENCE_COMMIT \name
.endm

/* Saves what a C function may change, above a frame record with the return address from x17. */
#define FRAME		160
#define FRAME_RETURN	8
#define FRAME_REGISTERS	16
.macro FOR_GENERAL move
	\move	x0, x1, [sp, #FRAME_REGISTERS]
	\move	x2, x3, [sp, #FRAME_REGISTERS + 16]
	\move	x4, x5, [sp, #FRAME_REGISTERS + 32]
	\move	x6, x7, [sp, #FRAME_REGISTERS + 48]
	\move	x8, x9, [sp, #FRAME_REGISTERS + 64]
	\move	x10, x11, [sp, #FRAME_REGISTERS + 80]
	\move	x12, x13, [sp, #FRAME_REGISTERS + 96]
	\move	x14, x15, [sp, #FRAME_REGISTERS + 112]
	\move	x16, x18, [sp, #FRAME_REGISTERS + 128]
.endm

.macro ENTER_C
	stp	x29, x17, [sp, #-FRAME]!
	.cfi_def_cfa_offset FRAME
	.cfi_offset x29, -FRAME
	.cfi_offset x30, FRAME_RETURN - FRAME
	mov	x29, sp
	.cfi_def_cfa_register x29
	FOR_GENERAL stp
	SAVE_SCALABLE
.endm

.macro LEAVE_C
	RESTORE_SCALABLE
	mov	sp, x29
	.cfi_def_cfa_register sp
	FOR_GENERAL ldp
	ldp	x29, x17, [sp], #FRAME
	.cfi_def_cfa_offset 0
	.cfi_restore x29
	.cfi_register x30, x17
.endm

BEGIN_ROUTINE record_entry
	SAVE
	ldr	x0, [x16, #SITE_BODY]
	IF_IN_THUNK 17, 3, 1, .Lfrom_thunk
.Lcall:
	EDGE_FIND record_exit, .Lentry_abort, 0, 1, 2, 4, 5
	add	x3, x3, x2, lsl #THUNK_SHIFT
	RECORD	EVENT_ENTRY, ID_OF_EDGE, x1, .Lentry
	add	x17, x3, #THUNK_RETURNED
.Lresume:
	mov	x16, x0
	RESTORE
	mov	x30, x17
	ret	x16

	.cfi_def_cfa_offset SAVED
.Lfrom_thunk:
	/* Under a thunk of ours this is a tail call, and that thunk will see the return. */
	EDGE_BY_RETURN 17, 1
	ldr	x1, [x1, #EDGE_EXIT]
	adr	x2, record_exit
	cmp	x1, x2
	b.ne	.Lcall
	RECORD	EVENT_TAIL, ID_OF_SITE, x16, .Ltail
	b	.Lresume

	SEQUENCE_ABORT .Ltail
	b	.Lentry_abort
	SEQUENCE_ABORT .Lentry
	RESTORE
	b	record_entry_slow
END record_entry

BEGIN_ROUTINE record_count
	SAVE
	SEQUENCE_BEGIN .Lcount
	ID_OF_SITE x16
	b.le	.Lcount_abort
	mov	w2, #BLOCK_CAPACITY
	cmp	w5, w2
	b.hs	.Lcount_abort
	LOAD	x30, clock_recent
	ldr	x30, [x30]
	add	x2, x4, x5
	stp	x30, x1, [x2, #BLOCK_EVENTS]
	mov	w1, #EVENT_COUNTED
	strb	w1, [x2, #BLOCK_EVENTS + EVENT_TIME_BITS / 8]
	add	w5, w5, #EVENT_SIZE
	SEQUENCE_COMMIT .Lcount
	RESTORE
	SITE_RESUME

	.cfi_def_cfa_offset SAVED
	SEQUENCE_ABORT .Lcount
	RESTORE
	b	record_entry_slow
END record_count

BEGIN_ROUTINE record_entry_slow
	ENTER_C
	mov	x0, x16
	add	x1, x29, #FRAME_RETURN
	add	x2, x29, #FRAME
	add	x3, x29, #FRAME_REGISTERS
	bl	record_enter
	/* It gave a thunk or the body. */
	IF_IN_THUNK 0, 1, 2, 1f
	b	2f
1:	add	x0, x0, #THUNK_RETURNED
	str	x0, [x29, #FRAME_RETURN]
2:	LEAVE_C
	SITE_RESUME
END record_entry_slow

BEGIN record_exit
	ldr	x17, [x16, #EDGE_RETURN]
	.cfi_register x30, x17
	SAVE
	RECORD	EVENT_EXIT, ID_OF_EDGE, x16, .Lexit
	RESTORE
	mov	x30, x17
	ret

	.cfi_def_cfa_offset SAVED
	SEQUENCE_ABORT .Lexit
	RESTORE
	ENTER_C
	mov	x0, x16
	add	x1, x29, #FRAME
	add	x2, x29, #FRAME_REGISTERS
	bl	record_leave
	LEAVE_C
	mov	x30, x17
	ret
END record_exit

BEGIN record_lock_exit
	b	record_exit
END record_lock_exit

/* bool arch_ring_append(struct event *events, size_t count, uint32_t kind) */
BEGIN arch_ring_append
	mov	x17, x30
	.cfi_register x30, x17
	lsl	x1, x1, #4			/* their size */
	mov	w3, w2
	SEQUENCE_BEGIN .Lappend
	ldr	x2, [x0]
	cmp	x2, x30, lsr #32		/* the epoch */
	b.ne	.Lappend_abort
	add	x6, x4, x5
	add	x5, x5, x1
	mov	x2, #BLOCK_CAPACITY
	cmp	x5, x2
	b.hi	.Lappend_abort
	prfm	pstl1keep, [x6, #PREFETCH_AHEAD]
	add	x6, x6, #BLOCK_EVENTS
1:	sub	x1, x1, #8
	ldr	x2, [x0, x1]
	str	x2, [x6, x1]
	cmp	x1, #8
	b.hi	1b
	READ_CLOCK .Lappend
	bfi	x30, x3, #EVENT_TIME_BITS, #(64 - EVENT_TIME_BITS)
	str	x30, [x6]
	SEQUENCE_COMMIT .Lappend
	mov	w0, #1
	ret	x17

	SEQUENCE_ABORT .Lappend
	mov	w0, #0
	ret	x17
END arch_ring_append
