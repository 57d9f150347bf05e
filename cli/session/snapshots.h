/*
 * The command's side of the flight recorder.
 *
 * The recording is set up as usual but never drained, and its definitions collect in memory. A
 * snapshot is a fork of this process that finishes the recording on a copy of the rings, while the
 * parent goes on serving the program.
 */
#ifndef CLI_SESSION_SNAPSHOTS_H
#define CLI_SESSION_SNAPSHOTS_H

#include <signal.h>

#include "abi/session.h"
#include "cli/session/keyboard.h"
#include "heap/memory.h"

struct recording;

struct snapshot_writer {
	pid_t pid;
	int pipe; /* gets a byte if the file is whole, and then closes */
};

struct snapshots {
	struct session_map copy; /* while there are moments to write */
	uint64_t copied_ticks;
	uint64_t stopped_ticks;               /* when --snapshots was reached, or 0 */
	ARRAY(struct session_moment) moments; /* that the copy serves */
	size_t moments_begun;
	ARRAY(struct snapshot_writer) writers;
	uint64_t count;      /* of the moments so far */
	uint32_t served;     /* as in the arena */
	uint64_t waiting_ns; /* since when the next ticket has been taken and not filled in */
	volatile sig_atomic_t wanted;
	struct keyboard keyboard;
	bool failed;
	char reason[256];
};

void snapshots_start(struct recording *recording);

/* In place of draining. */
void snapshots_round(struct recording *recording);

/* Whether as many have been taken as --snapshots allows. */
bool snapshots_are_done(const struct recording *recording);

/* Writes those that are due. Then the recording's arena is a copy, until snapshots_release(). */
void snapshots_finish(struct recording *recording);
void snapshots_release(struct recording *recording);

#endif
