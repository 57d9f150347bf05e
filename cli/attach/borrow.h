/* Calling a function on a thread of another process; abi/borrow.h has the other side. */
#ifndef CLI_ATTACH_BORROW_H
#define CLI_ATTACH_BORROW_H

#include "abi/borrow.h"
#include "cli/attach/tracee.h"

struct remote_call {
	uint64_t function;
	uint64_t arguments[4];
	const char *text; /* unless NULL, a copy of it is the first argument */
	size_t text_size; /* 0 for a string */
	uint64_t give_up; /* unless 0, where the thread goes in place of waiting for a lock of
	                     libc's */
	/* Where to reply, in a process without the runtime. It saves a stop at each system call. */
	uint64_t reply;
	/* Optional: the thread has made a memfd or two sockets, and waits. @text is that copy. */
	void (*serve)(void *data, int tid, int fd, uint64_t text);
	void *data;
};

/*
 * These return what the function returns, or else -EAGAIN if it was not called, -ESRCH if the
 * thread has gone, or -ETIMEDOUT if it has not come back yet.
 */

/* Watches the held thread through the call. It stays held, unless a signal has come for it. */
int borrow_watched(const struct remote *remote, struct tracee *tracee,
                   const struct remote_call *call);

/* Likewise for borrow_syscall(). Returns 0 or a negative errno. */
int borrow_system_call(const struct remote *remote, struct tracee *tracee,
                       long words[BORROW_SYSCALL_WORDS]);

/* Makes the call on whichever thread will mind least, as choose_thread() does. */
int borrow_any(const struct remote *remote, const struct remote_call *call);

/* Says why a call failed. @doing completes "cannot ... process 1". */
void borrow_explain(const struct remote *remote, int error, const char *doing);

#endif
