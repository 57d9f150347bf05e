/* Learns what the program forbids itself, and so the runtime, before that takes effect. */
#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sandbox.h"
#include "interpose/next.h"
#include "record/invitation.h"
#include "record/restriction.h"

#ifndef SECCOMP_FILTER_FLAG_NEW_LISTENER
#define SECCOMP_FILTER_FLAG_NEW_LISTENER (1UL << 3) /* Linux 5.0 */
#endif

static long pass_on(long number, const long *words)
{
	return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* prctl() may be another library's to see. */
static long pass_to_prctl(long number, const long *words)
{
	(void)number;
	return NEXT(prctl)((int)words[0], words[1], words[2], words[3], words[4]);
}

static long restrict_self(long number, const long *words, long (*call)(long, const long *))
{
	enum restriction restriction = restriction_of(number, words);
	struct sandbox_filter *filter = restriction == RESTRICTS_BY_FILTER && invitation_get()
	                                        ? sandbox_add((const void *)words[2])
	                                        : NULL;
	long result = call(number, words);
	/* Under SECCOMP_FILTER_FLAG_TSYNC, a failure may be the id of a thread. */
	bool failed = result < 0 ||
	              (result && !((unsigned long)words[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER));

	if (filter && failed)
		sandbox_retract(filter);
	if (restriction == RESTRICTS_STRICTLY && !failed)
		sandbox_close();
	if ((restriction == RESTRICTS_STRICTLY || restriction == RESTRICTS_COUNTER) && !failed)
		invitation_withdraw(UNTRACED_NO_COUNTER);
	return result;
}

/* Those that were not given are read from registers or the caller's frame, and not used. */
static void take_words(long *words, size_t count, va_list rest)
{
	for (size_t i = 0; i < count; i++)
		words[i] = va_arg(rest, long);
}

INTERPOSE int prctl(int option, ...)
{
	long words[5];
	va_list rest;

	words[0] = option;
	va_start(rest, option);
	take_words(words + 1, 4, rest);
	va_end(rest);
	return (int)restrict_self(SYS_prctl, words, pass_to_prctl);
}

static __attribute__((noinline)) long restrict_by_syscall(long number, long a, long b, long c,
                                                          long d, long e, long f)
{
	return restrict_self(number, (const long[]){ a, b, c, d, e, f }, pass_on);
}

/* Not variadic, so that it can end in a jump: a call that returns twice leaves no frame here. */
INTERPOSE long any_syscall(long number, long a, long b, long c, long d, long e,
                           long f) __asm__("syscall");

long any_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_seccomp || number == SYS_prctl)
		return restrict_by_syscall(number, a, b, c, d, e, f);
	if (number == SYS_clone && a & CLONE_SETTLS)
		invitation_leave(UNTRACED_OWN_THREADS);
	return NEXT(syscall)(number, a, b, c, d, e, f);
}
