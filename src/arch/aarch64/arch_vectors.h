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

.macro FOR_SCALABLE move
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	\move	p\n, [sp, #\n, mul vl]
	.endr
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23
	\move	z\n, [sp, #(\n + 2), mul vl]
	.endr
.endm

/* Pushes them, if there are any. It needs a frame that is described by x29. Changes x9 and x10. */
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
	addvl	sp, sp, #-26
	FOR_SCALABLE str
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
	FOR_SCALABLE ldr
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
