#include "cli/session/tracer.h"

#include <errno.h>
#include <string.h>

#include "cli/session/counter.h"
#include "cli/session/deadline.h"
#include "trace/drain/flight.h"

#define USUAL_BUFFER (128 << 20)
/* With the runtime's own tables, a service then grows by less than 64 MB. */
#define SERVICE_BUFFER (UINT64_C(48) << 20)
#define LEAST_RINGS 3
/* To keep a long call whole takes two blocks of events, and two for what is folded. */
#define LEAST_FOLDING_RING (UINT64_C(4) * BLOCK_SIZE)
#define CHECK_NS (20 * NSEC_PER_MSEC)
#define CHECK_SHARE 50 /* checks take at most one part in this of the time */
#define FLUSH_NS NSEC_PER_SEC
#define VAIN_ROUNDS 1000
#define VAIN_NS (2 * NSEC_PER_SEC)
#define SHORT_NAP_NS 250000
#define LONG_NAP_NS (4 * NSEC_PER_MSEC)
#define THREAD_NAP_NS 5000
/* After a round that read this much, more is on its way. */
#define BUSY_EVENTS 50000

static bool folds_from_start(const struct record_settings *settings)
{
	return settings->min_ns || settings->selection.count.patterns.count;
}

/* A budget starts the folding when it first has a function counted. */
static void plan_rings(const struct record_settings *settings, struct session_config *config)
{
	bool may_fold = folds_from_start(settings) || settings->max_overhead > 0;
	uint64_t ring = max(settings->ring, may_fold ? LEAST_FOLDING_RING : 0);

	if (settings->ring)
		flight_plan(config, ring,
		            settings->buffer ?: max(SERVICE_BUFFER, LEAST_RINGS * ring));
	else
		arena_plan(config, settings->buffer
		                           ?: settings->pid ? SERVICE_BUFFER
		                                            : USUAL_BUFFER);
}

static enum session_moves moves_for(const struct selection *selection)
{
	if (selection_reach(selection, &(struct reaching){ .by_module = true }, NULL))
		return MOVES_ANY;
	return selection_may_reach(selection) ? MOVES_EXECUTABLE : MOVES_NONE;
}

bool tracer_configure(const struct record_settings *settings, struct session_config *config)
{
	bool fits = settings->clock != CLOCK_CHOICE_MONOTONIC &&
	            clock_counter_fits(counter_clocksource);

	if (settings->clock == CLOCK_CHOICE_TSC && !fits) {
		print_error(
			"the kernel does not trust this machine's time-stamp counter\nUse --clock monotonic.");
		return false;
	}
	*config = (struct session_config){
		.clock = fits ? SESSION_CLOCK_COUNTER : SESSION_CLOCK_MONOTONIC,
		.libcalls = settings->libcalls || settings->locks,
		.locks = settings->locks,
		.moves = moves_for(&settings->selection),
		.probes = settings->selection.tracepoints.patterns.count > 0,
		.tree = settings->tree,
		.wait = settings->on_full == ON_FULL_WAIT,
	};
	if (settings->clock == CLOCK_CHOICE_TICK)
		config->clock = SESSION_CLOCK_TICK;
	plan_rings(settings, config);
	return true;
}

bool tracer_open(struct tracer *tracer, struct record_settings *settings)
{
	*tracer = (struct tracer){
		.settings = settings,
		.answers = { .arena = &tracer->arena, .planner = &tracer->planner },
		.snapshots = { .settings = settings,
		               .arena = &tracer->arena,
		               .timebase = &tracer->timebase,
		               .tasks = &tracer->tasks,
		               .planner = &tracer->planner },
		.sink = { .settings = settings, .planner = &tracer->planner },
	};
	planner_init(&tracer->planner, &settings->selection);
	tracer->planner.plain.libcalls = settings->libcalls || settings->locks;
	tracer->planner.libcalls.all = settings->libcalls;
	tracer->planner.libcalls.locks = settings->locks;
	tracer->planner.attached = settings->pid != 0;
	return settings->viewer || tracefile_open(&tracer->sink.file, settings->output);
}

/* A thread that waits for room can go on long before the round ends. */
static void blocks_freed(void *context, uint32_t blocks)
{
	struct tracer *tracer = context;

	sink_check_room(&tracer->sink);
	tracer->blocks_freed += blocks;
	if (tracer->blocks_freed < tracer->arena.map.config.ring_blocks / 4)
		return;
	tracer->blocks_freed = 0;
	arena_beat(&tracer->arena);
}

static void share(void *context, struct drain_ring **rings, size_t count)
{
	struct tracer *tracer = context;

	shards_drain(&tracer->sink.shards, rings, count);
}

static void feeding(void *context, struct source_thread *thread, uint64_t first_ns)
{
	struct tracer *tracer = context;

	tasks_feeding(&tracer->tasks, thread, first_ns);
}

static void watch_switches(struct tracer *tracer)
{
	int error = switches_open(&tracer->tasks.switches, tracer->settings->pid);

	if (error && !tracer->settings->viewer)
		print_notice(
			"time off the CPU is not recorded: perf_event_open: %s%s", strerror(-error),
			error == -EACCES || error == -EPERM
				? " (it takes kernel.perf_event_paranoid at 2 or less, and no seccomp filter against it)"
				: "");
	else if (!error && !tracer->settings->ring)
		trace_writer_run(tracer->sink.pipeline.writer,
		                 &(struct trace_run){ .off_cpu = true });
}

static void describe_run(struct catalog_run *run, const struct timebase *timebase)
{
	catalog_describe_run(run, "latent " LATENT_VERSION, timebase_name(timebase));
	run->resolution_ns = timebase->kind == SESSION_CLOCK_TICK ? TICK_NS : 1;
	run->start_ns = clock_ns(CLOCK_MONOTONIC);
	run->start_unix_ns = clock_ns(CLOCK_REALTIME);
}

/* Counted calls read no clock, and take this for their time. */
static void tell_time(struct tracer *tracer)
{
	uint64_t now = timebase_update(&tracer->timebase);

	if (tracer->timebase.kind != SESSION_CLOCK_TICK)
		tracer->arena.map.header->tick = now;
}

/* Threads stop a little short of the limit, since the clock's rate is still being measured. */
static void start_folding(struct tracer *tracer)
{
	const struct record_settings *settings = tracer->settings;
	struct session_fold *fold = &tracer->arena.map.header->fold;
	const struct nest_clock *clock = &tracer->timebase.line;

	tell_time(tracer);
	fold->on = folds_from_start(settings);
	fold->long_hold = ticks_in(clock, LONG_HOLD_NS);
	fold->tally_span = ticks_in(clock, TALLY_SPAN_NS);
	fold->span = ticks_in(clock, max(settings->group_ns, settings->min_ns));
	fold->longest = ticks_in(clock, settings->min_ns - settings->min_ns / 64);
}

void tracer_start(struct tracer *tracer)
{
	struct record_settings *settings = tracer->settings;
	const struct session_map *map = &tracer->arena.map;

	timebase_start(&tracer->timebase, map);
	values_start(&settings->selection.values, &map->header->recipes, settings->max_overhead,
	             settings->min_ns);
	describe_run(&tracer->planner.catalog.run, &tracer->timebase);
	tasks_init(&tracer->tasks, map, settings->ring ? NULL : &tracer->sink.pipeline);
	start_folding(tracer);
	if (settings->ring)
		snapshots_start(&tracer->snapshots, &tracer->sink.file);
	else
		sink_start(&tracer->sink, (struct pipeline_options){ .map = map,
		                                                     .context = tracer,
		                                                     .feeding = feeding,
		                                                     .freed = blocks_freed,
		                                                     .share = share });
	if (settings->off_cpu)
		watch_switches(tracer);
	tracer->flushed_ns = clock_ns(CLOCK_MONOTONIC);
	tracer->levels = (struct levels){ .planner = &tracer->planner, .header = map->header };
	budget_start(&tracer->budget, settings, &tracer->tasks, &tracer->levels, &tracer->timebase);
	if (settings->viewer && settings->viewer->start)
		settings->viewer->start();
}

void tracer_answer(struct tracer *tracer, int pid)
{
	answers_serve(&tracer->answers, &tracer->arena.map.header->request, pid);
}

static uint64_t drain(struct tracer *tracer)
{
	/* The time comes first: whoever wrote an event before it is then discovered. */
	uint64_t now = timebase_update(&tracer->timebase), events;

	/* More events may yet come with the current tick. */
	if (tracer->timebase.ticker.word)
		now = (tracer->timebase.ticker.last_ns - 1) & EVENT_TIME_MASK;
	tasks_discover(&tracer->tasks);
	events = tasks_drain(&tracer->tasks, &tracer->timebase.line, now);
	sink_check(&tracer->sink);
	/* Recording on would only slow the program down. */
	if (sink_is_closed(&tracer->sink))
		arena_abandon(&tracer->arena);
	return events;
}

/* Threads wait for room or for an answer. If there is nothing to give, what they go by is wrong. */
static void notice_damage(struct tracer *tracer, bool progress)
{
	if (progress || sink_is_closed(&tracer->sink))
		tracer->vain_rounds = 0;
	else if (tracer->arena.map.header->waiters && !tracer->vain_rounds++)
		tracer->vain_since_ns = clock_ns(CLOCK_MONOTONIC);
	if (arena_is_intact(&tracer->arena) &&
	    (tracer->vain_rounds < VAIN_ROUNDS ||
	     clock_ns(CLOCK_MONOTONIC) - tracer->vain_since_ns < VAIN_NS))
		return;
	tracer->damaged = true;
	arena_abandon(&tracer->arena);
}

/* It takes a system call for each thread. Only a program that waits for slots is worth any price.
 */
static void check_tasks(struct tracer *tracer, uint64_t now)
{
	const struct session_config *config = &tracer->arena.map.config;
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t pause = tracer->tasks.live.count > config->threads / 2 ? CHECK_NS / 10 : CHECK_NS;

	tasks_check(&tracer->tasks, now);
	if (!config->wait)
		pause = max(pause, CHECK_SHARE * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns));
	tracer->next_check_ns = clock_ns(CLOCK_MONOTONIC) + pause;
}

static void keep_house(struct tracer *tracer)
{
	struct tasks *tasks = &tracer->tasks;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (now >= tracer->next_check_ns)
		check_tasks(tracer, now);
	if (tasks->pipeline && now - tracer->flushed_ns > FLUSH_NS) {
		trace_writer_flush(tasks->pipeline->writer);
		tracer->flushed_ns = now;
	}
}

static void nap(struct tracer *tracer, uint64_t events, bool answering)
{
	uint64_t longest = budget_is_settling(&tracer->budget) ? NSEC_PER_MSEC : LONG_NAP_NS;

	/* A round visits every thread, and a flight recorder is woken when it is needed. */
	if (tracer->settings->ring)
		longest += tracer->tasks.live.count * THREAD_NAP_NS;
	tracer->nap_ns = events || answering ? SHORT_NAP_NS
	                                     : min(2 * tracer->nap_ns + SHORT_NAP_NS, longest);
	/* An asker rings at every beat, so the doorbell would give no rest. */
	if (answering && events <= BUSY_EVENTS)
		worker_wait(&tracer->answers.worker, tracer->nap_ns);
	else
		arena_sleep(&tracer->arena, events > BUSY_EVENTS ? 0 : tracer->nap_ns);
}

static bool is_overdue(const struct tracer *tracer)
{
	return tracer->began_ns &&
	       clock_ns(CLOCK_MONOTONIC) - tracer->began_ns >= tracer->settings->duration_ns;
}

void tracer_start_duration(struct tracer *tracer)
{
	tracer->began_ns = clock_ns(CLOCK_MONOTONIC);
	if (tracer->settings->duration_ns != NO_DURATION)
		deadline_set(&tracer->arena, tracer->settings->duration_ns);
}

void tracer_round(struct tracer *tracer)
{
	uint64_t events = 0;
	bool answering;

	tasks_discover(&tracer->tasks);
	answering = answers_round(&tracer->answers, &tracer->tasks);
	values_round(&tracer->settings->selection.values, &tracer->timebase.line,
	             tracer->budget.ration);
	budget_round(&tracer->budget);
	if (tracer->arena.map.header->fold.on)
		tell_time(tracer);
	if (tracer->settings->ring)
		snapshots_round(&tracer->snapshots);
	else
		events = drain(tracer);
	notice_damage(tracer, events || answering);
	arena_beat(&tracer->arena);
	keep_house(tracer);
	if (tracer->settings->viewer)
		tracer->settings->viewer->round(tracer);
	nap(tracer, events, answering);
}

bool tracer_is_done(const struct tracer *tracer)
{
	return sink_is_closed(&tracer->sink) || snapshots_are_done(&tracer->snapshots) ||
	       is_overdue(tracer);
}

static void release(struct tracer *tracer)
{
	ticker_stop(&tracer->timebase.ticker);
	budget_free(&tracer->budget);
	levels_free(&tracer->levels);
	tasks_free(&tracer->tasks);
	planner_free(&tracer->planner);
}

static bool finish_stream(struct tracer *tracer, const struct ending *ending, uint64_t end_ns)
{
	/* Processes stop at their next block, so the second drain leaves nothing before the end. */
	drain(tracer);
	tasks_check(&tracer->tasks, end_ns);
	array_for_each(task, &tracer->tasks.live)
		(*task)->thread.ring.ended = true;
	drain(tracer);
	tasks_finish(&tracer->tasks, end_ns);
	pipeline_end(&tracer->sink.pipeline, end_ns);
	return sink_finish(&tracer->sink, ending);
}

bool tracer_finish(struct tracer *tracer, enum trace_ending how, int status)
{
	uint64_t end_ns = deadline_struck_ns() ?: clock_ns(CLOCK_MONOTONIC);
	struct ending ending;
	bool written;

	if (tracer->settings->ring && is_overdue(tracer))
		snapshots_hurry(&tracer->snapshots, end_ns);
	if (tracer->settings->viewer && tracer->settings->viewer->end)
		tracer->settings->viewer->end();
	timebase_update(&tracer->timebase);
	ending = ending_now(&tracer->arena, &tracer->timebase);
	ending.run.ending = how;
	ending.run.status = (uint32_t)status;
	ending.damaged |= tracer->damaged;
	arena_abandon(&tracer->arena);
	ticker_stop(&tracer->timebase.ticker);
	answers_finish(&tracer->answers);
	written = tracer->settings->ring
	                  ? snapshots_finish(&tracer->snapshots, &tracer->sink, &ending)
	                  : finish_stream(tracer, &ending, end_ns);
	budget_summarise(&tracer->budget, tracer->settings->verbose);
	release(tracer);
	return written;
}

void tracer_cancel(struct tracer *tracer)
{
	sink_cancel(&tracer->sink);
	release(tracer);
}
