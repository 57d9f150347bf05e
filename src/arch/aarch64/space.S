/* The space for stubs and thunks, and how to unwind through them. */
#include "arch_edge.h"
#include "arch_site.h"
#include "text/space.h"

#define DW_EH_PE_indirect_pcrel_sdata4 0x9b
#define DW_CFA_expression	0x10
#define DW_OP_deref		0x06
#define DW_OP_const4u		0x0c
#define DW_OP_const8u		0x0e
#define DW_OP_dup		0x12
#define DW_OP_drop		0x13
#define DW_OP_and		0x1a
#define DW_OP_plus_uconst	0x23
#define DW_OP_bra		0x28
#define DW_OP_eq		0x29
#define DW_OP_bregx		0x92
#define DW_OP_deref_size	0x94
#define LR			30
#define PC			32
#define BYTES(word)		((word) & 255), ((word) >> 8 & 255), ((word) >> 16 & 255), ((word) >> 24)

/* The thunk that a register points into, without the signature that the callee gave it. 13 bytes. */
#define THUNK_OF(register) \
	DW_OP_bregx, register, 0, DW_OP_const8u, BYTES(0xffffffe0), BYTES(0xffff), DW_OP_and

/* 11 bytes. */
#define IS_THUNK \
	DW_OP_dup, DW_OP_plus_uconst, THUNK_MARK_AT, DW_OP_deref_size, 4, \
	DW_OP_const4u, BYTES(0xd4200000 | THUNK_MARK << 5), DW_OP_eq

/*
 * The edge, which begins with the return address. libgcc has no register for the pc, but x30 points
 * into the thunk throughout. LLVM's unwinder has one, and does not keep x30 up to date. 42 bytes.
 */
#define RETURN_SLOT \
	THUNK_OF(LR), IS_THUNK, DW_OP_bra, 14, 0, DW_OP_drop, THUNK_OF(PC), DW_OP_deref

SPACE_SECTION
	.p2align 16			/* the largest page */
far_parts:
site_stubs:
#if SPACE_STUB_BYTES
	.cfi_startproc
	.cfi_register x30, x17
	.skip	SPACE_STUB_BYTES
	.cfi_endproc
#endif
edge_code_pool:
edge_pool:
	.cfi_startproc
	.cfi_personality DW_EH_PE_indirect_pcrel_sdata4, SPACE_PERSONALITY
	.cfi_escape DW_CFA_expression, LR, 42, RETURN_SLOT
	.skip	SPACE_THUNKS * THUNK_SIZE
	.cfi_endproc
edge_pool_end:
	.size	edge_pool, . - edge_pool

SPACE_DESCRIPTION
