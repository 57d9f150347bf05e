#include "base/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <time.h>

#include "arch_syscall.h"
#include "base/sandbox.h"
#include "common/macros.h"

static __attribute__((noinline)) bool is_allowed(long number, long a, long b, long c, long d,
                                                 long e, long f)
{
	return sandbox_allows(number, (const uint64_t[]){ (uint64_t)a, (uint64_t)b, (uint64_t)c,
	                                                  (uint64_t)d, (uint64_t)e, (uint64_t)f });
}

long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
	if (unlikely(sandbox_is_on()) && !is_allowed(number, a, b, c, d, e, f))
		return -ENOSYS;
	return arch_syscall(number, a, b, c, d, e, f);
}

uint64_t signals_block(void)
{
	uint64_t all = UINT64_MAX, old = 0;

	sys(rt_sigprocmask, SIG_BLOCK, &all, &old, sizeof(all));
	return old;
}

void signals_restore(uint64_t mask)
{
	sys(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

uint64_t sys_now(void)
{
	struct timespec now = { 0 };

	sys(clock_gettime, CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec;
}

size_t sys_read_text(const char *path, char *text, size_t size)
{
	long fd = sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), length = 0;

	if (fd >= 0) {
		length = max(sys(read, fd, text, size - 1), 0L);
		sys(close, fd);
	}
	text[length] = '\0';
	return (size_t)length;
}

void futex_wait(const void *word, uint32_t value, uint64_t timeout_ns)
{
	struct timespec timeout = {
		.tv_sec = (time_t)(timeout_ns / NSEC_PER_SEC),
		.tv_nsec = (long)(timeout_ns % NSEC_PER_SEC),
	};

	sys(futex, word, FUTEX_WAIT, value, timeout_ns ? &timeout : NULL);
}

void futex_wake(const void *word, int count)
{
	sys(futex, word, FUTEX_WAKE, count);
}
