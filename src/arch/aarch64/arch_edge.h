/*
 * Edge thunks on aarch64. x86_64/arch_edge.h describes the names that both have.
 *
 *	 0	.quad	edge
 *	 8	ldr	x16, 0b
 *	12	ldr	x17, [x16, #EDGE_EXIT]
 *	16	blr	x17
 *	20	brk	#THUNK_MARK
 *
 * The return address is a register, so a thunk has no call to make, and edge.target is not used. A
 * site's routine enters an edge by putting thunk + THUNK_RETURNED in x17, and going on to another
 * routine or to the body.
 *
 * An exit routine starts with x16 pointing at the struct edge, the stack pointer that the site had,
 * and x17, x30 and the flags free. It keeps all else, loads x30 from EDGE_RETURN and ends with ret.
 * The blr makes up for the entry that the function's own ret took from the return predictor.
 */
#ifndef ARCH_EDGE_H
#define ARCH_EDGE_H

#include "edge/edge.h"

#define THUNK_SHIFT 5
#define THUNK_SIZE (1 << THUNK_SHIFT)
#define THUNK_RETURNED 8
#define THUNK_MARK_AT 20
#define THUNK_MARK 0x1a7e

/* No edge has code of its own. */
#define EDGE_CODE_SIZE 0

#ifdef __ASSEMBLER__
/* clang-format off */

/* These need arch_site.h. Their operands are register numbers, as in 9 for x9. */

/* Jumps to \label if \address lies in a thunk. Leaves the pool's address in \pool. */
.macro IF_IN_THUNK address, pool, scratch, label
	LOAD	x\pool, edge_thunks
	LOAD	x\scratch, edge_thunks_size
	add	x\scratch, x\scratch, x\pool
	cmp	x\address, x\pool
	ccmp	x\address, x\scratch, #2, hs	/* below the pool, as if beyond it */
	b.lo	\label
.endm

/* Sets \edge to the edge of the thunk that returns to \address. */
.macro EDGE_BY_RETURN address, edge
	ldur	x\edge, [x\address, #-THUNK_RETURNED]
.endm

/*
 * Looks for the edge of the return address in x17 and of \body whose exit routine is \exit. Leaves it
 * in \edge and its number in \number, or jumps to \miss. Changes \a and \b.
 *
 * Each load's address depends on the one before, which orders it after edge_get()'s release.
 */
.macro EDGE_FIND exit, miss, body, edge, number, a, b
	add	w\number, w17, w\body, lsl #1
	mov	w\a, #(EDGE_HASH_FACTOR & 0xffff)
	movk	w\a, #(EDGE_HASH_FACTOR >> 16), lsl #16
	mul	w\number, w\number, w\a
	lsr	w\number, w\number, #(32 - EDGE_HASH_BITS)
	LOAD	x\a, edges
	sub	x\a, x\a, #EDGE_BUCKET_BYTES
	ldr	w\number, [x\a, x\number, lsl #2]
	b	.Ltry\@
.Lnext\@:
	ldr	w\number, [x\edge, #EDGE_NEXT]
	cbz	w\number, \miss
.Ltry\@:
	LOAD	x\edge, edges
	add	x\a, x\number, x\number, lsl #1
	add	x\edge, x\edge, x\a, lsl #4
	ldp	x\a, x\b, [x\edge, #EDGE_RETURN]
	cmp	x\a, x17
	ccmp	x\b, x\body, #0, eq
	ldr	x\a, [x\edge, #EDGE_EXIT]
	adr	x\b, \exit
	ccmp	x\a, x\b, #0, eq
	b.ne	.Lnext\@
.endm

/* Has the call return to the thunk of this \number, given the \pool that IF_IN_THUNK left. */
.macro EDGE_ENTER pool, number
	add	x\pool, x\pool, #THUNK_RETURNED
	add	x17, x\pool, x\number, lsl #THUNK_SHIFT
.endm

/* clang-format on */
#else
#include <stdbool.h>
#include <stdint.h>

void arch_edge_thunk(uint8_t *code, uintptr_t address, const struct edge *edge, uint32_t number);

static inline uintptr_t arch_edge_sp(uintptr_t ip, uintptr_t sp)
{
	(void)ip;
	return sp;
}

/* The unwind information takes a return address's signature to begin at bit 48. */
static inline bool arch_edges_work(void)
{
	register uintptr_t link __asm__("x30") = 1UL << 47;

	__asm__("hint #7" : "+r"(link)); /* xpaclri */
	return link;
}

void edge_landing_pad(void);
#endif

#endif
