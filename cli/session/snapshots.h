/*
 * The command's side of the flight recorder.
 *
 * The rings are never drained. For a snapshot they are copied, and a worker sends the copy through
 * a pipeline of its own while the recorder goes on serving the program.
 *
 * A slow call that the quota has no token for is held: its copy waits, and gives way to that of any
 * slower call. So the slowest of all is always written.
 */
#ifndef CLI_SESSION_SNAPSHOTS_H
#define CLI_SESSION_SNAPSHOTS_H

#include <signal.h>

#include "cli/session/keyboard.h"
#include "cli/session/quota.h"
#include "cli/session/sink.h"
#include "cli/session/tasks.h"

/* A copy of the rings, and the moments that it is to show. */
struct snapshot_batch {
	struct arena_copy copy;
	struct ending ending;
	ARRAY(struct session_moment) moments;
};

/* Set the first five. */
struct snapshots {
	const struct record_settings *settings;
	struct arena *arena;
	struct timebase *timebase;
	struct tasks *tasks;
	struct planner *planner;

	volatile sig_atomic_t wanted;
	struct keyboard keyboard;
	bool warned_of_ringless;
	uint64_t count;         /* of the moments so far */
	uint32_t served;        /* as in the arena */
	uint64_t waiting_ns;    /* since when the next ticket has been taken and not filled in */
	uint64_t stopped_ticks; /* when --snapshots or --duration was reached, or 0 */
	struct snapshot_batch held; /* with one moment, or none and no copy */
	_Atomic uint64_t passed_over;
	_Atomic uint64_t hurry_ns; /* unless 0: from then on, only the slowest call is written */

	/* The rest is the worker's while it is busy. */
	struct worker worker;
	struct snapshot_batch batch;
	struct quota quota;
	uint64_t slowest; /* the ticks of the slowest call that has been given to it */
	uint64_t number;  /* of the latest file */
	bool failed;
};

/* The snapshots go beside @output, which is open. */
void snapshots_start(struct snapshots *snapshots, const struct tracefile *output);

/* In place of draining. */
void snapshots_round(struct snapshots *snapshots);

/* Whether as many have been taken as --snapshots allows. */
bool snapshots_are_done(const struct snapshots *snapshots);

/* The recording's time was up at @end_ns, so few of those that are due will be written. */
void snapshots_hurry(struct snapshots *snapshots, uint64_t end_ns);

/* Writes those that are due, and then the rings to @sink. False if writing any failed. */
bool snapshots_finish(struct snapshots *snapshots, struct sink *sink, const struct ending *ending);

#endif
