/* Stopping every thread, so that several instructions can become one jump. */
#ifndef CLI_ATTACH_WORLD_H
#define CLI_ATTACH_WORLD_H

#include "cli/attach/borrow.h"
#include "cli/attach/unwind.h"

struct world {
	const struct remote *remote;
	ARRAY(struct tracee) threads;
	ARRAY(uint64_t) places; /* where any of them may go on other than by a return; sorted */
};

/*
 * No thread is then inside five one-byte NOPs. Returns 0 or, with all threads running, a negative
 * errno: -EAGAIN if it is worth another try.
 */
int world_stop(struct world *world, struct unwinder *unwinder);

/* As borrow_watched(). After anything but a result of the function's, release the world. */
int world_call(struct world *world, const struct remote_call *call);

void world_release(struct world *world);

#endif
