/* Signal masks as the kernel takes them. */
#ifndef COMMON_SIGNALS_H
#define COMMON_SIGNALS_H

#include <signal.h>
#include <stdint.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* The kernel kills a thread that causes one of these while it has it blocked. */
#define FAULT_SIGNALS                                                                         \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
	 SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

/* libc's for pthread_cancel(). */
#define CANCEL_SIGNAL SIGNAL_BIT(32)

/*
 * libc keeps this one for setuid(), and does not let a program block it. The sender holds a lock
 * that dlopen() takes until every thread has answered.
 */
#define SETID_SIGNAL SIGNAL_BIT(33)

#endif
