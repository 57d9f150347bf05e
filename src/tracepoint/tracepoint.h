/* Tracepoints, for the recorder. */
#ifndef TRACEPOINT_TRACEPOINT_H
#define TRACEPOINT_TRACEPOINT_H

#include <latent/tracepoint.h>

/* What the library keeps in a tracepoint's `state`. */
struct __attribute__((may_alias)) tracepoint_state {
	uint64_t withdrawals; /* how often `direct` was cleared */
	uint64_t waited;      /* how many of those no thread can have missed */
	/* For the sink. */
	const struct latent_item *item;
	uint32_t id;
};

static inline struct tracepoint_state *tracepoint_state(struct latent_tracepoint *tracepoint)
{
	return (struct tracepoint_state *)tracepoint->state;
}

/*
 * Sends each event's values to @sink, or stops if that is NULL. Nothing waits for a sink, so it may
 * be called a moment after it was replaced. Needs the patching lock.
 */
int tracepoint_set_sink(struct latent_tracepoint *tracepoint, latent_sink_fn *sink);

#endif
