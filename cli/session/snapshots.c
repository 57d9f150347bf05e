#include "cli/session/snapshots.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/base/text.h"
#include "cli/base/units.h"
#include "cli/session/summary.h"
#include "trace/drain/flight.h"
#include "trace/read/name.h"

#define MAX_WRITERS 2
#define AFTERMATH_NS 1e6                    /* kept after a slow call */
#define FILLING_IN_NS (500 * NSEC_PER_MSEC) /* after this, whoever took a ticket has died */

static double ns_per_tick(const struct recording *recording)
{
	return ldexp((double)recording->timebase.line.scale, -32);
}

static void set_limits(struct recording *recording)
{
	const struct selection *selection = &recording->settings->selection;

	for (size_t i = 0; i < selection->watches.count; i++) {
		double ticks =
			ceil((double)selection->watches.items[i].ns / ns_per_tick(recording));

		recording->arena.map.header->flight.limits[i + 1] = (uint64_t)fmin(ticks, 0x1p62);
	}
}

void snapshots_start(struct recording *recording)
{
	keyboard_open(&recording->snapshots.keyboard, !recording->settings->pid);
	timebase_update(&recording->timebase);
	set_limits(recording);
}

bool snapshots_are_done(const struct recording *recording)
{
	return recording->settings->ring &&
	       recording->snapshots.count >= recording->settings->snapshots;
}

static void take_copy(struct recording *recording)
{
	const struct session_map *map = &recording->arena.map;
	void *memory = mmap(NULL, session_size(&map->config), PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		die("cannot copy the rings: %m\nAsk for less with --ring or --buffer.");
	recording->snapshots.copied_ticks = timebase_update(&recording->timebase);
	flight_copy(map, memory, &recording->snapshots.copy);
}

static void free_copy(struct session_map *copy)
{
	munmap(copy->header, session_size(&copy->config));
	copy->header = NULL;
}

static uint64_t ns_at(const struct recording *recording, uint64_t ticks)
{
	return event_ns(&recording->timebase.line, (struct event){ .stamp = ticks });
}

static void remark(struct recording *recording, const char *what, uint64_t count)
{
	char *text = xasprintf("%s: %s", what, format_count(count).text);

	if (count)
		trace_writer_note(
			recording->writer,
			&(struct trace_note_def){ .kind = TRACE_NOTE_OVERWRITTEN, .text = text });
	free(text);
}

/* Exchanges the arena for the copy, of which the events up to @ticks count. */
static void turn_to_copy(struct recording *recording, uint64_t ticks)
{
	struct session_map *copy = &recording->snapshots.copy, arena = recording->arena.map;
	size_t overwritten = 0;

	recording->end_ns = ns_at(recording, ticks);
	flight_cut(copy, ticks);
	tasks_discover(&recording->tasks);
	array_for_each(item, &recording->tasks.live) {
		struct task *task = *item;

		task->seen_ns = min(task->seen_ns, recording->end_ns);
		if (task->stand_in)
			continue;
		task->ring.slot = copy->threads + (task->ring.slot - arena.threads);
		if (flight_lacks_start(task->ring.slot)) {
			task->running.count = 0;
			overwritten++;
		}
		if (flight_lacks_end(task->ring.slot)) {
			task->ended = true;
			task->seen_ns = 0;
		}
	}
	recording->arena.map = *copy;
	*copy = arena;
	recording->holding = false;
	remark(recording, "threads whose older events were overwritten", overwritten);
	remark(recording, "ended threads whose rings were given to others",
	       recording->tasks.evicted);
}

static void explain(struct recording *recording, const struct session_moment *moment)
{
	const struct code_file *file = catalog_by_function(&recording->catalog, moment->function);
	struct snapshots *snapshots = &recording->snapshots;
	struct nameless room;
	char *whole, *name;

	if (!file) {
		snprintf(snapshots->reason, sizeof(snapshots->reason), "on request");
		return;
	}
	whole = symbol_display_name(
		code_file_candidate(file, moment->function - file->first_function, &room).symbol);
	name = text_shorten(whole, 120);
	snprintf(snapshots->reason, sizeof(snapshots->reason), "%s took %s in thread %d", name,
	         format_time(ns_at(recording, moment->end) - ns_at(recording, moment->start)).text,
	         moment->tid);
	free(name);
	free(whole);
}

static char *numbered(const char *path, uint64_t number)
{
	const char *dot = strrchr(path, '.'), *name = basename(path);

	if (!dot || dot <= name)
		dot = path + strlen(path);
	return xasprintf("%.*s.%" PRIu64 "%s", (int)(dot - path), path, number, dot);
}

/* In the fork. */
static bool write_snapshot(struct recording *recording, const struct session_moment *moment,
                           uint64_t number)
{
	struct snapshots *snapshots = &recording->snapshots;
	uint64_t ticks = moment->end + (uint64_t)(AFTERMATH_NS / ns_per_tick(recording));

	recording->settings->output = numbered(recording->settings->output, number);
	recording->ticker.word = NULL;
	if (ns_at(recording, ticks) > ns_at(recording, snapshots->copied_ticks))
		ticks = snapshots->copied_ticks;
	explain(recording, moment);
	turn_to_copy(recording, ticks);
	if (!recording_reopen(recording) || !recording_finish(recording, TRACE_ENDING_SNAPSHOT, 0))
		return false;
	print_notice("wrote %s: %s", recording->settings->output, snapshots->reason);
	return true;
}

static void start_writer(struct recording *recording)
{
	struct snapshots *snapshots = &recording->snapshots;
	uint64_t number =
		snapshots->count - snapshots->moments.count + snapshots->moments_begun + 1;
	const struct session_moment *moment = &snapshots->moments.items[snapshots->moments_begun++];
	sigset_t all, mask;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		die("cannot write a snapshot: %m");
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &mask);
	pid = fork();
	if (!pid)
		_exit(!write_snapshot(recording, moment, number) || write(ends[1], "", 1) != 1);
	if (pid < 0)
		print_error("cannot start the process that writes snapshot %" PRIu64 ": %m",
		            number);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	close(ends[1]);
	array_push(&snapshots->writers, (struct snapshot_writer){ pid, ends[0] });
}

static void reap_writers(struct snapshots *snapshots, int timeout_ms)
{
	for (size_t i = snapshots->writers.count; i--;) {
		struct snapshot_writer *writer = &snapshots->writers.items[i];
		char whole;

		/* With no events asked for, this waits for the other end to close. */
		if (poll(&(struct pollfd){ .fd = writer->pipe }, 1, timeout_ms) <= 0)
			continue;
		snapshots->failed |= read(writer->pipe, &whole, 1) != 1;
		close(writer->pipe);
		if (writer->pid > 0)
			waitpid(writer->pid, NULL, 0);
		*writer = snapshots->writers.items[--snapshots->writers.count];
	}
}

static void accept_moment(struct recording *recording, const struct session_moment *moment)
{
	struct snapshots *snapshots = &recording->snapshots;

	if (!recording->file.target) {
		print_warning(
			"no snapshot is taken, since %s is not a file to name it after\n"
			"The rings are written there at the end. For snapshots, give -o a file.",
			recording->settings->output);
	} else if (!snapshots_are_done(recording)) {
		array_push(&snapshots->moments, *moment);
		snapshots->count++;
	}
}

/* False while its thread is still filling it in. */
static bool take_moment(struct recording *recording, uint64_t now_ns)
{
	struct snapshots *snapshots = &recording->snapshots;
	const struct session_ticket *ticket =
		&recording->arena.map.header->flight.queue[snapshots->served % SESSION_MOMENTS];

	/* Acquire: pairs with the store in flight_ask(). */
	if (atomic_load_explicit(&ticket->ticket, memory_order_acquire) == snapshots->served + 1) {
		accept_moment(recording, &ticket->moment);
	} else {
		snapshots->waiting_ns = snapshots->waiting_ns ?: now_ns;
		if (now_ns - snapshots->waiting_ns < FILLING_IN_NS)
			return false;
	}
	snapshots->waiting_ns = 0;
	snapshots->served++;
	return true;
}

static bool is_asked(const struct recording *recording)
{
	return recording->arena.map.header->flight.asked != recording->snapshots.served;
}

static void serve(struct recording *recording, int timeout_ms)
{
	struct snapshots *snapshots = &recording->snapshots;

	reap_writers(snapshots, timeout_ms);
	if (!snapshots->moments.count && snapshots->writers.count < MAX_WRITERS) {
		for (int i = 0; i < SESSION_MOMENTS && is_asked(recording); i++)
			if (!take_moment(recording, clock_ns(CLOCK_MONOTONIC)))
				break;
		if (snapshots->moments.count)
			take_copy(recording);
		/* Release: the threads overwrite what they kept only after it has been copied. */
		atomic_store_explicit(&recording->arena.map.header->flight.served,
		                      snapshots->served, memory_order_release);
	}
	while (snapshots->moments_begun < snapshots->moments.count &&
	       snapshots->writers.count < MAX_WRITERS)
		start_writer(recording);
	if (snapshots->moments.count && snapshots->moments_begun == snapshots->moments.count) {
		snapshots->moments.count = snapshots->moments_begun = 0;
		free_copy(&snapshots->copy);
	}
}

static void take_requests(struct recording *recording)
{
	struct snapshots *snapshots = &recording->snapshots;
	uint64_t now = timebase_update(&recording->timebase);

	if (keyboard_pressed(&snapshots->keyboard, clock_ns(CLOCK_MONOTONIC)))
		snapshots->wanted = true;
	if (!snapshots->wanted)
		return;
	snapshots->wanted = false;
	if (!flight_ask(recording->arena.map.header, &(struct session_moment){ .end = now }))
		snapshots->wanted = true;
}

void snapshots_round(struct recording *recording)
{
	struct snapshots *snapshots = &recording->snapshots;

	take_requests(recording);
	set_limits(recording);
	serve(recording, 0);
	tasks_remember(&recording->tasks, clock_ns(CLOCK_MONOTONIC));
	if (!snapshots->moments.count && !is_asked(recording))
		tasks_evict(&recording->tasks);
	if (!snapshots_are_done(recording) || snapshots->stopped_ticks)
		return;
	snapshots->stopped_ticks = timebase_update(&recording->timebase);
	/* A command runs on to its end, and takes its patches out by itself. */
	if (!recording->settings->pid)
		arena_abandon(&recording->arena);
}

static void tell_of_misses(struct recording *recording)
{
	const struct session_flight *flight = &recording->arena.map.header->flight;

	if (flight->refused && !snapshots_are_done(recording))
		summary_lack(
			recording,
			"%s slow calls got no snapshot, since they came faster than snapshots could be written\n"
			"Give --snapshot-when a longer time.",
			format_count(flight->refused).text);
	if (flight->unwatched)
		summary_lack(
			recording,
			"%s calls were not timed for --snapshot-when, since too many were running at once",
			format_count(flight->unwatched).text);
}

void snapshots_finish(struct recording *recording)
{
	struct snapshots *snapshots = &recording->snapshots;
	uint32_t last;

	take_requests(recording);
	last = snapshots->served + SESSION_MOMENTS;
	while (snapshots->moments.count || snapshots->writers.count ||
	       (is_asked(recording) && (int32_t)(last - snapshots->served) > 0))
		serve(recording, 1);
	tell_of_misses(recording);
	take_copy(recording);
	turn_to_copy(recording, snapshots->stopped_ticks ?: snapshots->copied_ticks);
	keyboard_close(&snapshots->keyboard);
	array_free(&snapshots->moments);
	array_free(&snapshots->writers);
}

void snapshots_release(struct recording *recording)
{
	struct session_map copy = recording->arena.map;

	recording->arena.map = recording->snapshots.copy;
	free_copy(&copy);
}
