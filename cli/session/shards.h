/*
 * Draining on several cores, in the rounds that find much waiting in several rings.
 *
 * Each worker takes one ring after another, and nests, encodes and compresses it in a shard of its
 * own. They meet only to add a finished chunk to the file. Whatever involves another thread's
 * stacks is left in the ring, for the rest of the round.
 */
#ifndef CLI_SESSION_SHARDS_H
#define CLI_SESSION_SHARDS_H

#include <semaphore.h>

#include "cli/base/worker.h"
#include "trace/pipeline/pipeline.h"

#define MAX_WORKERS 64

/* Does nothing while zeroed. No thread is started before a round needs it. */
struct shards {
	struct pipeline *pipeline;
	size_t limit;
	struct shard *items[MAX_WORKERS]; /* the first is the caller's */
	size_t count;
	uint64_t events;      /* that they have read */
	pthread_mutex_t lock; /* guards the pipeline while they run */
	sem_t go, done;
	struct drain_ring **rings; /* of this round; NULL ends the workers */
	size_t ring_count;
	_Atomic size_t next_ring;
};

/* For at most @limit workers or, given 0, one for each CPU. */
void shards_init(struct shards *shards, struct pipeline *pipeline, size_t limit);

/* The drain's share(). */
void shards_drain(struct shards *shards, struct drain_ring **rings, size_t count);

/* Before the pipeline is closed. The figures stay. */
void shards_stop(struct shards *shards);

#endif
