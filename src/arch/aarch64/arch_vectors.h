/*
 * Keeping the scalable registers across the library's C code. That code touches no vector, but a
 * system call clears the predicates and all but the low 128 bits of each vector, and ends streaming
 * mode. Functions with SVE arguments count on z0 to z23 and on every predicate.
 */
#ifndef ARCH_VECTORS_H
#define ARCH_VECTORS_H

#define A64_HAS_SVE 0 /* bits of a64_scalable */
#define A64_HAS_SME 1

#ifdef __ASSEMBLER__
/* clang-format off */
	.arch_extension sve

#define SVCR		S3_3_C4_C2_2
#define SVCR_STREAMING	0
#define SMSTART_SM	.inst 0xd503437f

#define SAVED_FIRST	8	/* in x9, the bit that says that z0 was pushed */

.macro FOR_PREDICATES move
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	\move	p\n, [sp, #\n, mul vl]
	.endr
.endm

/* Pushes a vector unless all is zero that p1 selects, since clearing that changes nothing. */
.macro PUSH_SCALABLE n
	cmpne	p2.b, p1/z, z\n\().b, #0
	b.eq	.Lzero\@
	addvl	sp, sp, #-1
	str	z\n, [sp]
	orr	x9, x9, #(1 << (SAVED_FIRST + \n))
.Lzero\@:
.endm

.macro POP_SCALABLE n
	tbz	x9, #(SAVED_FIRST + \n), .Lzero\@
	ldr	z\n, [sp]
	addvl	sp, sp, #1
.Lzero\@:
.endm

/*
 * Pushes those that are in use, which spares a coroutine's small stack. It needs a frame that is
 * described by x29, and changes x9, x10 and the flags.
 */
.macro SAVE_SCALABLE
	adrp	x9, a64_scalable
	ldr	w9, [x9, :lo12:a64_scalable]
	mov	x10, #0
	tbz	w9, #A64_HAS_SME, .Lknown\@
	mrs	x10, SVCR
	and	x10, x10, #(1 << SVCR_STREAMING)
.Lknown\@:
	and	x9, x9, #(1 << A64_HAS_SVE)
	orr	x9, x9, x10
	cbz	x9, .Lsaved\@
	addvl	sp, sp, #-2
	FOR_PREDICATES str
	ptrue	p1.b
	cbnz	x10, .Lselected\@		/* the end of streaming mode clears whole vectors */
	ptrue	p2.b, vl16
	not	p1.b, p1/z, p2.b
.Lselected\@:
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23
	PUSH_SCALABLE \n
	.endr
.Lsaved\@:
	stp	x9, x10, [sp, #-16]!
.endm

/* Leaves the stack pointer to be set from x29. Changes x9 and x10. */
.macro RESTORE_SCALABLE
	ldp	x9, x10, [sp], #16
	cbz	x9, .Lrestored\@
	cbz	x10, .Lready\@
	SMSTART_SM
.Lready\@:
	.irp n, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0
	POP_SCALABLE \n
	.endr
	FOR_PREDICATES ldr
.Lrestored\@:
.endm

/* clang-format on */
#else
#include <stdint.h>

extern _Atomic uint32_t a64_scalable;

/* Call it before any code that uses the macros can run. */
void a64_find_scalable(void);
#endif

#endif
