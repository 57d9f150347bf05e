#include "cli/session/usage.h"

#include <math.h>

#include "trace/pipeline/catalog.h"

#define BLOCK_EVENT_COUNT (BLOCK_CAPACITY / EVENT_SIZE)
/* Reading a block takes it from its thread's cache. */
#define SAMPLED_BLOCKS 3U
/* A folded block begins with at most so many events that have been there for a while. */
#define KEPT_EVENTS (BLOCK_EVENT_COUNT / 4)
#define MEAN_OF_CALLS 256U
#define MEAN_OF_ROOMS 64U
/* What takes longer has been preempted: a read, and making room, for each event or by the mean. */
#define LONGEST_READ_NS 20000.0
#define LONGEST_EVENT_NS 50.0
#define LONGEST_ROOM 3

struct block_sample {
	struct usage *usage;
	double weight;      /* how many blocks it stands for */
	uint32_t functions; /* ids lie below this */
	struct event open[BLOCK_EVENT_COUNT];
	uint32_t depth;
	uint64_t ticks; /* of the latest entry or exit */
};

static double ns_of(const struct usage *usage, uint64_t ticks)
{
	return (double)ticks * ldexp((double)usage->clock->scale, -32);
}

/* 0 if the event is no known function's. */
static uint32_t function_of(const struct block_sample *sample, struct event event)
{
	const struct session_map *map = sample->usage->tasks->map;
	uint32_t kind = event_kind(event), id = event_id(event);

	if (kind == EVENT_ENTRY || kind == EVENT_RELAY || kind == EVENT_RESULT)
		id = id < session_edge_limit(&map->config) ? map->edges[id] & EVENT_MAX_ID : 0;
	return id < sample->functions ? id : 0;
}

static struct function_usage *usage_of(struct block_sample *sample, struct event event)
{
	uint32_t id = function_of(sample, event);
	struct function_usage *function = array_at(&sample->usage->functions, id);

	if (!function->sampled++ && id)
		array_push(&sample->usage->seen, id);
	return function;
}

static void close_call(struct block_sample *sample)
{
	struct event entry = sample->open[--sample->depth];
	struct function_usage *function =
		&sample->usage->functions.items[function_of(sample, entry)];
	double ticks = (double)(sample->ticks - event_ticks(entry));

	function->durations = min(function->durations + 1, MEAN_OF_CALLS);
	function->mean_ticks += (ticks - function->mean_ticks) / function->durations;
}

/* A call that is still open has lasted at least until now. */
static void close_all(struct block_sample *sample)
{
	while (sample->depth)
		close_call(sample);
}

/* Time runs backwards where the new events of a folded block give way to the old. */
static void follow_nesting(struct block_sample *sample, struct event event)
{
	bool is_tail = event_kind(event) == EVENT_TAIL || event_kind(event) == EVENT_RELAY;

	if (event_ticks(event) < sample->ticks)
		close_all(sample);
	sample->ticks = event_ticks(event);
	/* A call lasts until the function that it tail-calls returns. */
	while (sample->depth &&
	       event_sp(sample->open[sample->depth - 1]) + is_tail <= event_sp(event))
		close_call(sample);
	if (event_kind(event) == EVENT_ENTRY || is_tail) {
		usage_of(sample, event)->timed += sample->weight;
		sample->open[sample->depth++] = event;
	}
}

static void add_event(struct block_sample *sample, struct event event, struct event before)
{
	switch (event_kind(event)) {
	case EVENT_ENTRY:
	case EVENT_TAIL:
	case EVENT_RELAY:
	case EVENT_EXIT:
		follow_nesting(sample, event);
		break;
	case EVENT_UNTIMED:
		usage_of(sample, event)->timed += sample->weight;
		break;
	case EVENT_COUNTED:
		usage_of(sample, event)->counted += sample->weight;
		break;
	case EVENT_ARGUMENTS:
	case EVENT_RESULT:
		usage_of(sample, event)->with_values += sample->weight;
		if (event_kind(before) == EVENT_OVERHEAD)
			sample->usage->reading_ns +=
				sample->weight *
				fmin(ns_of(sample->usage, event_payload_size(before)),
			             LONGEST_READ_NS);
		break;
	}
}

static void add_room(struct usage *usage, const struct session_block *block)
{
	double ns = ns_of(usage, block->room_ticks) * EVENT_SIZE / BLOCK_CAPACITY;

	ns = fmin(ns, LONGEST_EVENT_NS);
	if (usage->rooms)
		ns = fmin(ns, LONGEST_ROOM * usage->event_ns + 1);
	usage->rooms = min(usage->rooms + 1, MEAN_OF_ROOMS);
	usage->event_ns += (ns - usage->event_ns) / usage->rooms;
}

/* The block may be in use again by now. That only makes it a sample of other events. */
static void sample_block(struct usage *usage, const struct session_block *block, size_t first,
                         double weight)
{
	const struct code_file *last =
		catalog_item(&usage->catalog->files, catalog_count(&usage->catalog->files) - 1);
	struct block_sample sample = { .usage = usage,
		                       .weight = weight * BLOCK_CAPACITY /
		                                 (double)(BLOCK_CAPACITY - first * EVENT_SIZE),
		                       .functions = last->first_function + last->count };
	struct event event = { 0 };

	add_room(usage, block);
	array_at(&usage->functions, sample.functions);
	for (size_t at = 0; at < BLOCK_EVENT_COUNT; at += event_slots(event)) {
		struct event before = event;

		event = block->events[at];
		if (at >= first)
			add_event(&sample, event, before);
	}
	close_all(&sample);
}

/* Samples the newest @count of the thread's full blocks. */
static void sample_task(struct usage *usage, const struct task *task, uint32_t count, double weight)
{
	const struct session_map *map = usage->tasks->map;
	const struct session_block *block =
		session_block_at(map, task->thread.ring.slot->newest_block);

	/* Beyond its head, a block that is being folded still holds the events of the last pass. */
	if (block && block->annex) {
		sample_block(usage, block, KEPT_EVENTS, count * weight);
		return;
	}
	while (block && count-- && (block = session_block_at(map, block->previous)))
		sample_block(usage, block, 0, weight);
}

/* An event that is lost costs the program no less. */
static uint32_t take_fresh_blocks(struct task *task)
{
	const struct session_thread *slot = task->thread.ring.slot;
	uint32_t before = task->blocks_filled;

	if (slot)
		task->blocks_filled = max((uint32_t)slot->taken_blocks, 1U) - 1 +
		                      slot->folded_blocks +
		                      (uint32_t)(slot->lost / BLOCK_EVENT_COUNT);
	return task->blocks_filled - before;
}

static void add_locking(struct usage *usage, struct task *task)
{
	const struct locker *locker = session_locker(usage->tasks->map, task->thread.ring.slot);
	uint64_t calls = locker ? locker->calls : 0, events = locker ? locker->events : 0;

	usage->lock_calls += calls - min(task->lock_calls, calls);
	usage->lock_events += events - min(task->lock_events, events);
	task->lock_calls = calls;
	task->lock_events = events;
}

/* Threads without a ring are taken to make the same calls as the others. */
static double take_ringless_blocks(struct usage *usage)
{
	uint64_t before = usage->ringless;

	usage->ringless = max(before, (uint64_t)usage->tasks->map->header->status.without_thread);
	return (double)(usage->ringless - before) * EVENT_SIZE / BLOCK_CAPACITY;
}

/* Each fresh block has the same chance: they are laid end to end and picked at even steps. */
void usage_sample(struct usage *usage)
{
	double total = 0, step, next, weight;

	array_for_each(task, &usage->tasks->live) {
		total += (*task)->fresh_blocks = take_fresh_blocks(*task);
		add_locking(usage, *task);
	}
	if (total == 0 || !catalog_count(&usage->catalog->files))
		return;
	usage->blocks += (uint64_t)total;
	step = fmax(total / SAMPLED_BLOCKS, 1);
	weight = step * (1 + take_ringless_blocks(usage) / total);
	next = step * drand48();
	array_for_each(task, &usage->tasks->live) {
		double count = fmax(ceil(((*task)->fresh_blocks - next) / step), 0);

		next += count * step - (*task)->fresh_blocks;
		if (count > 0)
			sample_task(usage, *task, (uint32_t)count, weight);
	}
}

void usage_clear(struct usage *usage)
{
	array_for_each(id, &usage->seen) {
		struct function_usage *function = &usage->functions.items[*id];

		*function = (struct function_usage){ .mean_ticks = function->mean_ticks,
			                             .durations = function->durations };
	}
	usage->seen.count = 0;
	usage->reading_ns = 0;
	usage->lock_calls = usage->lock_events = 0;
}

void usage_free(struct usage *usage)
{
	array_free(&usage->functions);
	array_free(&usage->seen);
}
