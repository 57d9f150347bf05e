/* The processes that a launched command leaves behind. They come to this one, their subreaper. */
#ifndef CLI_SESSION_DESCENDANTS_H
#define CLI_SESSION_DESCENDANTS_H

#include "cli/base/procfs.h"

struct descendants {
	/*
	 * The children that this process had before its exec, such as the tee of `2> >(tee log)`.
	 * They are not the command's, and may well be waiting for this process to end.
	 */
	pid_array strangers;
	int known; /* a descendant that was left at the last look, or 0 */
};

/* Before the command is started. */
void descendants_begin(struct descendants *descendants);

/* As waitpid(), for any child that has ended. 0 if there is none. */
int descendants_reap(struct descendants *descendants, int *status);

/* Whether any has yet to be reaped. */
bool descendants_remain(struct descendants *descendants);

void descendants_free(struct descendants *descendants);

#endif
