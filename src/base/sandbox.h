/*
 * The seccomp filters that the program is known to have installed. sys() tries each call on them
 * first, and fails one that would harm the program with -ENOSYS, as a kernel without it would. The
 * runtime has another way, or says what the trace lacks.
 *
 * One thread's filter counts for all. All of this is safe in signal handlers and after vfork.
 */
#ifndef BASE_SANDBOX_H
#define BASE_SANDBOX_H

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sandbox_filter;

/*
 * In every copy of the library, once it knows which one acts and before it makes a system call.
 * @inherited begins with what sandbox_describe() wrote before an exec, or is NULL.
 */
void sandbox_start(const char *inherited);

/* Just before the kernel is given @program, which may be unreadable. NULL if it is not kept. */
struct sandbox_filter *sandbox_add(const struct sock_fprog *program);

/* The kernel did not take it. */
void sandbox_retract(struct sandbox_filter *filter);

/* From now on, no call is made at all. */
void sandbox_close(void);

bool sandbox_is_on(void);
bool sandbox_allows(long number, const uint64_t arguments[6]);

/*
 * Writes the filters as text, without a terminator and as far as @size allows. Returns the length
 * of all of it, which is 0 if there are none.
 */
size_t sandbox_describe(char *text, size_t size);

/* What follows that description at the start of @text. */
const char *sandbox_skip(const char *text);

#endif
