/* Reading what the program points to, which may be nowhere. Safe at any instruction. */
#ifndef RECORD_PEEK_H
#define RECORD_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PEEK_LINE 64U
#define PEEK_LINES 2U

/* Flags, since a word may be computed from several that are missing. */
enum {
	PEEK_UNREADABLE = 1,
	PEEK_ABSENT = 2,
};

struct peek_line {
	uintptr_t start;
	uint8_t bytes[PEEK_LINE];
};

/* The reads of one moment. Members that lie together cost one system call. */
struct peeker {
	uintptr_t own_page; /* of the stack, which is read directly */
	uint64_t start;     /* the time of the first system call, or 0 */
	int tid;            /* known from then on */
	uint8_t older;      /* the line to fill next */
	bool rationed; /* what needs a system call is absent once the thread has had its share */
	bool in_debt;  /* it has */
	struct peek_line *lines; /* PEEK_LINES of them, or NULL */
};

/* @sp is on the caller's stack, or is 0. */
void peeker_init(struct peeker *peeker, uintptr_t sp, bool rationed, struct peek_line *lines);

/* Reads a few bytes. Returns 0 or a flag. */
unsigned peek(struct peeker *peeker, void *to, uintptr_t from, size_t size);

/* Charges the thread's ration. Returns the time of the first system call, or 0. */
uint64_t peeker_finish(struct peeker *peeker);

struct text {
	uintptr_t address;
	uint64_t length;
	bool terminated; /* a null byte may end it sooner */
};

/*
 * Copies @text to @copy, which has @room and one byte more. Sets @word as a payload has it for a
 * string, and returns as peek() does.
 */
unsigned peek_text(struct peeker *peeker, char *copy, size_t room, const struct text *text,
                   uint64_t *word);

/* The same for a C string on its own. It moves *@to past the copy, and returns the word. */
uint64_t peek_string(char **to, size_t room, uintptr_t string);

#endif
