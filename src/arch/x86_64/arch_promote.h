/*
 * The code of promotion: nodes, which test for one target, and gates, which take the misses.
 * promote/internal.h says how they fit together.
 */
#ifndef ARCH_PROMOTE_H
#define ARCH_PROMOTE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARCH_STACK_REGISTER 4 /* has no thunk */
#define ARCH_GATE_CELLS 2
#define ARCH_CELL_FILL 0xcc /* traps */
#define ARCH_COUNTER_SIZE 8
#define ARCH_LINK_MAX 6 /* the longest direct branch */

/* A stub as the encoders see it. */
struct arch_stub {
	uint8_t *code;    /* where it will run */
	unsigned reg;     /* which holds the target */
	bool keeps_flags; /* it serves a jump, and a computed goto may have live flags */
};

/* The length of the direct call, jump or conditional jump at @code, or 0 if it is none. */
size_t arch_link_length(const uint8_t *code);

/* Where that branch goes. */
void *arch_link_target(const uint8_t *code);

/* Writes to @out the same branch with the target @to. False if that is out of reach. */
bool arch_link_retarget(uint8_t *out, const uint8_t *code, const void *to);

/*
 * Writes to @out a node that jumps to *@target if the register holds that, and else to @miss. The
 * pointer at @target must stay as it is.
 */
void arch_make_node(uint8_t *out, const struct arch_stub *node, const uintptr_t *target,
                    const void *miss);

/* Where a site enters a node, and where another node does. */
uint8_t *arch_node_entry(const struct arch_stub *node);
uint8_t *arch_node_inner_entry(const struct arch_stub *node);

/*
 * The branch that a node takes for a lower target (@side 0) or a higher one (1). A node that does
 * not keep the flags takes the first for both, and its second is NULL.
 */
uint8_t *arch_node_link(const struct arch_stub *node, unsigned side);

/* The place of a node's counting instruction, and that instruction: a NOP if @hits is NULL. */
uint8_t *arch_node_counter(const struct arch_stub *node);
void arch_make_counter(uint8_t *out, const uint8_t *at, const void *hits);

/*
 * Writes to @out a gate: a retpoline that first steps the thread-local *@countdown, and calls
 * @bridge if that is 0. arch_gate_data() gives @data back, from the return address of that call.
 */
void arch_make_gate(uint8_t *out, const struct arch_stub *gate, const uint32_t *countdown,
                    const void *bridge, void *data);
void *arch_gate_data(const uint8_t *in_gate);

/* Where a site or a thunk enters a gate, and where a node does. */
uint8_t *arch_gate_entry(const struct arch_stub *gate);
uint8_t *arch_gate_inner_entry(const struct arch_stub *gate);

/* The offset in a gate's first cell from which it has pushed a word. */
#define ARCH_GATE_DEEPER 54

/* Where a bridge leads. It keeps every register and calls promote_sample(). */
void arch_promote_miss(void);

/* What arch_promote_miss() passes on. */
struct arch_miss {
	uintptr_t registers[16];
	uintptr_t flags;
	uintptr_t in_bridge;
	uint8_t red_zone[128];
	uint8_t *in_gate;
	uintptr_t return_address; /* if the site is a call */
};

#endif
