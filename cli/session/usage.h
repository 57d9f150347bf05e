/* What each function's calls have been like, as estimated from samples of the threads' rings. */
#ifndef CLI_SESSION_USAGE_H
#define CLI_SESSION_USAGE_H

#include "cli/session/tasks.h"

struct function_usage {
	/* Since usage_clear(). */
	double timed, counted, with_values; /* calls; the last are among the first */
	uint32_t sampled;                   /* how many were really seen */
	/* Of the latest calls that were timed. */
	double mean_ticks;
	uint32_t durations;
};

/* Set the first three. */
struct usage {
	struct tasks *tasks;
	const struct catalog *catalog;
	const struct nest_clock *clock;
	ARRAY(struct function_usage) functions; /* by id */
	ARRAY(uint32_t) seen;                   /* those with calls */
	double reading_ns;                      /* spent on following pointers to values */
	uint64_t lock_calls, lock_events;       /* as in struct locker, since usage_clear() */
	double event_ns;   /* an event's part of the time that threads take to make room, lately */
	uint32_t rooms;    /* how many times that is the mean of */
	uint64_t ringless; /* events, so far, of threads that have no ring */
	uint64_t blocks;   /* that threads have filled, ever */
};

/* Adds the blocks that threads have filled since the last time. It reads only a few of them. */
void usage_sample(struct usage *usage);

/* Forgets the calls, but not how long they take. */
void usage_clear(struct usage *usage);

void usage_free(struct usage *usage);

#endif
