/*
 * System calls that bypass libc. They return a negative errno, leave errno alone, are no
 * cancellation points, and cannot be replaced by the program. See also sandbox.h.
 */
#ifndef BASE_SYS_H
#define BASE_SYS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

/* sys(close, fd) */
#define sys(...) SYS_PADDED(SYS_##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
	sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

long sys_call(long number, long a, long b, long c, long d, long e, long f);

static inline bool sys_failed(long result)
{
	return (unsigned long)result > -4096UL;
}

/* Blocks every signal, libc's own too, and returns the mask for signals_restore(). */
uint64_t signals_block(void);
void signals_restore(uint64_t mask);

/* CLOCK_MONOTONIC in nanoseconds, for time-outs. */
uint64_t sys_now(void);

/* Reads a small file of the kernel's into @text, terminated. Returns its length, or 0. */
size_t sys_read_text(const char *path, char *text, size_t size);

/* These work on private and shared memory alike. A @timeout_ns of 0 waits for ever. */
void futex_wait(const void *word, uint32_t value, uint64_t timeout_ns);
void futex_wake(const void *word, int count);

#endif
