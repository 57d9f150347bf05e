/*
 * The trampolines of hooks, all from one macro; hook/frame.h gives their duties.
 *
 * fast        saves x0 to x8, and x18 for a nested function.
 * neon, sve   also save x9 to x15, errno, the first 24 vectors and the predicates. That is more
 *             than arguments: a function that takes SVE values, or has the vector convention, must
 *             preserve vectors 8 to 23, and nothing at a site tells whether it is one.
 * *_full      also save the other vectors, the first-fault register and the floating-point state.
 *             The others hand over to these if the chain has just changed.
 *
 * Only x0 to x8 are used for work. Vectors are saved before anything else is done, since a system
 * call wipes their upper parts.
 */
#include "site/site.h"

#include "arch_edge.h"
#include "arch_hook.h"
#include "arch_site.h"
#include "grace/thread.h"
#include "hook/chain.h"
#include "site/site.h"

#define DW_EH_PE_pcrel_sdata4	0x1b
#define ENTRY			0
#define EXIT			1	/* LATENT_FRAME_EXIT */

#define GUARD_ROUTINE		(FRAME_GUARD + GRACE_GUARD_ROUTINE)
#define GUARD_PREVIOUS		(FRAME_GUARD + GRACE_GUARD_PREVIOUS)

	.arch_extension sve

/* Each of these moves registers to the frame or from it: \one is str or ldr, \two stp or ldp. */

.macro GENERAL one, two, form
	\two	x0, x1, [x29, #FRAME_REGISTERS]
	\two	x2, x3, [x29, #FRAME_REGISTERS + 16]
	\two	x4, x5, [x29, #FRAME_REGISTERS + 32]
	\two	x6, x7, [x29, #FRAME_REGISTERS + 48]
	\two	x8, x18, [x29, #FRAME_REGISTERS + 64]
	.if \form != FORM_FAST
	\two	x9, x10, [x29, #FRAME_REGISTERS + 80]
	\two	x11, x12, [x29, #FRAME_REGISTERS + 96]
	\two	x13, x14, [x29, #FRAME_REGISTERS + 112]
	\one	x15, [x29, #FRAME_REGISTERS + 128]
	.endif
.endm

.macro PAIRS two, even, odd, rest:vararg
	\two	q\odd, q\even, [x29, #-16 * (\odd + 1)]
	.ifnb \rest
	PAIRS	\two, \rest
	.endif
.endm

.macro NEON two, form
	PAIRS	\two, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23
	.if \form == FORM_FULL
	PAIRS	\two, 24,25,26,27,28,29,30,31
	.endif
.endm

/* The predicates lie at sp, in the room of two vectors. */
.macro SVE one, form
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	.if \n < 24 || \form == FORM_FULL
	\one	z\n, [x29, #-(\n + 1), mul vl]
	.endif
	.endr
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\one	p\n, [sp, #\n, mul vl]
	.endr
.endm

.macro SAVE_none form
.endm

.macro LOAD_none form
.endm

.macro SAVE_neon form
	.if \form == FORM_FULL
	sub	sp, sp, #32 * 16
	.else
	sub	sp, sp, #24 * 16
	.endif
	NEON	stp, \form
.endm

.macro LOAD_neon form
	NEON	ldp, \form
	mov	sp, x29
.endm

.macro SAVE_sve form
	addvl	sp, sp, #-(24 + 2)
	.if \form == FORM_FULL
	addvl	sp, sp, #-(8 + 1)
	.endif
	SVE	str, \form
	.if \form == FORM_FULL
	rdffr	p0.b
	str	p0, [sp, #16, mul vl]
	.endif
.endm

.macro LOAD_sve form
	.if \form == FORM_FULL
	ldr	p0, [sp, #16, mul vl]
	wrffr	p0.b
	.endif
	SVE	ldr, \form
	mov	sp, x29
.endm

.macro OPEN_FRAME vectors, form
	stp	x29, x17, [sp, #-FRAME_SIZE]!
	.cfi_def_cfa_offset FRAME_SIZE
	.cfi_rel_offset x29, 0
	.cfi_rel_offset x30, FRAME_RETURN
	mov	x29, sp
	.cfi_def_cfa_register x29
	GENERAL	str, stp, \form
	str	x16, [x29, #FRAME_SITE]
	SAVE_\vectors \form
	.if \form == FORM_FULL
	mrs	x0, fpsr
	mrs	x1, fpcr
	stp	x0, x1, [x29, #FRAME_CONTROL]
	.endif
.endm

/* Keeps x16 and x30. A .cfi_restore_state follows the jump that comes next. */
.macro CLOSE_FRAME vectors, form
	.if \form == FORM_FULL
	ldp	x0, x1, [x29, #FRAME_CONTROL]
	msr	fpsr, x0
	msr	fpcr, x1
	.endif
	LOAD_\vectors \form
	GENERAL	ldr, ldp, \form
	.cfi_remember_state
	ldp	x29, x17, [sp], #FRAME_SIZE
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_register x30, x17
.endm

/* The release keeps the callback inside the section; its partner is still_holds() in grace/wait.c. */
.macro END_SECTION
	ldp	x2, x7, [x29, #FRAME_MARK]
	ldr	x0, [x29, #GUARD_PREVIOUS]
	stlr	xzr, [x2]
	str	x0, [x7]
.endm

.macro LOAD_ERRNO form
	.if \form != FORM_FAST
	ldr	x8, [x29, #FRAME_ERRNO_PLACE]
	ldr	w0, [x29, #FRAME_ERRNO]
	str	w0, [x8]
	.endif
.endm

.macro TRAMPOLINE name, side, vectors, form
BEGIN_ROUTINE \name
	.cfi_personality DW_EH_PE_pcrel_sdata4, grace_personality
	OPEN_FRAME \vectors, \form

	/* Open a guarded section on the site's chain. */
.L\name\()_open:
	mrs	x4, tpidr_el0
	ADDRESS	x5, hook_machine
	ldp	x6, x7, [x5, #MACHINE_SELF]
	ldr	x2, [x4, x6]
	cbz	x2, .L\name\()_no_room
	ldr	x3, [x2, #GRACE_GUARDED]!
	cbnz	x3, .L\name\()_no_room
	ldr	x1, [x16, #SITE_HOOKS]
	cbz	x1, .L\name\()_pass
	add	x7, x4, x7
	stp	x2, x7, [x29, #FRAME_MARK]
	adr	x3, grace_abandon
	ldr	x0, [x7]
	str	x3, [x29, #GUARD_ROUTINE]
	str	x0, [x29, #GUARD_PREVIOUS]
	add	x0, x29, #FRAME_GUARD
	str	x0, [x7]
	str	x1, [x2]

	/*
	 * If the site still has the chain, whoever takes it away will see the mark, after a
	 * membarrier. Acquire: pairs with publish(), so that the callback sees what was stored before
	 * the attach. The first load will not do, as an older chain may have had the same address.
	 */
	add	x6, x16, #SITE_HOOKS
	ldar	x6, [x6]
	cmp	x6, x1
	b.ne	.L\name\()_unusual
	.if \form != FORM_FULL
	ldrb	w0, [x6, #CHAIN_FORM]
	cmp	w0, #\form
	b.hi	.L\name\()_unusual
	.endif

	.if \form != FORM_FAST
	ldr	x8, [x5, #MACHINE_ERRNO]
	add	x8, x4, x8
	str	x8, [x29, #FRAME_ERRNO_PLACE]
	ldr	w1, [x8]
	mov	w0, #\form << 16
	.if \side == EXIT
	orr	w0, w0, #EXIT << 8
	.endif
	.ifc \vectors, sve
	cntb	x3
	orr	w0, w0, w3, lsl #(24 - 4)
	.else
	orr	w0, w0, #1 << 24
	.endif
	stp	w0, w1, [x29, #FRAME_STATE]
	.else
	str	wzr, [x29, #FRAME_STATE]
	.endif

	mov	x0, x29
	.if \side == EXIT
	mov	x1, x6
	bl	hook_leave
	END_SECTION
	LOAD_ERRNO \form
.L\name\()_pass:
	CLOSE_FRAME \vectors, \form
	mov	x30, x17
	ret
	.cfi_restore_state
	.else
	ldp	x2, x1, [x6, #CHAIN_CALL]
	blr	x2
	END_SECTION
	LOAD_ERRNO \form
	ldp	x0, x16, [x29, #FRAME_STATE]
	tst	w0, #0xff
	b.ne	.L\name\()_divert

	/* With no recorder, go straight to the body. */
	ldr	x0, [x16, #SITE_NEXT]
	adr	x1, site_resume
	cmp	x0, x1
	b.ne	.L\name\()_pass
	CLOSE_FRAME \vectors, \form
	SITE_RESUME
	.cfi_restore_state

.L\name\()_divert:
	mov	x0, x29
	bl	hook_divert
	ldr	x0, [x29, #FRAME_THUNK]
	cbz	x0, 1f
	add	x0, x0, #THUNK_RETURNED
	str	x0, [x29, #FRAME_RETURN]
1:	ldp	x0, x30, [x29, #FRAME_REPLACEMENT]
	ldr	x16, [x29, #FRAME_SITE]
	adr	x1, arch_hook_replace
	cmp	x30, x1
	csel	x16, x0, x16, eq
	b	.L\name\()_go

	/* Acquire: pairs with the release in site_set_recorder(). */
.L\name\()_pass:
	add	x30, x16, #SITE_NEXT
	ldar	x30, [x30]
	.endif
.L\name\()_go:
	CLOSE_FRAME \vectors, \form
	br	x30
	.cfi_restore_state

.L\name\()_unusual:
	END_SECTION
	.if \form == FORM_FAST
.L\name\()_no_room:
	.endif
	.if \side == EXIT
	ldr	x30, [x5, #MACHINE_FULL_EXIT]
	.else
	ldr	x30, [x5, #MACHINE_ENTRIES + 8 * FORM_FULL]
	.endif
	b	.L\name\()_go

	.if \form != FORM_FAST
.L\name\()_no_room:
	bl	grace_make_room
	ldr	x16, [x29, #FRAME_SITE]
	tbnz	w0, #0, .L\name\()_open
	b	.L\name\()_pass
	.endif
END \name
.endm

TRAMPOLINE hook_entry_fast,		ENTRY, none, FORM_FAST
TRAMPOLINE hook_entry_neon,		ENTRY, neon, FORM_SAFE
TRAMPOLINE hook_entry_sve,		ENTRY, sve,  FORM_SAFE
TRAMPOLINE hook_entry_neon_full,	ENTRY, neon, FORM_FULL
TRAMPOLINE hook_entry_sve_full,		ENTRY, sve,  FORM_FULL
TRAMPOLINE hook_exit_neon,		EXIT,  neon, FORM_SAFE
TRAMPOLINE hook_exit_sve,		EXIT,  sve,  FORM_SAFE
TRAMPOLINE hook_exit_neon_full,		EXIT,  neon, FORM_FULL
TRAMPOLINE hook_exit_sve_full,		EXIT,  sve,  FORM_FULL

/* Finds the edge's site, and goes on as a site's routine. take_edge() has acquired the tag. */
BEGIN arch_hook_exit
	ldr	x17, [x16, #EDGE_RETURN]
	.cfi_register x30, x17
	ldr	w30, [x16, #EDGE_TAG]
	cbz	w30, arch_hook_return	/* the function has been unloaded */
	ldr	x16, [x16, #EDGE_TARGET]
	LOAD	x30, hook_machine + MACHINE_EXIT
	br	x30
END arch_hook_exit

/* No thunk calls a target, so this only has to exist. */
BEGIN_ROUTINE arch_hook_resume
	SITE_RESUME
END arch_hook_resume

/* In place of the site, x16 holds the replacement. */
BEGIN_ROUTINE arch_hook_replace
	mov	x30, x17
	ret	x16
END arch_hook_replace

BEGIN_ROUTINE arch_hook_return
	mov	x30, x17
	ret
END arch_hook_return
