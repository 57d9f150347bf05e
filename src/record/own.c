/* latent/record.h: the process is its own recorder, in an arena of private memory. */
#include <errno.h>
#include <latent/record.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "base/forward.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/string.h"
#include "base/sys.h"
#include "common/pattern.h"
#include "module/module.h"
#include "record/claim.h"
#include "record/lifetime.h"
#include "record/own_clock.h"
#include "record/own_plan.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "record/snapshot.h"
#include "record/writers.h"
#include "trace/drain/flight.h"

#define MAX_RING ((size_t)SESSION_MAX_BLOCKS / 2 * BLOCK_SIZE)
#define MAX_MARK 255

/* Keeps a start away from a snapshot and from another start. Before the patching lock. */
static struct lock lock;

/* The patching lock guards the rest. Like the other arena, this one is never unmapped. */
static struct session_map map;
static size_t mapped;
static bool started;
static atomic_bool running; /* set only under both locks */
static struct nest_clock stop_time;

static uint64_t last_active(const struct session_thread *slot)
{
	const struct session_block *block = session_block_at(&map, slot->newest_block);

	return block ? event_ticks(block->events[0]) : 0;
}

static bool has_ended(uint32_t at)
{
	return session_is_used(map.header->used_threads, at) && map.threads[at].ready &&
	       !snapshot_thread_lives(&map.threads[at]);
}

static bool ended_by(const uint64_t *ended, uint32_t at, uint64_t ticks)
{
	return ended[at / 64] >> at % 64 & 1 && last_active(&map.threads[at]) <= ticks;
}

/* The earliest time by which @count of the @ended threads had ended. */
static uint64_t time_of_rank(const uint64_t *ended, uint32_t count)
{
	uint64_t low = 0, high = UINT64_C(1) << EVENT_TIME_BITS;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		uint32_t earlier = 0;

		for (uint32_t at = 0; at < map.config.threads; at++)
			earlier += ended_by(ended, at, middle);
		if (earlier < count)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Frees the rings of the older half of the threads that have ended. */
static int evict(void *unused)
{
	static uint64_t ended[SESSION_MAX_THREADS / 64];
	uint32_t count = 0;
	uint64_t median;

	(void)unused;
	for (uint32_t at = 0; running && at < map.config.threads; at++) {
		bool is_over = has_ended(at);

		ended[at / 64] = (at % 64 ? ended[at / 64] : 0) | (uint64_t)is_over << at % 64;
		count += is_over;
	}
	if (!count)
		return 0;
	median = time_of_rank(ended, (count + 1) / 2);
	for (uint32_t at = 0; at < map.config.threads; at++)
		if (ended_by(ended, at, median))
			flight_free_thread(&map, &map.threads[at]);
	return 0;
}

static void make_room(void)
{
	if (blocks_filled() > map.config.blocks / 2 || threads_taken() > map.config.threads / 2)
		module_try_run(evict, NULL);
}

/* A core dump holds only the pages of the arena that are in use. */
static void used(const void *start, size_t size)
{
	uintptr_t first = align_down((uintptr_t)start, page_size());

	sys(madvise, first, (uintptr_t)start + size - first, MADV_DODUMP);
}

/* A core dump has neither a clock nor the names of threads. */
static void block_taken(struct session_thread *thread)
{
	uint32_t taken = thread->taken_blocks;

	own_clock_refine();
	if (!(taken & (taken - 1)))
		sys(prctl, PR_GET_NAME, thread->last_name);
}

static const struct own_hooks hooks = { own_plan_answer, make_room, used, block_taken };

static int open_arena(const struct latent_record_opts *opts, enum session_clock clock)
{
	struct session_config config = { .clock = clock };
	void *memory = map.header;
	long address;

	flight_plan(&config, opts->ring_size ?: FLIGHT_USUAL_RING, opts->buffer_size);
	address = memory ? record_map_blank(memory, mapped) : 0;
	if (sys_failed(address))
		return (int)address;
	if (!memory || session_size(&config) > mapped) {
		address = record_map_blank(NULL, session_size(&config));
		if (sys_failed(address))
			return (int)address;
		memory = (void *)address;
		mapped = session_size(&config);
	}
	session_map_init(&map, memory, &config);
	map.header->magic = SESSION_MAGIC;
	map.header->version = SESSION_VERSION;
	map.header->config = config;
	map.header->recorder = 1;
	map.header->address = (uintptr_t)memory;
	map.header->catalog_address = (uintptr_t)&own_catalog;
	/* The advice keeps the header out of its neighbour's mapping, so that it can be found. */
	sys(madvise, memory, page_size(), MADV_RANDOM);
	used(memory, offsetof(struct session, levels.words));
	used(map.edges, 2 * OWN_EDGE_STEP * sizeof(*map.edges));
	return 0;
}

static int verdict(const struct latent_record_opts *opts)
{
	const struct session_status *status = &map.header->status;

	if (opts->pattern && !own_catalog.wanted)
		return -ENOENT;
	if (status->passed_over && !status->patched)
		return -EILSEQ;
	return status->patch_error;
}

/* What reading files can tell is found out before the patching lock is taken. */
struct start {
	struct latent_record_opts opts;
	struct catalog_run run;
	enum session_clock clock;
};

static int start(void *data)
{
	const struct start *start = data;
	int error;

	if (record_is_engaged())
		return -EBUSY;
	started = false;
	error = own_plan_reset(&start->opts) ?: open_arena(&start->opts, start->clock);
	if (error)
		return error;
	own_catalog.run = start->run;
	own_clock_start(&map);
	error = record_begin_own(map.header, mapped, &hooks);
	if (error)
		return error;
	error = verdict(&start->opts);
	if (error)
		record_end_own();
	running = started = !error;
	return error;
}

static bool is_pattern(const char *text)
{
	return !text || pattern_is_valid(text);
}

/* A program that was built against an older header has fewer options. */
static int take_options(struct latent_record_opts *opts, const struct latent_record_opts *given)
{
	if (given->size != sizeof(*opts) &&
	    given->size != offsetof(struct latent_record_opts, tracepoints))
		return -E2BIG;
	bytes_copy(opts, given, given->size);
	if (!is_pattern(opts->pattern) || !is_pattern(opts->exclude) ||
	    opts->ring_size > MAX_RING ||
	    (opts->tracepoints && *opts->tracepoints && !is_pattern(opts->tracepoints)))
		return -EINVAL;
	if (opts->buffer_size && opts->buffer_size < max(2 * (opts->ring_size ?: FLIGHT_USUAL_RING),
	                                                 (size_t)SESSION_MIN_BUFFER))
		return -EINVAL;
	return 0;
}

static void forked(void)
{
	lock_reset(&lock);
}

static void take_lock(void)
{
	static atomic_bool handles_forks;

	if (!atomic_exchange(&handles_forks, true))
		pthread_atfork(NULL, NULL, forked);
	lock_acquire(&lock);
}

int latent_record_start(const struct latent_record_opts *opts)
{
	struct start wish = { 0 };
	int error;

	FORWARD(latent_record_start, opts);
	error = opts ? take_options(&wish.opts, opts) : 0;
	if (error)
		return error;
	wish.clock = own_clock_choose(&wish.run);
	take_lock();
	error = running ? -EALREADY : writers_wait();
	error = error ?: module_run(start, &wish);
	lock_release(&lock);
	if (error == -EBUSY)
		log_warning(
			"the program cannot record itself while `latent record` is recording it");
	return error;
}

static int stop(void *unused)
{
	(void)unused;
	if (!running)
		return -ENOENT;
	recorder_stop();
	stop_time = own_clock_measure();
	running = false;
	record_end_own();
	return 0;
}

int latent_record_stop(void)
{
	FORWARD(latent_record_stop);
	return module_run(stop, NULL);
}

void latent_record_mark(const char *text)
{
	struct event events[1 + (MAX_MARK + 1) / EVENT_SIZE];

	FORWARD(latent_record_mark, text);
	WRITER_SECTION();

	if (!text || recorder_generation() == GENERATION_OFF)
		return;
	string_copy((char *)&events[1], MAX_MARK + 1, text);
	ring_write_payload(recorder.epoch, EVENT_MARK, 0, events,
	                   string_length((char *)&events[1]));
}

static int take_copy(void *data)
{
	struct arena_copy *copy = data;
	long memory = started ? record_map_blank(NULL, session_size(&map.config)) : -ENODATA;

	if (sys_failed(memory))
		return (int)memory;
	flight_ask(map.header, &(struct session_moment){ 0 });
	copy->clock = running ? own_clock_measure() : stop_time;
	copy->end_ticks = copy->clock.base_ticks;
	flight_copy(&map, (void *)memory, &copy->map);
	map.header->flight.served = map.header->flight.asked;
	return 0;
}

int latent_record_snapshot(const char *path)
{
	struct arena_copy copy = { 0 };
	int error;

	FORWARD(latent_record_snapshot, path);
	if (!path || !*path)
		return -EINVAL;
	take_lock();
	error = module_run(take_copy, &copy);
	if (!error) {
		error = snapshot_write(&copy, path);
		memory_free(copy.map.header, session_size(&copy.map.config));
	}
	lock_release(&lock);
	return error;
}
