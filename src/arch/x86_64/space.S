/* The space for stubs and thunks, and how to unwind through them. */
#include "arch_edge.h"
#include "arch_moved.h"
#include "text/space.h"

#define DW_EH_PE_indirect_pcrel_sdata4 0x9b
#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression	0x10
#define DW_CFA_val_expression	0x16
#define DW_OP_const1s		0x09
#define DW_OP_const4u		0x0c
#define DW_OP_const2u		0x0a
#define DW_OP_const2s		0x0b
#define DW_OP_deref		0x06
#define DW_OP_mul		0x1e
#define DW_OP_lt		0x2d
#define DW_OP_dup		0x12
#define DW_OP_and		0x1a
#define DW_OP_minus		0x1c
#define DW_OP_plus		0x22
#define DW_OP_plus_uconst	0x23
#define DW_OP_shl		0x24
#define DW_OP_shr		0x25
#define DW_OP_not		0x20
#define DW_OP_xor		0x27
#define DW_OP_ge		0x2a
#define DW_OP_deref_size	0x94
#define LITERAL(n)		(0x30 + (n))
#define REGISTER(r)		(0x70 + (r)), 0
#define RSP			7
#define RIP			16
#define BIT_31			DW_OP_const4u, 0, 0, 0, 0x80

/* %rsp, plus 8 once the thunk has pushed the return address. 11 bytes. */
#define CALLER_SP \
	REGISTER(RSP), REGISTER(RIP), LITERAL(THUNK_SIZE - 1), DW_OP_and, \
	LITERAL(THUNK_PUSHED), DW_OP_ge, LITERAL(3), DW_OP_shl, DW_OP_plus

/* Where the thunk's push reads from: its end, plus its displacement with the sign extended. 25 bytes. */
#define RETURN_SLOT \
	REGISTER(RIP), DW_OP_const1s, (256 - THUNK_SIZE), DW_OP_and, \
	DW_OP_plus_uconst, (THUNK_PUSHED - 4), DW_OP_dup, DW_OP_deref_size, 4, \
	BIT_31, DW_OP_xor, BIT_31, DW_OP_minus, DW_OP_plus, DW_OP_plus_uconst, 4

#define SHORT(n) ((n) & 255), (((n) >> 8) & 255)

/* The word that describes the cell of moved code that is running: see arch_moved.h. 9 bytes. */
#define SHADOW \
	REGISTER(RIP), DW_OP_const1s, (256 - ENTRY_CELL_SIZE), DW_OP_and, \
	DW_OP_const2u, SHORT(ENTRY_CELL_SHADOW), DW_OP_plus

/* The stack pointer that the cell's origin would have. 18 bytes. DW_OP_deref_size crashes libdw. */
#define ORIGIN_SP \
	SHADOW, DW_OP_deref, DW_OP_const1s, 59, DW_OP_shr, LITERAL(3), DW_OP_shl, REGISTER(RSP), DW_OP_plus

/* One byte into the instruction that the running one stands for. 27 bytes. */
#define INTO_ORIGIN \
	SHADOW, DW_OP_deref, DW_OP_dup, DW_OP_const1s, 56, DW_OP_shr, DW_OP_not, \
	REGISTER(RIP), DW_OP_and, LITERAL(7), DW_OP_and, DW_OP_plus, \
	LITERAL(8), DW_OP_shl, LITERAL(8), DW_OP_shr, LITERAL(1), DW_OP_plus

/* In edge code, how far past the call the instruction is. 10 bytes. */
#define PAST_CALL \
	REGISTER(RIP), DW_OP_const2u, SHORT(EDGE_CODE_CALL), DW_OP_minus, \
	DW_OP_const2u, SHORT(EDGE_CODE_SIZE - 1), DW_OP_and

/* The return address is on the stack, except at the call and the push. 17 and 26 bytes. */
#define CODE_CALLER_SP \
	REGISTER(RSP), PAST_CALL, LITERAL(THUNK_PUSHED), DW_OP_ge, LITERAL(3), DW_OP_shl, DW_OP_plus
#define CODE_RETURN_SLOT \
	REGISTER(RIP), DW_OP_const2s, SHORT(65536 - EDGE_CODE_SIZE), DW_OP_and, DW_OP_deref, \
	REGISTER(RSP), DW_OP_minus, PAST_CALL, LITERAL(THUNK_PUSHED), DW_OP_lt, DW_OP_mul, \
	REGISTER(RSP), DW_OP_plus

SPACE_SECTION
	.p2align 12
/*
 * Moved instructions pass for a callee of their function that takes no stack, and returns into the
 * instruction that they came from. The function's own rules then apply. A signal frame would give
 * the exact address, but libgcc could not tell it from the real one, and libunwind would look for
 * the kernel's registers in it.
 */
far_parts:
#if SPACE_FAR_BYTES
	.cfi_startproc
	.cfi_escape DW_CFA_def_cfa_expression, 18, ORIGIN_SP
	.cfi_escape DW_CFA_val_expression, RSP, 18, ORIGIN_SP
	.cfi_escape DW_CFA_val_expression, RIP, 27, INTO_ORIGIN
	.skip	SPACE_FAR_BYTES
	.cfi_endproc
#endif
/* A stub leaves the stack alone, so the rule that every function starts with covers all of them. */
site_stubs:
#if SPACE_STUB_BYTES
	.cfi_startproc
	.skip	SPACE_STUB_BYTES
	.cfi_endproc
#endif
edge_code_pool:
#if SPACE_CODE_BYTES
	.cfi_startproc
	.cfi_personality DW_EH_PE_indirect_pcrel_sdata4, SPACE_PERSONALITY
	.cfi_escape DW_CFA_def_cfa_expression, 17, CODE_CALLER_SP
	.cfi_escape DW_CFA_val_expression, RSP, 17, CODE_CALLER_SP
	.cfi_escape DW_CFA_expression, RIP, 26, CODE_RETURN_SLOT
	.skip	SPACE_CODE_BYTES
	.cfi_endproc
#endif
edge_pool:
	.cfi_startproc
	.cfi_personality DW_EH_PE_indirect_pcrel_sdata4, SPACE_PERSONALITY
	.cfi_escape DW_CFA_def_cfa_expression, 11, CALLER_SP
	.cfi_escape DW_CFA_val_expression, RSP, 11, CALLER_SP
	.cfi_escape DW_CFA_expression, RIP, 25, RETURN_SLOT
	.skip	SPACE_THUNKS * THUNK_SIZE
	.cfi_endproc
edge_pool_end:
	.size	edge_pool, . - edge_pool

SPACE_DESCRIPTION

	.section .note.GNU-stack, "", @progbits
