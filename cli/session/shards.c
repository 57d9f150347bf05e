#include "cli/session/shards.h"

#include "cli/session/compress.h"
#include "heap/memory.h"

/* A ring is lent out if it holds so many blocks, and a further worker joins for so many. */
#define RING_BLOCKS 3
#define WORKER_BLOCKS 32
/* A worker tells of the blocks that it has freed once they are so many. */
#define TOLD_BLOCKS 16

struct shard {
	struct shards *all;
	struct worker worker;
	struct trace_file_sink bytes;
	struct trace_writer *writer;
	struct nest *nest;
	uint64_t events;
	uint32_t freed;
	bool begun; /* in this round */
};

static void append(void *bytes, struct trace_chunk_header *chunk)
{
	struct shards *all = container_of(bytes, struct shard, bytes)->all;

	pthread_mutex_lock(&all->lock);
	trace_writer_append(all->pipeline->writer, chunk);
	pthread_mutex_unlock(&all->lock);
}

static bool freed(void *context, uint32_t blocks)
{
	struct shard *shard = context;
	const struct drain *drain = &shard->all->pipeline->drain;
	bool goes_on;

	shard->freed += blocks;
	if (shard->freed < TOLD_BLOCKS)
		return true;
	pthread_mutex_lock(&shard->all->lock);
	goes_on = drain->freed(drain->context, shard->freed);
	pthread_mutex_unlock(&shard->all->lock);
	shard->freed = goes_on ? 0 : shard->freed;
	return goes_on;
}

static void drain_rings(struct shard *shard)
{
	struct shards *all = shard->all;
	const struct pipeline *pipeline = all->pipeline;
	struct drain drain = { .map = pipeline->drain.map,
		               .clock = pipeline->drain.clock,
		               .context = shard,
		               .freed = freed };

	if (!shard->begun && !nest_shard_begin(shard->nest))
		return;
	shard->begun = true;
	trace_shard_begin(shard->writer, pipeline->writer);
	for (size_t at; (at = all->next_ring++) < all->ring_count;) {
		struct drain_ring *ring = all->rings[at];

		nest_thread_move(ring->nest, shard->nest);
		shard->events += drain_lent(&drain, ring);
		nest_thread_move(ring->nest, pipeline->nest);
	}
	trace_writer_pause(shard->writer);
}

static void take(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

static void *work(void *data)
{
	struct shard *shard = data;

	for (take(&shard->all->go); shard->all->rings; take(&shard->all->go)) {
		drain_rings(shard);
		sem_post(&shard->all->done);
	}
	return NULL;
}

static void free_shard(struct shard *shard)
{
	nest_destroy(shard->nest);
	trace_writer_close(shard->writer);
	trace_file_sink_release(&shard->bytes);
	free(shard);
}

/* A system that gives no more threads lowers the limit. */
static void add_shard(struct shards *shards)
{
	struct shard *shard = xcalloc(1, sizeof(*shard));

	shard->all = shards;
	trace_file_sink_init(&shard->bytes, -1);
	shard->bytes.sink.write = NULL;
	shard->bytes.sink.append = append;
	shard->writer = allocated(trace_writer_create(&shard->bytes.sink));
	shard->nest = allocated(nest_create_shard(shards->pipeline->nest, shard->writer));
	if (shards->count && worker_start(&shard->worker, work, shard)) {
		free_shard(shard);
		shards->limit = shards->count;
	} else {
		shards->items[shards->count++] = shard;
	}
}

/* The fullest ring keeps one worker busy. The others' blocks are what there is to share. */
static size_t workers_for(const struct shards *shards, struct drain_ring **rings, size_t count)
{
	size_t busy = 0, blocks = 0, most = 0;

	for (size_t i = 0; i < count; i++) {
		size_t held = session_blocks_held(rings[i]->slot);

		if (held < RING_BLOCKS)
			continue;
		busy++;
		blocks += held;
		most = max(most, held);
	}
	return min(min(shards->limit, busy), 1 + (blocks - most) / WORKER_BLOCKS);
}

/* Moves the rings that a shard can read to the front, and returns how many they are. */
static size_t lend(struct pipeline *pipeline, struct drain_ring **rings, size_t count)
{
	const struct session_map *map = pipeline->drain.map;
	size_t lent = 0;

	for (size_t i = 0; i < count; i++) {
		struct drain_ring *ring = rings[i];

		if (session_blocks_held(ring->slot) >= RING_BLOCKS &&
		    drain_lend(&pipeline->drain, ring) && nest_thread_fits_shard(ring->nest)) {
			rings[i] = rings[lent];
			rings[lent++] = ring;
		}
	}
	nest_know_edges(pipeline->nest, min(atomic_load(&map->header->edge_count),
	                                    session_edge_limit(&map->config)));
	return lent;
}

static void run(struct shards *shards, size_t helpers)
{
	trace_writer_pause(shards->pipeline->writer);
	shards->next_ring = 0;
	for (size_t i = 0; i < helpers; i++)
		sem_post(&shards->go);
	drain_rings(shards->items[0]);
	/* Those that have not got a CPU by now are not waited for. */
	while (helpers && !sem_trywait(&shards->go))
		helpers--;
	while (helpers--)
		take(&shards->done);
}

static void gather(struct shards *shards, struct shard *shard)
{
	if (!shard->begun)
		return;
	nest_shard_end(shard->nest);
	trace_shard_end(shard->writer);
	shards->events += shard->events;
	shard->events = 0;
	shard->begun = false;
}

void shards_drain(struct shards *shards, struct drain_ring **rings, size_t count)
{
	size_t workers = workers_for(shards, rings, count);

	if (workers < 2)
		return;
	shards->rings = rings;
	shards->ring_count = lend(shards->pipeline, rings, count);
	workers = workers_for(shards, rings, shards->ring_count);
	if (workers < 2)
		return;
	while (shards->count < min(workers, shards->limit))
		add_shard(shards);
	run(shards, min(workers, shards->count) - 1);
	for (size_t i = 0; i < shards->count; i++)
		gather(shards, shards->items[i]);
}

void shards_init(struct shards *shards, struct pipeline *pipeline, size_t limit)
{
	*shards = (struct shards){ .pipeline = pipeline,
		                   .limit = limit ?: usable_cpus(MAX_WORKERS),
		                   .lock = PTHREAD_MUTEX_INITIALIZER };
	sem_init(&shards->go, 0, 0);
	sem_init(&shards->done, 0, 0);
}

void shards_stop(struct shards *shards)
{
	shards->rings = NULL;
	for (size_t i = 1; i < shards->count; i++)
		sem_post(&shards->go);
	for (size_t i = 0; i < shards->count; i++) {
		worker_join(&shards->items[i]->worker);
		free_shard(shards->items[i]);
	}
}
