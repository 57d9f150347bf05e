/* How the kernel restarts a system call that a stop or a signal has interrupted. */
#ifndef CLI_ATTACH_RESTART_H
#define CLI_ATTACH_RESTART_H

#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>

/* Results that only a tracer sees. */
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

/* epoll_wait() and its like give up even when no handler runs. close() has closed all the same. */
static inline bool is_hidden_interruption(long syscall, long result)
{
	return syscall >= 0 && syscall != SYS_close && result == -EINTR;
}

/* The system call to make in order to go on, or -1 if this one has ended. */
static inline long syscall_to_restart(long syscall, long result)
{
	if (syscall < 0)
		return -1;
	if (result == -ERESTART_RESTARTBLOCK)
		return SYS_restart_syscall;
	return result == -ERESTARTSYS || result == -ERESTARTNOINTR || result == -ERESTARTNOHAND
	               ? syscall
	               : -1;
}

#endif
