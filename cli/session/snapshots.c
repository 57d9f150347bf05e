#include "cli/session/snapshots.h"

#include <math.h>
#include <stdio.h>

#include "cli/base/text.h"
#include "cli/base/units.h"
#include "cli/session/copy.h"
#include "cli/session/slow_values.h"
#include "trace/drain/flight.h"
#include "trace/drain/trim.h"

#define AFTERMATH_NS NSEC_PER_MSEC          /* kept after a slow call */
#define FILLING_IN_NS (500 * NSEC_PER_MSEC) /* after this, whoever took a ticket has died */
#define STALE_NS (20 * NSEC_PER_SEC)
#define STALE_LIMITS 10
#define LAST_WRITES_NS (500 * NSEC_PER_MSEC)

static struct session_flight *flight_of(const struct snapshots *snapshots)
{
	return &snapshots->arena->map.header->flight;
}

static void set_limits(struct snapshots *snapshots)
{
	const struct selection *selection = &snapshots->settings->selection;

	timebase_update(snapshots->timebase);
	for (size_t i = 0; i < selection->watches.count; i++)
		flight_of(snapshots)->limits[i + 1] =
			ticks_in(&snapshots->timebase->line, selection->watches.items[i].ns);
}

static bool has_quota(const struct snapshots *snapshots)
{
	return snapshots->settings->snapshots == ANY_SNAPSHOTS;
}

static uint64_t held_ticks(const struct snapshots *snapshots)
{
	return snapshots->held.moments.count ? moment_ticks(snapshots->held.moments.items) : 0;
}

/* Spares the threads from asking for what would be passed over. The worker must be idle. */
static void set_floor(struct snapshots *snapshots)
{
	if (has_quota(snapshots))
		flight_of(snapshots)->floor =
			max(snapshots->quota.floor, held_ticks(snapshots)) + 1;
}

void snapshots_start(struct snapshots *snapshots, const struct tracefile *output)
{
	snapshots->quota.output = output;
	snapshots->quota.max_size = snapshots->settings->max_size ?: QUOTA_USUAL_SIZE;
	set_floor(snapshots);
	keyboard_open(&snapshots->keyboard, !snapshots->settings->pid);
	set_limits(snapshots);
}

bool snapshots_are_done(const struct snapshots *snapshots)
{
	return snapshots->settings->ring && snapshots->count >= snapshots->settings->snapshots;
}

static struct arena_copy take_copy(struct snapshots *snapshots)
{
	const struct session_map *map = &snapshots->arena->map;
	struct arena_copy copy = { .end_ticks = timebase_update(snapshots->timebase) };

	copy.clock = snapshots->timebase->line;
	flight_copy(map, arena_blank(&map->config), &copy.map);
	tasks_copy(snapshots->tasks, &copy);
	return copy;
}

/* The worker's side */

static char *explain(struct planner *planner, const struct session_moment *moment,
                     const struct nest_clock *clock)
{
	const struct code_file *file = catalog_by_function(&planner->catalog, moment->function);
	struct nameless room;
	char *whole, *name, *reason, thread[32] = "a thread that is not recorded";

	if (!file)
		return xstrdup("on request");
	planner_lock(planner);
	whole = symbol_display_name(
		code_file_candidate(file, moment->function - file->first_function, &room).symbol);
	planner_unlock(planner);
	name = text_shorten(whole, 120);
	if (moment->tid)
		snprintf(thread, sizeof(thread), "thread %d", moment->tid);
	reason = xasprintf(
		"%s took %s in %s", name,
		format_time(ticks_ns(clock, moment->end) - ticks_ns(clock, moment->start)).text,
		thread);
	free(name);
	free(whole);
	return reason;
}

/* The values are no part of the reason, so that a reader can leave them out. */
static void announce(struct planner *planner, const char *path, const char *reason,
                     const struct session_moment *moment, const struct nest_clock *clock)
{
	const struct code_file *file = catalog_by_function(&planner->catalog, moment->function);
	char *symbol = NULL, *values = NULL;
	struct nameless room;

	if (file && values_are_wanted(&planner->selection->values)) {
		planner_lock(planner);
		symbol = xstrdup(
			code_file_candidate(file, moment->function - file->first_function, &room)
				.symbol);
		planner_unlock(planner);
		values = slow_call_values(path, symbol, ticks_ns(clock, moment->start),
		                          ticks_ns(clock, moment->end));
	}
	print_notice("wrote %s: %s%s%s", path, reason, values ? ", with " : "", values ?: "");
	free(values);
	free(symbol);
}

/* A snapshot replaces nothing: a number whose name is taken is passed over. */
static char *next_path(struct snapshots *snapshots)
{
	if (!snapshots->number)
		snapshots_set_aside(snapshots->settings->output);
	for (;;) {
		char *path = snapshot_path(snapshots->settings->output, ++snapshots->number);

		if (tracefile_name_is_free(path))
			return path;
		free(path);
	}
}

static void write_snapshot(struct snapshots *snapshots, const struct session_moment *moment,
                           struct arena_copy *copy)
{
	struct sink sink = { snapshots->settings, snapshots->planner, .quiet = true };
	uint64_t ticks = moment->end + ticks_in(&copy->clock, AFTERMATH_NS);
	char *path = next_path(snapshots), *reason = explain(sink.planner, moment, &copy->clock);
	struct ending ending = snapshots->batch.ending;

	if (ticks_ns(&copy->clock, ticks) < ticks_ns(&copy->clock, copy->end_ticks))
		copy->end_ticks = ticks;
	ending.run.reason = reason;
	if (tracefile_open(&sink.file, path) && sink_write_copy(&sink, copy, &ending)) {
		announce(sink.planner, path, reason, moment, &copy->clock);
		if (moment->function && has_quota(snapshots))
			quota_add(&snapshots->quota, path, moment_ticks(moment));
	} else {
		snapshots->failed = true;
	}
	free(reason);
	free(path);
}

static bool is_worth_writing(const struct snapshots *snapshots, const struct session_moment *moment)
{
	uint64_t ticks = moment_ticks(moment), hurry_ns = snapshots->hurry_ns;

	if (!moment->function || !has_quota(snapshots) || ticks == snapshots->slowest)
		return true;
	return ticks > snapshots->quota.floor &&
	       (!hurry_ns || clock_ns(CLOCK_MONOTONIC) < hurry_ns);
}

static void batch_clear(struct snapshot_batch *batch)
{
	if (batch->copy.threads)
		arena_copy_free(&batch->copy);
	array_free(&batch->moments);
	*batch = (struct snapshot_batch){ 0 };
}

/* Writing uses a copy up, so all but the last moment get one of their own. */
static void *write_batch(void *data)
{
	struct snapshots *snapshots = data;
	struct snapshot_batch *batch = &snapshots->batch;

	array_for_each(moment, &batch->moments) {
		struct arena_copy clone;

		if (!is_worth_writing(snapshots, moment)) {
			snapshots->passed_over++;
		} else if (moment == array_last(&batch->moments)) {
			write_snapshot(snapshots, moment, &batch->copy);
		} else {
			clone = arena_copy_clone(&batch->copy);
			write_snapshot(snapshots, moment, &clone);
			arena_copy_free(&clone);
		}
	}
	batch_clear(batch);
	return NULL;
}

/* The recorder's side */

static void accept_moment(struct snapshots *snapshots, const struct session_moment *moment)
{
	if (outfile_is_stream(snapshots->settings->output)) {
		print_warning(
			"no snapshot is taken, since %s is not a file to name it after\n"
			"The rings are written there at the end. For snapshots, give -o a file.",
			snapshots->settings->output);
	} else if (!snapshots_are_done(snapshots)) {
		array_push(&snapshots->batch.moments, *moment);
		snapshots->count++;
	}
}

/* False while its thread is still filling it in. */
static bool take_moment(struct snapshots *snapshots, uint64_t now_ns)
{
	const struct session_ticket *ticket =
		&flight_of(snapshots)->queue[snapshots->served % SESSION_MOMENTS];

	/* Acquire: pairs with the store in flight_ask(). */
	if (atomic_load_explicit(&ticket->ticket, memory_order_acquire) == snapshots->served + 1) {
		accept_moment(snapshots, &ticket->moment);
	} else {
		snapshots->waiting_ns = snapshots->waiting_ns ?: now_ns;
		if (now_ns - snapshots->waiting_ns < FILLING_IN_NS)
			return false;
	}
	snapshots->waiting_ns = 0;
	snapshots->served++;
	return true;
}

static bool is_asked(const struct snapshots *snapshots)
{
	return flight_of(snapshots)->asked != snapshots->served;
}

/* How many slow calls of @batch are to be preferred to @moment. */
static size_t rank_in(const struct snapshot_batch *batch, const struct session_moment *moment)
{
	size_t rank = 0;

	array_for_each(rival, &batch->moments)
		rank += moment_ticks(rival) > moment_ticks(moment) ||
		        (moment_ticks(rival) == moment_ticks(moment) && rival < moment);
	return rank;
}

static void fill_batch(struct snapshots *snapshots, struct snapshot_batch *batch)
{
	batch->copy = take_copy(snapshots);
	batch->ending = ending_now(snapshots->arena, snapshots->timebase);
	batch->ending.run.ending = TRACE_ENDING_SNAPSHOT;
}

static void hold(struct snapshots *snapshots, const struct session_moment *moment)
{
	snapshots->passed_over += snapshots->held.moments.count;
	batch_clear(&snapshots->held);
	array_push(&snapshots->held.moments, *moment);
	fill_batch(snapshots, &snapshots->held);
}

/* The slowest calls of the batch get the tokens, and the next one may be held. */
static void apply_quota(struct snapshots *snapshots, uint64_t now_ns)
{
	struct snapshot_batch offered = snapshots->batch;
	size_t tokens = quota_tokens(&snapshots->quota, now_ns);

	snapshots->batch = (struct snapshot_batch){ 0 };
	array_for_each(moment, &offered.moments) {
		size_t rank = rank_in(&offered, moment);

		if (!moment->function || rank < tokens)
			array_push(&snapshots->batch.moments, *moment);
		else if (rank == tokens && moment_ticks(moment) > held_ticks(snapshots))
			hold(snapshots, moment);
		else
			snapshots->passed_over++;
	}
	batch_clear(&offered);
}

static void start_batch(struct snapshots *snapshots, uint64_t now_ns)
{
	array_for_each(moment, &snapshots->batch.moments) {
		snapshots->slowest = max(snapshots->slowest, moment_ticks(moment));
		if (moment->function)
			quota_spend(&snapshots->quota, now_ns);
	}
	set_floor(snapshots);
	if (snapshots->batch.moments.count &&
	    worker_start(&snapshots->worker, write_batch, snapshots))
		write_batch(snapshots);
}

static void release_held(struct snapshots *snapshots, uint64_t now_ns)
{
	snapshots->batch = snapshots->held;
	snapshots->held = (struct snapshot_batch){ 0 };
	start_batch(snapshots, now_ns);
}

static void serve_queue(struct snapshots *snapshots, uint64_t now_ns)
{
	for (int i = 0; i < SESSION_MOMENTS && is_asked(snapshots); i++)
		if (!take_moment(snapshots, now_ns))
			break;
	if (has_quota(snapshots))
		apply_quota(snapshots, now_ns);
	if (snapshots->batch.moments.count)
		fill_batch(snapshots, &snapshots->batch);
	/* Release: the threads overwrite what they kept only after it has been copied. */
	atomic_store_explicit(&flight_of(snapshots)->served, snapshots->served,
	                      memory_order_release);
	start_batch(snapshots, now_ns);
}

/* While the worker is busy, later moments wait in the rings. */
static void serve(struct snapshots *snapshots, uint64_t wait_ns)
{
	uint64_t now_ns;

	if (!worker_wait(&snapshots->worker, wait_ns))
		return;
	now_ns = clock_ns(CLOCK_MONOTONIC);
	if (snapshots->held.moments.count && quota_tokens(&snapshots->quota, now_ns))
		release_held(snapshots, now_ns);
	else
		serve_queue(snapshots, now_ns);
}

static void take_requests(struct snapshots *snapshots)
{
	struct session_moment now = { .end = timebase_update(snapshots->timebase) };

	if (keyboard_pressed(&snapshots->keyboard, clock_ns(CLOCK_MONOTONIC)))
		snapshots->wanted = true;
	if (!snapshots->wanted)
		return;
	snapshots->wanted = false;
	if (!flight_ask(snapshots->arena->map.header, &now))
		snapshots->wanted = true;
}

/* A service that forks now and then would grow for hours, by rings that explain no slow call. */
static uint64_t stale_before(const struct record_settings *settings)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), age_ns = STALE_NS;

	if (!settings->pid || !settings->selection.watches.count)
		return 0;
	array_for_each(watch, &settings->selection.watches)
		age_ns = max(age_ns, STALE_LIMITS * min(watch->ns, now_ns));
	return now_ns - min(age_ns, now_ns);
}

/* The end, when all losses are told, may be a day away. */
static void warn_of_ringless(struct snapshots *snapshots)
{
	const struct session_map *map = &snapshots->arena->map;

	if (snapshots->warned_of_ringless || !map->header->status.without_thread ||
	    !snapshots->settings->selection.watches.count)
		return;
	snapshots->warned_of_ringless = true;
	print_warning(
		"only %s threads can be recorded at once, so snapshots will lack the calls of the others\n"
		"A larger --buffer holds more: 24 for each megabyte.",
		format_count(map->config.threads).text);
}

void snapshots_round(struct snapshots *snapshots)
{
	switches_poll(&snapshots->tasks->switches);
	warn_of_ringless(snapshots);
	take_requests(snapshots);
	set_limits(snapshots);
	serve(snapshots, 0);
	if (!is_asked(snapshots)) {
		tasks_evict(snapshots->tasks, stale_before(snapshots->settings));
		trim_pool(&snapshots->arena->map);
	}
	switches_trim(&snapshots->tasks->switches);
	if (!snapshots_are_done(snapshots) || snapshots->stopped_ticks)
		return;
	snapshots->stopped_ticks = timebase_update(snapshots->timebase);
	/* A command runs on to its end, and takes its patches out by itself. */
	if (!snapshots->settings->pid)
		arena_abandon(snapshots->arena);
}

static void tell_of_misses(const struct snapshots *snapshots, struct pipeline *pipeline)
{
	const struct session_flight *flight = flight_of(snapshots);
	uint64_t passed_over = flight->refused + snapshots->passed_over + snapshots->quota.removed;

	if (passed_over && has_quota(snapshots))
		pipeline_missing(
			pipeline,
			"%s slow calls were passed over, since snapshots are limited in rate and size; the slowest were kept\n"
			"Give --snapshot-when a longer time, or ask for a number of them with --snapshots.",
			format_count(passed_over).text);
	else if (flight->refused && !snapshots_are_done(snapshots))
		pipeline_missing(
			pipeline,
			"%s slow calls got no snapshot, since they came faster than snapshots could be written\n"
			"Give --snapshot-when a longer time.",
			format_count(flight->refused).text);
	if (flight->unwatched)
		pipeline_missing(
			pipeline,
			"%s calls were not timed for --snapshot-when, since too many were running at once",
			format_count(flight->unwatched).text);
}

void snapshots_hurry(struct snapshots *snapshots, uint64_t end_ns)
{
	const struct nest_clock *clock = &snapshots->timebase->line;
	uint64_t now = timebase_update(snapshots->timebase), now_ns = ticks_ns(clock, now);

	if (!snapshots->stopped_ticks)
		snapshots->stopped_ticks = now - ticks_in(clock, now_ns - min(now_ns, end_ns));
	snapshots->hurry_ns = end_ns + LAST_WRITES_NS;
}

bool snapshots_finish(struct snapshots *snapshots, struct sink *sink, const struct ending *ending)
{
	uint32_t last = snapshots->served + SESSION_MOMENTS;
	struct arena_copy copy;
	bool written;

	take_requests(snapshots);
	while (is_asked(snapshots) && (int32_t)(last - snapshots->served) > 0)
		serve(snapshots, NSEC_PER_MSEC);
	copy = take_copy(snapshots);
	copy.end_ticks = snapshots->stopped_ticks ?: copy.end_ticks;
	worker_join(&snapshots->worker);
	release_held(snapshots, clock_ns(CLOCK_MONOTONIC));
	worker_join(&snapshots->worker);
	sink_start(sink, (struct pipeline_options){ .map = &copy.map });
	pipeline_drain_copy(&sink->pipeline, &copy);
	tell_of_misses(snapshots, &sink->pipeline);
	written = sink_finish(sink, ending);
	arena_copy_free(&copy);
	keyboard_close(&snapshots->keyboard);
	quota_free(&snapshots->quota);
	return written && !snapshots->failed;
}
