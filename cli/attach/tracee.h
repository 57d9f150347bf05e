/* Stopping a thread, and letting it go on as if nothing had happened. For use in an errand. */
#ifndef CLI_ATTACH_TRACEE_H
#define CLI_ATTACH_TRACEE_H

#include <errno.h>

#include "cli/attach/cpu.h"

/* ptrace's EPERM, as opposed to one that a borrowed thread meets. */
#define EREFUSED ECONNREFUSED

struct tracee {
	int tid;
	struct registers registers; /* to go on with */
};

/* What a thread is doing, from best to worst for being interrupted. */
enum activity {
	ACTIVITY_IDLE, /* in a system call that only waits */
	ACTIVITY_RUNNING,
	ACTIVITY_BLOCKED,  /* in another system call */
	ACTIVITY_TRANSFER, /* in one that would return short */
};

enum activity activity_of_syscall(long syscall);

/* Looks without stopping the thread. If it is blocked, gives its address and stack pointer too. */
enum activity tracee_activity(int tid, struct registers *registers);

/*
 * Both return 0 or a negative errno: -ESRCH if the thread has gone, -EREFUSED if it is not to be
 * had, and -EAGAIN if it may be later. Between them, other threads can be asked too.
 */
int tracee_interrupt(struct tracee *tracee, const struct remote *remote, int tid);
int tracee_await(struct tracee *tracee);

int tracee_stop(struct tracee *tracee, const struct remote *remote, int tid);
void tracee_release(const struct tracee *tracee);

/* The next status from waitpid(), or -ESRCH or -ETIMEDOUT. */
int tracee_wait(int tid, uint64_t timeout_ns);

/* Sends a thread that was stopped inside a restartable sequence to its abort handler. */
void tracee_leave_sequence(struct tracee *tracee, const struct remote *remote);

/* Moves a thread that was stopped between the NOPs of a site past them. */
void tracee_leave_nops(struct tracee *tracee, const struct remote *remote);

#endif
