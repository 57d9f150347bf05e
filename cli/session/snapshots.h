/*
 * The command's side of the flight recorder.
 *
 * The rings are never drained. For a snapshot they are copied, and a worker sends the copy through
 * a pipeline of its own while the recorder goes on serving the program.
 */
#ifndef CLI_SESSION_SNAPSHOTS_H
#define CLI_SESSION_SNAPSHOTS_H

#include <signal.h>

#include "cli/session/keyboard.h"
#include "cli/session/sink.h"
#include "cli/session/tasks.h"

/* Set the first five. */
struct snapshots {
	const struct record_settings *settings;
	struct arena *arena;
	struct timebase *timebase;
	struct tasks *tasks;
	struct planner *planner;

	volatile sig_atomic_t wanted;
	struct keyboard keyboard;
	uint64_t count;         /* of the moments so far */
	uint32_t served;        /* as in the arena */
	uint64_t waiting_ns;    /* since when the next ticket has been taken and not filled in */
	uint64_t stopped_ticks; /* when --snapshots was reached, or 0 */

	/* The rest is the worker's while it is busy. */
	struct worker worker;
	struct arena_copy copy;
	struct ending ending;
	ARRAY(struct session_moment) moments; /* that the copy serves */
	uint64_t number;                      /* of the latest file */
	bool failed;
};

void snapshots_start(struct snapshots *snapshots);

/* In place of draining. */
void snapshots_round(struct snapshots *snapshots);

/* Whether as many have been taken as --snapshots allows. */
bool snapshots_are_done(const struct snapshots *snapshots);

/* Writes those that are due, and then the rings to @sink. False if writing any failed. */
bool snapshots_finish(struct snapshots *snapshots, struct sink *sink, const struct ending *ending);

#endif
