/* The errands of a recording: what is asked of the runtime, in which order. */
#ifndef CLI_ATTACH_STEPS_H
#define CLI_ATTACH_STEPS_H

#include "cli/attach/unwind.h"

/* The threads could not all be stopped at once, outside the sites. */
#define ERESTLESS EINPROGRESS

/* The stacks of threads beyond this many are not looked at. */
#define MAX_SAMPLES 4096

/* It lies in errand_memory(). */
struct attachment {
	struct remote *remote;
	struct unwinder *unwinder; /* for attach_start() */
	const char *library;
	size_t arena_size;
	int arena;      /* its descriptor; -1 until the first process has made it */
	int sockets[2]; /* by which that comes back from an errand */
	uint64_t cookie;
	const struct session_map *map;
	uint64_t start_ns;
	_Atomic uint64_t cancel_ns; /* unless 0, patching gives up then, with -ECANCELED */
	size_t sample_count;
	struct stack_sample samples[MAX_SAMPLES];
};

/*
 * Loads the runtime if need be, and has it map the arena. Returns 0 or a negative errno: -EBUSY if
 * the process is being recorded. @meanwhile is as for errand_run().
 */
int attach_open(struct attachment *attachment, void (*meanwhile)(void *attachment));

/* These are for errand_run(). Each takes a struct attachment, and returns 0 or a negative errno. */

/* Patches, while the command answers requests. */
int attach_prepare(void *attachment);

/* Patches any rest, samples the stacks and lets events flow. -EALREADY if they do. */
int attach_start(void *attachment);

/* Patches the modules that the process has loaded without waiting for their answers. */
int attach_catch_up(void *attachment);

/* Puts the code back and frees the arena. */
int attach_end(void *attachment);

#endif
