#include "cli/session/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/base/units.h"
#include "cli/session/describe.h"
#include "cli/session/summary.h"
#include "trace/drain/flight.h"

#define USUAL_BUFFER (128 << 20)
#define CHECK_NS (20 * NSEC_PER_MSEC)
#define FLUSH_NS NSEC_PER_SEC
#define VAIN_ROUNDS 1000
#define VAIN_NS (2 * NSEC_PER_SEC)
#define SHORT_NAP_NS 250000
#define LONG_NAP_NS (4 * NSEC_PER_MSEC)
/* After a round that read this much, more is on its way. */
#define BUSY_EVENTS 50000

bool recording_configure(const struct record_settings *settings, struct session_config *config)
{
	bool fits = settings->clock != CLOCK_CHOICE_MONOTONIC && timebase_counter_fits();

	if (settings->clock == CLOCK_CHOICE_TSC && !fits) {
		print_error(
			"the kernel does not trust this machine's time-stamp counter\nUse --clock monotonic.");
		return false;
	}
	*config = (struct session_config){
		.clock = fits ? SESSION_CLOCK_COUNTER : SESSION_CLOCK_MONOTONIC,
		.libcalls = settings->libcalls,
		.wait = settings->on_full == ON_FULL_WAIT,
	};
	if (settings->clock == CLOCK_CHOICE_TICK)
		config->clock = SESSION_CLOCK_TICK;
	if (settings->ring)
		flight_plan(config, settings->ring, settings->buffer);
	else
		arena_plan(config, settings->buffer ?: USUAL_BUFFER);
	return true;
}

static bool open_file(struct recording *recording, const char *const *inputs)
{
	const char *path = recording->settings->output;

	if (!outfile_open(&recording->file, path, inputs))
		return false;
	if (recording->file.regular && fchmod(recording->file.fd, 0600) && errno != EPERM)
		print_warning("cannot make %s private: %m", path);
	return true;
}

bool recording_open(struct recording *recording, struct record_settings *settings,
                    const char *const *inputs)
{
	*recording = (struct recording){ .settings = settings,
		                         .catalog.selection = &settings->selection,
		                         .libcalls.attached = settings->pid != 0 };
	if (settings->viewer) {
		trace_file_sink_init(&recording->sink, -1);
		recording->sink.sink.write = settings->viewer->write;
		recording->sink.sink.compress = NULL;
		recording->committed = true;
		return true;
	}
	if (!open_file(recording, inputs))
		return false;
	recording->holding = settings->ring;
	trace_file_sink_init(&recording->sink,
	                     recording->holding ? memfd_create("latent-definitions", MFD_CLOEXEC)
	                                        : fcntl(recording->file.fd, F_DUPFD_CLOEXEC, 3));
	return true;
}

bool recording_reopen(struct recording *recording)
{
	recording->file.temporary = NULL;
	outfile_discard(&recording->file);
	return open_file(recording, NULL);
}

/* A thread that waits for room can go on long before the round ends. */
static void block_freed(void *context)
{
	struct recording *recording =
		container_of((struct tasks *)context, struct recording, tasks);

	if (++recording->blocks_freed % max(recording->arena.map.config.ring_blocks / 4, 1U) == 0)
		arena_beat(&recording->arena);
}

static void watch_switches(struct recording *recording)
{
	int error = tasks_watch_switches(&recording->tasks, recording->settings->pid);

	if (error)
		print_notice(
			"time off the CPU is not recorded: perf_event_open: %s%s", strerror(-error),
			error == -EACCES || error == -EPERM
				? " (it takes kernel.perf_event_paranoid at 2 or less, and no seccomp filter against it)"
				: "");
	else
		trace_writer_run(recording->writer, &(struct trace_run){ .off_cpu = true });
}

void recording_start(struct recording *recording)
{
	const struct record_settings *settings = recording->settings;
	const struct session_map *map = &recording->arena.map;

	recording->settings->selection.values.recipes = &map->header->recipes;
	timebase_start(&recording->timebase, map->config.clock);
	recording->writer = trace_writer_create(&recording->sink.sink);
	recording->definitions = (struct definitions){ .catalog = &recording->catalog,
		                                       .map = map,
		                                       .writer = recording->writer };
	recording->nest = nest_create(&(struct nest_options){
		.writer = recording->writer,
		.context = &recording->definitions,
		.edge = define_edge,
		.function = define_function,
		.only_under = settings->selection.only_under.patterns.count,
		.not_under = settings->selection.not_under.patterns.count,
		.max_depth = (uint32_t)min(settings->max_depth, (uint64_t)UINT32_MAX),
		.min_ns = settings->min_ns,
	});
	if (!recording->writer || !recording->nest)
		die("out of memory");
	tasks_init(&recording->tasks, map, recording->nest, recording->writer);
	recording->tasks.drain.freed = block_freed;
	if (settings->off_cpu)
		watch_switches(recording);
	recording->flushed_ns = clock_ns(CLOCK_MONOTONIC);
	describe_run(recording->writer, settings->command, settings->options, map->config.clock);
	trace_writer_run(recording->writer, &(struct trace_run){ .filters = settings->filters,
	                                                         .min_ns = settings->min_ns });
	if (map->config.clock == SESSION_CLOCK_TICK)
		ticker_start(&recording->ticker, &map->header->tick);
	if (recording->holding)
		snapshots_start(recording);
	budget_start(recording);
	if (settings->viewer)
		settings->viewer->start();
}

static void commit_file(struct recording *recording)
{
	recording->committed = true;
	if (!outfile_commit(&recording->file))
		recording->write_failed = true;
}

static void answer(struct recording *recording, struct session_request *request, int pid)
{
	if (request->kind == REQUEST_TRACEPOINTS)
		tracepoints_answer(&recording->tracepoints,
		                   &recording->settings->selection.tracepoints, recording->writer,
		                   request);
	else if (request->kind == REQUEST_IMPORTS)
		libcalls_answer(&recording->libcalls, &recording->catalog, request, pid);
	else
		catalog_answer(&recording->catalog, request, pid);
}

/* The load and the store pair with those of the asker, in src/record/plan.c. */
static bool answer_at(struct recording *recording, _Atomic uint32_t *mailbox, int pid)
{
	const struct session_map *map = &recording->arena.map;
	uint32_t block = atomic_load_explicit(mailbox, memory_order_acquire);

	if (block - 1 >= map->config.blocks)
		return false;
	answer(recording, (void *)&map->blocks[block - 1], pid);
	atomic_store_explicit(mailbox, 0, memory_order_release);
	arena_beat(&recording->arena);
	return true;
}

void recording_answer(struct recording *recording, int pid)
{
	answer_at(recording, &recording->arena.map.header->request, pid);
}

static bool answer_requests(struct recording *recording)
{
	bool answered = false;

	array_for_each(task, &recording->tasks.live)
		answered |=
			answer_at(recording, &(*task)->ring.slot->request, (*task)->process->pid);
	return answered;
}

static uint64_t drain(struct recording *recording)
{
	/* The time comes first: whoever wrote an event before it is then discovered. */
	uint64_t now = timebase_update(&recording->timebase), events;

	/* More events may yet come with the current tick. */
	if (recording->ticker.word)
		now = (recording->ticker.last_ns - 1) & EVENT_TIME_MASK;
	tasks_discover(&recording->tasks);
	recording->tasks.drain.clock = recording->timebase.line;
	events = tasks_drain(&recording->tasks, now);
	recording->events += events;
	if (recording->events && !recording->committed)
		commit_file(recording);
	return events;
}

/* Recording on would only slow the program down. */
static void notice_write_error(struct recording *recording, int error)
{
	if (!error || recording->write_failed)
		return;
	recording->write_failed = true;
	arena_abandon(&recording->arena);
	print_error(
		"cannot write %s: %s\nThe trace ends here, and the program runs on. Make room, or choose another place with -o.",
		recording->settings->output, strerror(-error));
}

/* Threads wait for room or for an answer. If there is nothing to give, what they go by is wrong. */
static void notice_damage(struct recording *recording, bool progress)
{
	if (progress)
		recording->vain_rounds = 0;
	else if (recording->arena.map.header->waiters && !recording->vain_rounds++)
		recording->vain_since_ns = clock_ns(CLOCK_MONOTONIC);
	if (arena_is_intact(&recording->arena) &&
	    (recording->vain_rounds < VAIN_ROUNDS ||
	     clock_ns(CLOCK_MONOTONIC) - recording->vain_since_ns < VAIN_NS))
		return;
	recording->damaged = true;
	arena_abandon(&recording->arena);
}

static void keep_house(struct recording *recording)
{
	struct tasks *tasks = &recording->tasks;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	bool crowded = tasks->live.count > recording->arena.map.config.threads / 2;

	if (now - recording->checked_ns > (crowded ? CHECK_NS / 10 : CHECK_NS)) {
		tasks_check(tasks, now);
		recording->checked_ns = clock_ns(CLOCK_MONOTONIC);
	}
	if (now - recording->flushed_ns > FLUSH_NS) {
		trace_writer_flush(recording->writer);
		recording->flushed_ns = now;
	}
	notice_write_error(recording, trace_writer_error(recording->writer));
}

void recording_round(struct recording *recording)
{
	uint64_t events = 0;
	bool answered;

	tasks_discover(&recording->tasks);
	answered = answer_requests(recording);
	budget_round(recording);
	if (recording->holding)
		snapshots_round(recording);
	else
		events = drain(recording);
	notice_damage(recording, events || answered);
	arena_beat(&recording->arena);
	keep_house(recording);
	if (recording->settings->viewer)
		recording->settings->viewer->round(recording);
	recording->nap_ns = events || answered ? SHORT_NAP_NS
	                                       : min(2 * recording->nap_ns + SHORT_NAP_NS,
	                                             (uint64_t)LONG_NAP_NS);
	if (recording->settings->max_overhead > 0)
		recording->nap_ns = min(recording->nap_ns, (uint64_t)NSEC_PER_MSEC);
	arena_sleep(&recording->arena, events > BUSY_EVENTS ? 0 : recording->nap_ns);
}

static void release(struct recording *recording)
{
	ticker_stop(&recording->ticker);
	budget_free(&recording->budget);
	close(recording->sink.fd);
	trace_file_sink_release(&recording->sink);
	definitions_free(&recording->definitions);
	catalog_free(&recording->catalog);
	switches_close(&recording->tasks.switches);
	libcalls_free(&recording->libcalls);
	tracepoints_free(&recording->tracepoints);
	if (!recording->committed)
		outfile_discard(&recording->file);
}

static bool finish(struct recording *recording, enum trace_ending ending, int status)
{
	struct trace_run run = { .end_ns = recording->end_ns ?: clock_ns(CLOCK_MONOTONIC),
		                 .reason = recording->snapshots.reason,
		                 .ending = ending,
		                 .status = (uint32_t)status };

	recording->damaged |= !arena_is_intact(&recording->arena);
	/* Processes stop at their next block, so the second drain leaves nothing from before now.
	 */
	arena_abandon(&recording->arena);
	ticker_stop(&recording->ticker);
	timebase_update(&recording->timebase);
	run.resolution_ns = recording->ticker.start_ns ? ticker_resolution(&recording->ticker)
	                                               : timebase_resolution(&recording->timebase);
	if (recording->settings->ring)
		notice_write_error(recording, trace_file_sink_move(&recording->sink,
		                                                   fcntl(recording->file.fd,
		                                                         F_DUPFD_CLOEXEC, 3)));
	drain(recording);
	tasks_check(&recording->tasks, run.end_ns);
	drain(recording);
	tasks_finish(&recording->tasks, run.end_ns);
	/* Calls that ran throughout are worth keeping too. */
	if (recording->tasks.thread_count && recording->catalog.wanted && !recording->committed)
		commit_file(recording);
	if (nest_finish(recording->nest, run.end_ns))
		summary_lack(recording, "the recorder ran out of memory, so calls are missing");
	run.too_deep = nest_too_deep(recording->nest);
	if (run.too_deep)
		print_warning(
			"%s calls were lost, since they were nested too deeply\nLeave the recursive functions out with -U.",
			format_count(run.too_deep).text);
	nest_destroy(recording->nest);
	if (!recording->settings->viewer)
		define_source_lines(&recording->definitions);
	summarise(recording);
	if (!recording->committed && access(recording->settings->output, F_OK))
		commit_file(recording);
	else if (!recording->committed && recording->file.target)
		print_notice("nothing was recorded, so the older %s is left as it was",
		             recording->settings->output);
	trace_writer_run(recording->writer, &run);
	notice_write_error(recording, trace_writer_close(recording->writer));
	summarise_sizes(recording);
	release(recording);
	return !recording->write_failed;
}

bool recording_finish(struct recording *recording, enum trace_ending ending, int status)
{
	bool written;

	if (recording->settings->viewer)
		recording->settings->viewer->end();
	if (!recording->holding)
		return finish(recording, ending, status);
	arena_abandon(&recording->arena);
	snapshots_finish(recording);
	written = finish(recording, ending, status);
	snapshots_release(recording);
	return written && !recording->snapshots.failed;
}

void recording_cancel(struct recording *recording)
{
	if (recording->writer) {
		nest_destroy(recording->nest);
		trace_writer_close(recording->writer);
	}
	release(recording);
}
