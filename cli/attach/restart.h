/* How the kernel restarts a system call that a stop or a signal has interrupted. */
#ifndef CLI_ATTACH_RESTART_H
#define CLI_ATTACH_RESTART_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Results that only a tracer sees. */
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

/* Calls that older headers lack. They have these numbers on every CPU. */
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_io_uring_enter
#define SYS_io_uring_enter 426
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

/* epoll_wait() and its like give up even when no handler runs. close() has closed all the same. */
static inline bool is_hidden_interruption(long syscall, long result)
{
	return syscall >= 0 && syscall != SYS_close && result == -EINTR;
}

static inline bool is_restart(long result)
{
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

/* The system call to make in order to go on, or -1 if this one has ended. */
static inline long syscall_to_restart(long syscall, long result)
{
	if (syscall < 0 || !is_restart(result))
		return -1;
	return result == -ERESTART_RESTARTBLOCK ? SYS_restart_syscall : syscall;
}

#endif
