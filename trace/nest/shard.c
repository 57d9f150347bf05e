/*
 * Nests that stand in for another, each for some of its threads.
 *
 * A shard takes only the events that keep a thread on its own stack, and whose ids it knows. So it
 * changes nothing that another can see. It learns of edges in copies of the tables.
 */
#include <stdlib.h>
#include <string.h>

#include "trace/nest/state.h"

static bool no_edge(void *context, uint32_t id, struct nest_edge *edge)
{
	(void)context, (void)id, (void)edge;
	return false;
}

static bool no_function(void *context, uint32_t id, struct nest_edge *edge, unsigned *flags)
{
	*flags = 0;
	return no_edge(context, id, edge);
}

struct nest *nest_create_shard(struct nest *whole, struct trace_writer *writer)
{
	struct nest_options options = whole->options;
	struct nest *shard;

	options.writer = writer;
	options.edge = no_edge;
	options.function = no_function;
	shard = nest_create(&options);
	if (shard) {
		shard->whole = whole;
		shard->next_sample = UINT64_MAX;
	}
	return shard;
}

void nest_know_edges(struct nest *nest, uint32_t last)
{
	while (nest->known_edges < min(last, EVENT_MAX_ID))
		nest_edge(nest, ++nest->known_edges);
}

static bool copy_table(struct edge_table *to, const struct edge_table *from)
{
	struct known_edge *edges = realloc(to->edges, (from->size + 1) * sizeof(*edges));

	if (!edges)
		return false;
	*to = (struct edge_table){ edges, from->size };
	if (from->size)
		memcpy(edges, from->edges, from->size * sizeof(*edges));
	return true;
}

bool nest_shard_begin(struct nest *shard)
{
	const struct nest *whole = shard->whole;

	if (shard->version != whole->version && !(copy_table(&shard->edges, &whole->edges) &&
	                                          copy_table(&shard->functions, &whole->functions)))
		return false;
	shard->version = whole->version;
	shard->cost = whole->cost;
	shard->used = shard->used_before = whole->used;
	return true;
}

void nest_shard_end(struct nest *shard)
{
	struct nest *whole = shard->whole;

	whole->used.frames += shard->used.frames - shard->used_before.frames;
	whole->used.payloads += shard->used.payloads - shard->used_before.payloads;
	whole->too_deep += shard->too_deep;
	whole->fed += shard->fed;
	whole->ns = max(whole->ns, shard->ns);
	whole->error = whole->error ?: shard->error;
	shard->too_deep = shard->fed = 0;
}

bool nest_thread_fits_shard(const struct nest_thread *thread)
{
	/* The groups of a duration filter lie in the nest's own tree. */
	return thread->current == thread->home && !thread->nest->options.min_ns &&
	       !thread->nest->options.counter;
}

void nest_thread_move(struct nest_thread *thread, struct nest *nest)
{
	thread->nest = nest;
}
