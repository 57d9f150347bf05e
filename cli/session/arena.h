/* The recorder's side of the memory that it shares with traced processes. */
#ifndef CLI_SESSION_ARENA_H
#define CLI_SESSION_ARENA_H

#include "abi/session.h"

struct arena {
	struct session_map map;
	int id; /* System V, or -1 */
	int fd; /* of the same memory, or -1 */
	uint64_t cookie;
	uint32_t owner; /* the thread whose death the traced processes watch for */
};

/* Divides about @bytes of buffer into blocks, rings and threads. */
void arena_plan(struct session_config *config, uint64_t bytes);

/*
 * Makes an arena that only this user's processes can join, and that the kernel frees after the last
 * has left. False after a message.
 */
bool arena_create(struct arena *arena, const struct session_config *config);

/* What kind of shared memory arena_create() would use here. NULL if there is none. */
const char *arena_probe(void);

/* False if the traced program has written over the header. */
bool arena_is_intact(const struct arena *arena);

/* Fills in the header of zeroed shared @memory. The calling thread becomes its recorder. */
void arena_adopt(struct arena *arena, void *memory, const struct session_config *config);

/* Shows that the recorder is alive, and wakes the threads that wait for it. */
void arena_beat(struct arena *arena);

/* Sleeps until a thread calls, a signal comes or @ns have passed. */
void arena_sleep(struct arena *arena, uint64_t ns);

/* Ends the next sleep, or the current one. Safe in a signal handler. */
void arena_wake(struct arena *arena);

/* Tells the processes that are left to stop recording. */
void arena_abandon(struct arena *arena);

#endif
