/* An edge's own code on x86-64: see edge_code.S, which includes this file. */
#ifndef ARCH_EDGE_CODE_H
#define ARCH_EDGE_CODE_H

#define RSEQ_SIGNATURE 0x53053053 /* the one that glibc registers */
#define PREFETCH_AHEAD 512

/* The red zone, which record_call.S takes over as it is. */
#define CONTINUATION (-16)
#define SAVED_RAX (-24)
#define SAVED_RCX (-32)
#define SAVED_RDX (-40)

#define PATTERN_COUNTER 0
#define PATTERN_TICK 1
#define PATTERN_WATCHED 2 /* with the counter, for a function that --snapshot-when names */

/* Where it is entered, as a site's routine; and later, from an edge that the call is not of. */
#define EDGE_CODE_COUNTER_START 68
#define EDGE_CODE_TICK_START 39
#define EDGE_CODE_WATCHED_START 50
#define EDGE_CODE_RETRY 5

/* What a blank gets. Those that are added to hold an offset already. */
#define BLANK_NONE 0
#define BLANK_ADD_RING 1 /* 32 bits: the thread's struct ring, from the thread pointer */
#define BLANK_ADD_EDGE 2 /* the struct edge, from the end of the instruction */
#define BLANK_RSEQ 3
#define BLANK_NUMBER 4
#define BLANK_NEXT 5
#define BLANK_ADD_BASE 6 /* 64 bits, from here on */
#define BLANK_EDGE 7
#define BLANK_ENTRY 8
#define BLANK_EXIT 9
#define BLANK_GENERATION 10
#define BLANK_TICK 11
#define BLANK_MISS 12
#define BLANK_ENTERED 13
#define BLANK_LEFT 14

#ifdef __ASSEMBLER__
/* clang-format off */
.macro RESTORE_THREE
	mov	SAVED_RAX(%rsp), %rax
	mov	SAVED_RCX(%rsp), %rcx
	mov	SAVED_RDX(%rsp), %rdx
.endm
/* clang-format on */
#else
#include "edge/edge.h"

struct edge_code {
	const struct edge *edge;
	unsigned pattern;
	uintptr_t next; /* the code of another edge of the function, to try next; or 0 */
};

static inline uintptr_t arch_edge_code_entry(uintptr_t address, unsigned pattern)
{
	if (pattern == PATTERN_WATCHED)
		return address + EDGE_CODE_WATCHED_START;
	return address + (pattern == PATTERN_TICK ? EDGE_CODE_TICK_START : EDGE_CODE_COUNTER_START);
}

/* Encodes, into @bytes, the EDGE_CODE_SIZE that will lie at @address. */
void arch_edge_code(uint8_t *bytes, uintptr_t address, const struct edge_code *code);
#endif

#endif
