/* Stopping a thread, and letting it go on as if nothing had happened. For use in an errand. */
#ifndef CLI_ATTACH_TRACEE_H
#define CLI_ATTACH_TRACEE_H

#include <errno.h>

#include "cli/attach/cpu.h"

/* ptrace's EPERM, as opposed to one that a borrowed thread meets. */
#define EREFUSED ECONNREFUSED
/* The hardware checks the thread's returns, and would kill it on its way home. */
#define ESHADOW EMEDIUMTYPE
/* It has got a seccomp filter since the filters of its process were judged. */
#define ENEWFILTER EKEYREVOKED

struct tracee {
	int tid;
	bool held;                  /* stopped, and ours to release */
	int signal;                 /* that it was about to get, and will get then */
	bool job_stopped;           /* the process is being stopped */
	struct registers registers; /* to go on with */
	struct proc_sleep sleep;    /* see resume_prepare() */
};

/* What a thread is doing, from best to worst for being stopped. */
enum activity {
	ACTIVITY_IDLE, /* in a system call that only waits, and goes on exactly */
	ACTIVITY_RUNNING,
	ACTIVITY_TRANSFER, /* in one that will have to be finished: see resume.h */
	ACTIVITY_TIMED,    /* likewise, and with a deadline that has to be worked out */
	ACTIVITY_BLOCKED,  /* in another system call */
	ACTIVITY_FRAGILE,  /* in one that cannot be finished; such a thread is left alone */
};

bool tracee_has_new_filter(const struct remote *remote, int tid);

/* Looks without stopping the thread. If it is blocked, fills in @call; else its number is -1. */
enum activity tracee_activity(const struct remote *remote, int tid, struct proc_syscall *call);

/*
 * Each returns 0 or a negative errno: -ESRCH if the thread has gone, -EREFUSED if it is not to be
 * had, and -EAGAIN if it may be later. Between interrupting and awaiting, other threads can be
 * asked too. A thread that is stopped is mended, and no signal is on its way to it.
 */
int tracee_interrupt(struct tracee *tracee, const struct remote *remote, int tid);
int tracee_await(struct tracee *tracee, const struct remote *remote);
int tracee_stop(struct tracee *tracee, const struct remote *remote, int tid);

/*
 * One that was given up on still stops once it gets to run, and its call is cut then. Call this
 * before the errand ends, which would let it go unmended.
 */
void tracee_await_latecomers(void);

/* Leaves the thread as the kernel has stopped it, for the caller to mend. */
int tracee_await_unmended(struct tracee *tracee);

/* Takes note of a stop with this wait @status. False if the thread has gone. */
bool tracee_note_stop(struct tracee *tracee, int status);

/* Undoes what the stop has done to the thread's system call. */
void tracee_mend(struct tracee *tracee, const struct remote *remote);

/* Does nothing unless the thread is held. */
void tracee_release(struct tracee *tracee);

/* The next status from waitpid(), or -ESRCH or -ETIMEDOUT. */
int tracee_wait(int tid, uint64_t timeout_ns);

/* The signal that a thread with this wait status is about to get, or 0. */
int signal_of(int status);
#define SYSCALL_STOP (SIGTRAP | 0x80)

/* Whether a frame can go to these bytes, which lie below the thread's stack pointer. */
bool tracee_has_stack(const struct tracee *tracee, const struct remote *remote, uint64_t address,
                      size_t size);

/* Sends a thread that was stopped inside a restartable sequence to its abort handler. */
void tracee_leave_sequence(struct tracee *tracee, const struct remote *remote);

/* Moves a thread that was stopped between the NOPs of a site past them. */
void tracee_leave_nops(struct tracee *tracee, const struct remote *remote);

#endif
