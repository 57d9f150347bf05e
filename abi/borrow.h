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

#ifndef __ASSEMBLER__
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
 * borrow_resume() makes the system call that is in its registers, in place of the rest of one that
 * a stop has cut. The way home is set up to make the original call again. But the thread goes to
 * @next with a result, unless it was only to wait for a socket and that is now ready.
 */
struct resume_frame {
	int64_t done;      /* if not 0, is added to the result, or stands for an error */
	int64_t timed_out; /* if not 0, the call is that wait, and this its result for 0 */
	uint64_t next;
	uint64_t sp; /* the original; cleared when the call has ended */
};

_Static_assert(offsetof(struct borrow_frame, result) == BORROW_RESULT &&
                       sizeof(struct borrow_frame) == BORROW_HOME &&
                       offsetof(struct resume_frame, timed_out) == RESUME_TIMED_OUT &&
                       offsetof(struct resume_frame, sp) == RESUME_SP,
               "for assembly");

/* From the first to the last of these, the code works at any address. */
extern const uint8_t borrow_entry[], borrow_resume[], borrow_end[];

/* Makes the system call whose number and arguments are @words. The result also replaces the number.
 */
long borrow_syscall(long words[BORROW_SYSCALL_WORDS]);
#endif

#endif
