/*
 * Keeping a range of addresses for later, at next to no cost to the process's limits.
 *
 * RLIMIT_AS and mlockall() count every mapping, even one without access. But the kernel places
 * nothing in the megabyte below a stack. So a reserve is unmapped except for a one-page stack, a
 * post, in each megabyte. Whoever touches it all the same, as a garbage collector may, makes a post
 * grow and finds zeros.
 *
 * All of this is safe in signal handlers.
 */
#ifndef BASE_RESERVE_H
#define BASE_RESERVE_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Makes a reserve of these pages, which the caller has mapped. No other thread finds them unmapped
 * meanwhile. False, with the pages still mapped, where stacks do not behave so, as in emulators.
 */
bool reserve_hold(void *start, size_t size);

/*
 * Makes the next @size bytes of a reserve that reaches to @end readable and writable. Threads may
 * race for the same bytes. It also serves pages that reserve_hold() left mapped. 0 or an errno.
 */
int reserve_claim(void *start, size_t size, const void *end);

/* Instead of that, for bytes that the caller is about to map by itself. */
void reserve_skip(void *start, size_t size, const void *end);

#endif
