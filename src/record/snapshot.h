/* Turns a copy of the rings into a trace file, for a program that records itself. */
#ifndef RECORD_SNAPSHOT_H
#define RECORD_SNAPSHOT_H

#include "abi/session.h"

/* One moment by both clocks. */
struct snapshot_time {
	uint64_t ticks, ns;
};

/* @copy is from flight_copy(), and holds the events from @start to @end. 0 or a negative errno. */
int snapshot_write(struct session_map *copy, struct snapshot_time start, struct snapshot_time end,
                   int fd);

/* Whether a slot of this process's own arena is of a thread that it still has. */
bool snapshot_thread_lives(const struct session_thread *slot);

#endif
