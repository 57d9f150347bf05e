/* Entering the kernel on any CPU, through libc. */
#ifndef ARCH_SYSCALL_H
#define ARCH_SYSCALL_H

#include <errno.h>
#include <unistd.h>

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	int saved_errno = errno;
	long result = syscall(number, a, b, c, d, e, f);

	if (result == -1)
		result = -errno;
	errno = saved_errno;
	return result;
}

#endif
