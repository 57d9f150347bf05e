/* Calling a function on a thread of another process; abi/borrow.h has the other side. */
#ifndef CLI_ATTACH_BORROW_H
#define CLI_ATTACH_BORROW_H

#include "cli/attach/tracee.h"

struct remote_call {
	uint64_t entry; /* the process's borrow_entry() */
	uint64_t function;
	uint64_t arguments[4];
	const char *text; /* unless NULL, a copy of it is the first argument */
	/* Optional: the thread has made a memfd, and waits. @text is where that copy lies. */
	void (*memfd)(void *data, int tid, int fd, uint64_t text);
	void *data;
};

/*
 * These return what the function returns, or else -EAGAIN if it was not called, -ESRCH if the
 * thread has gone, or -ETIMEDOUT if it has not come back yet.
 */

/* Watches the stopped thread through the call. @kept says if it is left stopped as it was. */
int borrow_watched(const struct remote *remote, struct tracee *tracee,
                   const struct remote_call *call, bool *kept);

/*
 * Calls into the runtime on whichever thread will mind least, and tries again, for some seconds, as
 * long as that gives -EAGAIN. Also -EREFUSED, if no thread may be stopped.
 */
int borrow_any(const struct remote *remote, const struct remote_call *call);

/* The threads, starting with those that will mind least, and without those that would notice. */
id_array borrow_candidates(const struct remote *remote);

/* Says why a call failed. @doing completes "cannot ... process 1". */
void borrow_explain(const struct remote *remote, int error, const char *doing);

#endif
