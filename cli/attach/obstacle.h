/* Why a process cannot be attached to. */
#ifndef CLI_ATTACH_OBSTACLE_H
#define CLI_ATTACH_OBSTACLE_H

#include <stdbool.h>

#define UNKNOWN_GLIBC_REASON                                                 \
	"latent does not know how to load a library safely with its glibc\n" \
	"Build it with `latent cc --link-runtime`."
#define SHADOW_STACK_REASON                                                                            \
	"it runs under a hardware shadow stack, which latent cannot work with and will not turn off\n" \
	"Start it without one: remove that setting from GLIBC_TUNABLES."

/* For a thread to which access has been refused: prints the cause and what to do. */
void obstacle_explain(int tid);

/* For a process that may be accessed: what else stands in the way, allocated, or NULL. */
char *obstacle_find(int pid);

#endif
