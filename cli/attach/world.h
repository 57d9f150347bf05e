/* Stopping every thread, with none inside a site, so that five one-byte NOPs become one jump. */
#ifndef CLI_ATTACH_WORLD_H
#define CLI_ATTACH_WORLD_H

#include "cli/attach/borrow.h"

struct world {
	const struct remote *remote;
	ARRAY(struct tracee) threads;
};

/* Returns 0 or, with all threads running, a negative errno: -EAGAIN if it is worth another try. */
int world_stop(struct world *world, const struct remote *remote);

/* As borrow_watched(). After anything but a result of the function's, release the world. */
int world_call(struct world *world, const struct remote_call *call);

void world_release(struct world *world);

#endif
