/*
 * The code that the command has a thread of another process run. Assembly includes this file.
 *
 * The command stops the thread, puts a frame on its stack and points it at that code. From there
 * the thread needs nobody. Each frame is followed by the thread's way home: its registers, in the
 * order that its CPU's code wants them.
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
#define BORROW_SYSCALL_WORDS 7

#define RESUME_DONE 0
#define RESUME_TIMED_OUT 8
#define RESUME_NEXT 16
#define RESUME_SP 24
#define RESUME_STEP 32
#define RESUME_EVENTS 46 /* those that the poll has returned */
#define RESUME_INPUT 48

#define RESUME_STEP_NUMBER 0
#define RESUME_STEP_ARGUMENTS 8
#define RESUME_STEP_LEAST 56
#define RESUME_STEP_SPAN 64
#define RESUME_STEP_TALLY_AT 72
#define RESUME_STEP_TALLY 80
#define RESUME_STEP_FAILURES 84
#define RESUME_STEP_SIZE 88

#ifndef __ASSEMBLER__
#include <poll.h>
#include <stddef.h>
#include <stdint.h>

/* borrow_entry() blocks signals, calls the function, unblocks them and goes home. */
struct borrow_frame {
	uint64_t block;    /* signals */
	uint64_t mask;     /* the thread's own */
	uint64_t function; /* returns an int */
	uint64_t arguments[4];
	uint64_t reply; /* if not 0, where to copy the next two fields, as one word */
	int32_t result;
	uint32_t ticket;
	uint64_t spare;
	char text[BORROW_TEXT_SIZE]; /* for an argument to point to */
};

/*
 * borrow_resume() makes a few system calls in place of the rest of one that a stop has cut, and
 * goes home with the result of the whole. It begins with the first step's call in its registers.
 */
struct resume_frame {
	/* If not 0, the result: with the last step's added, if it comes to that and succeeds. */
	int64_t done;
	int64_t timed_out; /* else the result if an earlier step ends the call without an error */
	uint64_t next;     /* the original pc */
	uint64_t sp;       /* the original; cleared when the call has ended */
	uint64_t step;     /* the one in hand */
	struct pollfd watched;
	uint32_t input; /* the bytes that can be read, if a step has asked */
};

struct resume_step {
	int64_t number;
	uint64_t arguments[6];
	/* The @span results from @least on lead to the next step. The last step has none. */
	int64_t least;
	uint64_t span;
	uint64_t tally_at; /* if not 0, 32 bits to set to @tally plus a positive result */
	uint32_t tally;
	uint32_t failures; /* events that end the call after this step, unless there is input */
};

_Static_assert(offsetof(struct borrow_frame, result) == BORROW_RESULT &&
                       sizeof(struct borrow_frame) == BORROW_HOME &&
                       offsetof(struct resume_frame, step) == RESUME_STEP &&
                       offsetof(struct resume_frame, watched.revents) == RESUME_EVENTS &&
                       offsetof(struct resume_frame, input) == RESUME_INPUT &&
                       offsetof(struct resume_step, least) == RESUME_STEP_LEAST &&
                       offsetof(struct resume_step, failures) == RESUME_STEP_FAILURES &&
                       sizeof(struct resume_step) == RESUME_STEP_SIZE,
               "for assembly");

/* From the first to the last of these, the code works at any address. */
extern const uint8_t borrow_entry[], borrow_resume[], borrow_end[];

/* Makes the system call whose number and arguments are @words. The result also replaces the number.
 */
long borrow_syscall(long words[BORROW_SYSCALL_WORDS]);
#endif

#endif
