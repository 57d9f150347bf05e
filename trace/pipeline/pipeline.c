#include "trace/pipeline/pipeline.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "trace/drain/flight.h"
#include "trace/pipeline/define.h"
#include "trace/pipeline/lock.h"

struct source_thread source_thread_of(struct session_thread *slot)
{
	struct source_thread thread = {
		.ring.slot = slot,
		.process = slot->process,
		.pid = (uint32_t)max(slot->pid, 0),
		.tid = (uint32_t)max(slot->tid ?: slot->pid, 0),
	};

	memcpy(thread.program, slot->program, sizeof(thread.program) - 1);
	memcpy(thread.name, *slot->last_name ? slot->last_name : thread.program,
	       sizeof(thread.name) - 1);
	return thread;
}

int arena_copy_list_threads(struct arena_copy *copy)
{
	const struct session_map *map = &copy->map;
	size_t count = 0;

	for (uint32_t at = 0; at < map->config.threads; at++)
		count += map->threads[at].ready != 0;
	copy->threads = calloc(count + 1, sizeof(*copy->threads));
	copy->thread_count = 0;
	for (uint32_t at = 0; copy->threads && at < map->config.threads; at++)
		if (map->threads[at].ready)
			copy->threads[copy->thread_count++] = source_thread_of(&map->threads[at]);
	return copy->threads ? 0 : -ENOMEM;
}

bool pipeline_define_thread(struct pipeline *pipeline, struct source_thread *thread)
{
	if (thread->id)
		return true;
	if (pipeline->free_id_count)
		thread->id = ((uint32_t *)pipeline->free_ids.items)[--pipeline->free_id_count];
	/* One id is left for the threads that got no ring. */
	else if (pipeline->threads < TRACE_MAX_ID - 1 &&
	         (thread->process <= TRACE_MAX_ID || pipeline_is_endless(pipeline)))
		thread->id = ++pipeline->threads;
	if (thread->id)
		define_thread(pipeline, thread);
	return thread->id;
}

void pipeline_rename_thread(struct pipeline *pipeline, const struct source_thread *thread)
{
	if (thread->id && !pipeline_is_endless(pipeline))
		trace_writer_thread(
			pipeline->writer,
			&(struct trace_thread_def){ .id = thread->id, .name = thread->name });
}

static void give_id_back(struct pipeline *pipeline, uint32_t id)
{
	uint32_t *place = trace_table_at(&pipeline->free_ids, pipeline->free_id_count, sizeof(id),
	                                 &pipeline->error);

	if (place) {
		*place = id;
		pipeline->free_id_count++;
	}
}

static struct nest_thread_info describe_thread(const struct source_thread *thread)
{
	struct nest_thread_info info = { .id = thread->id, .process = thread->process };
	const struct session_thread *slot = thread->ring.slot;

	if (slot) {
		info.stack_top = slot->stack_top;
		info.stack_size = slot->stack_size;
		info.fork = slot->fork;
	} else if (thread->running_count) {
		/* It never said where its stack is, so that is just where these calls are. */
		info.stack_top = thread->running[0].sp + 2 * sizeof(uint64_t);
		info.stack_size = info.stack_top - thread->running[thread->running_count - 1].sp +
		                  sizeof(uint64_t);
	}
	return info;
}

bool pipeline_off_cpu(struct pipeline *pipeline, const struct source_thread *thread,
                      struct off_cpu_time time)
{
	const struct nest_counter *counter = pipeline->options.nest.counter;

	if (counter)
		counter->wait(counter->context, thread->id, time.start_ns, time.end_ns);
	return counter || trace_writer_off_cpu(pipeline->writer, thread->id, time.start_ns,
	                                       time.end_ns, time.preempted);
}

/* The writer puts a wait into the call that waited only if it hears of the wait first. */
static void write_absences(struct pipeline *pipeline, struct source_thread *thread,
                           uint64_t since_ns)
{
	for (size_t i = 0; i < thread->absence_count; i++) {
		const struct off_cpu_time *absence = &thread->absences[i];

		trace_writer_off_cpu(pipeline->writer, thread->id, max(absence->start_ns, since_ns),
		                     min(absence->end_ns, pipeline->end_ns), absence->preempted);
	}
	pipeline->absent_since_ns = min(pipeline->absent_since_ns, since_ns);
	pipeline->short_of_absences += thread->absences_ns > since_ns;
	thread->absence_count = thread->absences_ns = 0;
}

static struct nest_thread *begin_thread(void *context, struct drain_ring *ring)
{
	struct source_thread *thread = container_of(ring, struct source_thread, ring);
	struct pipeline *pipeline = context;
	struct nest_thread_info info;
	struct nest_thread *nested;

	if (!pipeline_define_thread(pipeline, thread))
		return NULL;
	info = describe_thread(thread);
	nested = nest_thread_begin(pipeline->nest, &info);
	if (thread->running_count)
		write_absences(pipeline, thread, thread->running_ns);
	for (size_t i = 0; nested && i < thread->running_count; i++)
		nest_thread_running(nested, thread->running[i].function, thread->running[i].sp,
		                    thread->running_ns);
	for (size_t i = 0; nested && thread->open && i < thread->open->count; i++)
		nest_thread_running(nested, thread->open->calls[i] & EVENT_MAX_ID,
		                    open_call_sp(thread->open->calls[i]), thread->running_ns);
	return nested;
}

/* The catalog may grow during a round, but always before the events that need it to. */
static void feeding(void *context, struct drain_ring *ring, struct event first)
{
	struct source_thread *thread = container_of(ring, struct source_thread, ring);
	struct pipeline *pipeline = context;
	uint64_t first_ns = event_ns(&pipeline->drain.clock, first);

	define_news(pipeline);
	write_absences(pipeline, thread, first_ns);
	lock_turn_to_thread(pipeline, thread, first_ns);
	if (pipeline->options.feeding)
		pipeline->options.feeding(pipeline->options.context, thread, first_ns);
}

static bool freed(void *context, uint32_t blocks)
{
	struct pipeline *pipeline = context;

	if (pipeline->options.freed)
		pipeline->options.freed(pipeline->options.context, blocks);
	return !pipeline->drain.stopped;
}

static void share(void *context, struct drain_ring **rings, size_t count)
{
	struct pipeline *pipeline = context;

	if (pipeline->options.share)
		pipeline->options.share(pipeline->options.context, rings, count);
}

static void write_run(struct trace_writer *writer, const struct catalog_run *run)
{
	trace_writer_run(writer, &(struct trace_run){ .host = run->host,
	                                              .cpu = run->cpu,
	                                              .system = run->system,
	                                              .recorder = run->recorder,
	                                              .clock = run->clock,
	                                              .resolution_ns = run->resolution_ns,
	                                              .start_ns = run->start_ns,
	                                              .start_unix_ns = run->start_unix_ns,
	                                              .cpus = run->cpus });
}

int pipeline_open(struct pipeline *pipeline, const struct pipeline_options *options)
{
	struct nest_options nest = options->nest;

	*pipeline = (struct pipeline){
		.options = *options,
		.writer = trace_writer_create(options->sink),
		.drain = { .map = options->map,
		           .context = pipeline,
		           .begin = begin_thread,
		           .feeding = feeding,
		           .freed = freed,
		           .share = share },
	};
	if (!pipeline->writer)
		return -ENOMEM;
	nest.writer = pipeline->writer;
	nest.context = pipeline;
	nest.edge = define_edge;
	nest.function = define_function;
	nest.lock = lock_write_event;
	pipeline->nest = nest_create(&nest);
	if (!pipeline->nest) {
		trace_writer_close(pipeline->writer);
		return -ENOMEM;
	}
	write_run(pipeline->writer, &options->catalog->run);
	return 0;
}

uint64_t pipeline_drain(struct pipeline *pipeline, struct drain_ring **rings, size_t count,
                        const struct nest_clock *clock, uint64_t now)
{
	uint64_t events;

	define_news(pipeline);
	pipeline->drain.clock = *clock;
	events = drain_round(&pipeline->drain, rings, count, now);
	pipeline->events += events;
	return events;
}

void pipeline_end_thread(struct pipeline *pipeline, struct source_thread *thread)
{
	struct drain_ring *ring = &thread->ring;

	if ((thread->running_count || lock_has_notes(pipeline, thread)) && !ring->nest)
		ring->nest = begin_thread(pipeline, ring);
	if (ring->nest && !pipeline->drain.stopped) {
		lock_end_thread(pipeline, thread);
		nest_thread_seen(ring->nest, thread->seen_ns);
	}
	if (ring->slot)
		drain_retire(&pipeline->drain, ring);
	else if (ring->nest)
		nest_thread_end(ring->nest);
	pipeline->lost += ring->lost;
	if (thread->id && pipeline_is_endless(pipeline))
		give_id_back(pipeline, thread->id);
}

void pipeline_end(struct pipeline *pipeline, uint64_t end_ns)
{
	pipeline->end_ns = end_ns;
	pipeline->error = nest_finish(pipeline->nest, end_ns) ?: pipeline->error;
	if (pipeline->options.catalog->ops->source && !pipeline_is_endless(pipeline))
		define_source_lines(pipeline);
}

/* The thread begins in mid-run, with the calls that are known to have been open then. */
static void resume_thread(const struct arena_copy *copy, struct source_thread *thread)
{
	const struct session_thread *slot = thread->ring.slot;
	size_t count = 0;

	thread->open = flight_open_calls(&copy->map, slot);
	while (thread->open && count < thread->running_count &&
	       (thread->running[count].sp & EVENT_SP_MASK) > thread->open->top_sp)
		count++;
	thread->running_count = count;
	thread->early_wait.event.address = 0;
	if (thread->open)
		thread->running_ns = event_ns(
			&copy->clock, session_block_at(&copy->map, slot->first_block)->events[0]);
}

static void tell_of_absences(struct pipeline *pipeline, const struct arena_copy *copy)
{
	pipeline_overwritten(pipeline, "threads whose older time off the CPU was overwritten",
	                     pipeline->short_of_absences);
	if (copy->unsure_ns > pipeline->absent_since_ns)
		pipeline_missing(
			pipeline,
			"some time off the CPU may be missing: the recorder could not follow every switch");
}

void pipeline_drain_copy(struct pipeline *pipeline, struct arena_copy *copy)
{
	uint64_t end_ns = ticks_ns(&copy->clock, copy->end_ticks);
	struct drain_ring **rings = calloc(copy->thread_count + 1, sizeof(void *));
	size_t count = 0, overwritten = 0;

	pipeline->end_ns = pipeline->absent_since_ns = end_ns;
	flight_cut(&copy->map, copy->end_ticks);
	for (size_t i = 0; rings && i < copy->thread_count; i++) {
		struct source_thread *thread = &copy->threads[i];
		const struct session_thread *slot = thread->ring.slot;

		thread->seen_ns = slot && flight_lacks_end(slot) ? 0 : min(thread->seen_ns, end_ns);
		if (slot && flight_lacks_start(slot)) {
			resume_thread(copy, thread);
			overwritten++;
		}
		if (slot)
			rings[count++] = &thread->ring;
	}
	if (!rings)
		pipeline->error = -ENOMEM;
	pipeline_drain(pipeline, rings, count, &copy->clock, copy->end_ticks & EVENT_TIME_MASK);
	for (size_t i = 0; rings && i < copy->thread_count; i++)
		pipeline_end_thread(pipeline, &copy->threads[i]);
	free(rings);
	pipeline_overwritten(pipeline, "threads whose older events were overwritten", overwritten);
	tell_of_absences(pipeline, copy);
	trace_writer_run(pipeline->writer, &(struct trace_run){ .off_cpu = copy->off_cpu,
	                                                        .end_ticks = copy->end_ticks,
	                                                        .tick_scale = copy->clock.scale });
	pipeline_end(pipeline, end_ns);
}

int pipeline_close(struct pipeline *pipeline, struct trace_run run)
{
	run.end_ns = pipeline->end_ns;
	run.too_deep = nest_too_deep(pipeline->nest);
	nest_destroy(pipeline->nest);
	trace_writer_run(pipeline->writer, &run);
	free(pipeline->processes.items);
	free(pipeline->files.items);
	free(pipeline->functions.items);
	free(pipeline->call_sites.items);
	free(pipeline->free_ids.items);
	return trace_writer_close(pipeline->writer);
}
