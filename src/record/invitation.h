/* What the environment says about a recording, and the ways to its arena. */
#ifndef RECORD_INVITATION_H
#define RECORD_INVITATION_H

#include <limits.h>

#include "abi/session.h"

#define PRELOAD_VARIABLE "LD_PRELOAD"

/*
 * An exec whose environment has lost the invitation gets two more entries at its end: an
 * LD_PRELOAD, which the loader prefers to any earlier one, and this. The new program's runtime
 * takes both away again. So does an exec under a seccomp filter, whose description then comes first
 * in this one.
 */
#define FOLLOW_VARIABLE "LATENT_FOLLOW"

/* Copies of the library pass this to each other: add to its end only. */
struct invitation {
	int id; /* System V */
	uint64_t cookie;
	uint64_t size;       /* of the arena, once it is mapped */
	char arena[48];      /* a path to the recorder's descriptor */
	const char *library; /* within @text */
	char text[PATH_MAX + 80];
};

/* Reads the variable, before the program can change it. NULL if there is none. */
const struct invitation *invitation_accept(void);

/* Maps the arena, which may yet turn out to be another's, and sets *@size. NULL if it cannot. */
void *invitation_map(size_t *size);

/* The rest is safe in a signal handler and after vfork, and works in any copy of the library. */

/* What this process was started with, or NULL. */
const struct invitation *invitation_get(void);

/* Whether that recording is going on, with this process in it. */
bool invitation_stands(void);

/*
 * Tells the recorder that process @pid runs @program untraced. Returns a counter to decrease if it
 * does not come to that, or NULL if there is no recorder to tell.
 */
_Atomic uint32_t *invitation_declined(int pid, enum untraced_reason reason, const char *program);

/* Whether @address lies in the arena. */
bool invitation_reserves(uintptr_t address);

/* Records no more of this process, and tells the recorder why. Makes no system call. */
void invitation_withdraw(enum untraced_reason reason);

/* Likewise, and puts the code back. This one takes the patching lock. */
void invitation_leave(enum untraced_reason reason);

/* The calling thread is about to share its thread-local data with another task. */
void invitation_share_thread(void);

#endif
