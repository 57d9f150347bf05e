/*
 * Reading the rings of an arena into a nest, and giving their blocks back.
 *
 * A thread that folds goes on in one block for as long as it can. That block is taken from it a few
 * times a second, which is how late the calls of any thread arrive, busy or idle.
 *
 * The traced program can write anywhere in the arena, so every number from it is checked and each
 * round does a bounded amount of work.
 */
#ifndef TRACE_DRAIN_DRAIN_H
#define TRACE_DRAIN_DRAIN_H

#include "abi/session.h"
#include "trace/nest/nest.h"

/* How far a thread's ring has been read. Zero all but @slot to begin. */
struct drain_ring {
	struct session_thread *slot;
	struct nest_thread *nest; /* from its first event on */
	uint32_t block;           /* its number; 0 before the first */
	uint32_t at;              /* the next event in it */
	uint32_t budget;          /* blocks that this round may still finish */
	uint64_t lost;            /* how many the nest has been told of */
	uint64_t held_at;         /* the ticks of the event that waits for its turn */
	uint32_t held_rank;       /* its place among those of the same tick */
	uint64_t events;
	uint32_t last_block, last_count; /* where a loan ends */
	bool caught_up;                  /* a loan has read all that this round needs */
	uint64_t taken_ns;  /* when the block that its thread was folding in was last taken */
	uint32_t postponed; /* rounds, since then */
	bool taking;        /* in this round */
	bool busy;          /* the thread was in the middle of folding it */
	bool ended;         /* the owner sets this once the thread will write no more */
};

struct drain {
	const struct session_map *map;
	struct nest_clock clock;
	void *context;
	/* A ring has its first event, or its first loss. NULL leaves it unread. */
	struct nest_thread *(*begin)(void *context, struct drain_ring *ring);
	/* Optional. Events from @first on, all committed before this call, are about to be fed. */
	void (*feeding)(void *context, struct drain_ring *ring, struct event first);
	/* Optional. So many blocks have been freed. Returns whether to go on. */
	bool (*freed)(void *context, uint32_t blocks);
	/* Optional. May lend rings to other threads as a round begins, and reorder them. */
	void (*share)(void *context, struct drain_ring **rings, size_t count);
	bool stopped; /* nothing more is to be read; a callback may set it */
};

/*
 * Reads what @rings hold, and returns how many events that was. @now is a time, in ticks, from
 * before the call: an event that must be ordered against other threads waits if it is later than
 * that. The array is used as scratch space.
 */
uint64_t drain_round(const struct drain *drain, struct drain_ring **rings, size_t count,
                     uint64_t now);

/*
 * For share(). Makes the callbacks for all that the ring holds now. Returns whether another thread
 * can go on with it.
 */
bool drain_lend(const struct drain *drain, struct drain_ring *ring);
/* Reads such a ring, on any thread, with a @drain that has only freed(). Returns the events. */
uint64_t drain_lent(const struct drain *drain, struct drain_ring *ring);

/* Whether everything that the thread has committed has been read. */
bool drain_is_empty(const struct drain *drain, const struct drain_ring *ring);

/* Ends the ring of a thread that will write no more, and frees its last block and its slot. */
void drain_retire(const struct drain *drain, struct drain_ring *ring);

#endif
