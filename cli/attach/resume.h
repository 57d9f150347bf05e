/*
 * Has a stopped thread finish, by itself, a system call that the stop has cut. The rest of the call
 * is made in borrow_resume(), which then returns as if from the whole. For use in an errand.
 */
#ifndef CLI_ATTACH_RESUME_H
#define CLI_ATTACH_RESUME_H

#include "cli/attach/tracee.h"

/*
 * Call it just before the stop. Notes since when the thread has waited, if that will matter. False
 * if it is in a call that it could not finish.
 */
bool resume_prepare(struct tracee *tracee, const struct remote *remote);

/*
 * Call it at each stop, and when there is a better copy of the code. Returns whether it has set the
 * thread's registers.
 */
bool resume_arrange(struct tracee *tracee, const struct remote *remote);

/* Whether a thread that is blocked in @call is in borrow_resume(), where a stop loses nothing. */
bool resume_holds(const struct remote *remote, const struct proc_syscall *call);

#endif
