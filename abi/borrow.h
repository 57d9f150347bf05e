/*
 * How the command has a thread of another process call a function. Assembly includes this file.
 *
 * The command stops the thread, puts a frame on its stack and points it at borrow_entry(). From
 * there the thread needs nobody: it blocks signals, makes the call, unblocks them and restores its
 * registers.
 */
#ifndef ABI_BORROW_H
#define ABI_BORROW_H

#define BORROW_BLOCK 0
#define BORROW_MASK 8
#define BORROW_FUNCTION 16
#define BORROW_ARGUMENTS 24
#define BORROW_REPLY 56
#define BORROW_RESULT 64
#define BORROW_TEXT 80
#define BORROW_TEXT_SIZE 256
#define BORROW_HOME (BORROW_TEXT + BORROW_TEXT_SIZE)

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

/* The thread's registers follow, in the order that its CPU's borrow_entry() wants them. */
struct borrow_frame {
	uint64_t block;    /* signals */
	uint64_t mask;     /* the thread's own, while they are blocked */
	uint64_t function; /* returns an int */
	uint64_t arguments[4];
	uint64_t reply; /* if not 0, where to copy the next two fields, as one word */
	int32_t result;
	uint32_t ticket;
	uint64_t spare;
	char text[BORROW_TEXT_SIZE]; /* for an argument to point to */
};

_Static_assert(offsetof(struct borrow_frame, result) == BORROW_RESULT &&
                       sizeof(struct borrow_frame) == BORROW_HOME,
               "for assembly");

/* It starts with the stack pointer at the frame. The code up to the end works at any address. */
extern const uint8_t borrow_entry[], borrow_entry_end[];
#endif

#endif
