/* Turns a copy of the rings into a trace file, for a program that records itself. */
#ifndef RECORD_SNAPSHOT_H
#define RECORD_SNAPSHOT_H

#include "trace/pipeline/pipeline.h"

/* @copy has no threads yet. Returns 0 or a negative errno. */
int snapshot_write(struct arena_copy *copy, const char *path);

/* Whether a slot of this process's own arena is of a thread that it still has. */
bool snapshot_thread_lives(const struct session_thread *slot);

#endif
