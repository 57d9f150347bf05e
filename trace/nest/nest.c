/* The nester's threads and processes, and which stack each thread is on. */
#include <errno.h>
#include <stdlib.h>

#include "trace/nest/state.h"

static const struct known_edge unknown_edge = {
	.distance = NO_DISTANCE,
	.function = NEST_NO_FUNCTION,
};

struct nest *nest_create(const struct nest_options *options)
{
	struct nest *nest = calloc(1, sizeof(*nest));

	if (!nest)
		return NULL;
	nest->options = *options;
	nest->filtering = options->only_under || options->not_under || options->max_depth ||
	                  options->min_ns || options->counter;
	nest->fold_span_ns = min(max(options->group_ns, options->min_ns), UINT64_MAX / 4);
	LIST_INIT(&nest->processes);
	TAILQ_INIT(&nest->suspended);
	return nest;
}

static struct known_edge *table_add(struct nest *nest, struct edge_table *table, uint32_t id,
                                    const struct nest_edge *known, unsigned flags)
{
	if (id >= table->size) {
		uint32_t size = min(max(id + 1, 2 * table->size), EVENT_MAX_ID + 1);
		struct known_edge *edges = realloc(table->edges, size * sizeof(*edges));

		if (!edges) {
			nest->error = -ENOMEM;
			return NULL;
		}
		while (table->size < size)
			edges[table->size++] = unknown_edge;
		table->edges = edges;
	}
	nest->version++;
	table->edges[id] = (struct known_edge){
		.distance = NO_DISTANCE,
		.function = known->function,
		.trace_id = known->id,
		.entry = trace_burst_entry(known->id),
		.caller = known->caller,
		.origin = (uint8_t)known->origin,
		.flags = (uint8_t)flags,
	};
	return &table->edges[id];
}

struct known_edge *nest_function(struct nest *nest, uint32_t id)
{
	struct known_edge *function = table_find(&nest->functions, id);
	struct nest_edge known = { 0 };
	unsigned flags = 0;

	if (function || id > EVENT_MAX_ID ||
	    !nest->options.function(nest->options.context, id, &known, &flags))
		return function;
	known = (struct nest_edge){ .id = known.id, .function = id, .caller = NEST_NO_FUNCTION };
	return table_add(nest, &nest->functions, id, &known, flags);
}

struct known_edge *nest_edge(struct nest *nest, uint32_t id)
{
	struct known_edge *edge = table_find(&nest->edges, id), *function;
	struct nest_edge known = { .caller = NEST_NO_FUNCTION };

	if (edge || !nest->options.edge(nest->options.context, id, &known))
		return edge;
	function = nest_function(nest, known.function);
	return function ? table_add(nest, &nest->edges, id, &known, function->flags) : NULL;
}

void nest_function_dropped(struct nest *nest, uint32_t function)
{
	nest->version++;
	for (uint32_t id = 0; id < nest->edges.size; id++)
		if (nest->edges.edges[id].caller == function)
			nest->edges.edges[id].caller = NEST_NO_FUNCTION;
}

static struct nest_stack *begin_stack(struct nest_thread *thread, uint64_t top,
                                      enum trace_stack_kind kind)
{
	struct nest *nest = thread->nest;
	struct nest_stack *stack = stack_create(nest, thread->process, top);

	if (!stack)
		return NULL;
	calls_begin_stack(nest, stack);
	if (!nest->options.counter)
		stack->trace = trace_writer_stack_begin(nest->options.writer, kind);
	stack->last_thread = thread->id;
	return stack;
}

/* Moves the writer. */
static void leave_all(struct nest *nest, struct nest_stack *stack, enum trace_end how)
{
	if (!stack->depth && !stack->frames[0].group)
		return;
	trace_writer_switch(nest->options.writer, stack->trace, stack->last_thread);
	calls_leave_to(nest, stack, 0, how, stack->ns);
	calls_release(nest, stack);
}

static void unlink_below(struct nest_stack *stack)
{
	if (!stack || !stack->below)
		return;
	stack->below->above = NULL;
	stack->below = NULL;
}

static void end_stack(struct nest *nest, struct nest_stack *stack)
{
	unlink_below(stack);
	unlink_below(stack->above);
	index_remove(nest, stack);
	leave_all(nest, stack, TRACE_END_UNFINISHED);
	trace_writer_stack_end(nest->options.writer, stack->trace);
	stack_destroy(nest, stack);
}

/* No thread runs on @stack any more. */
static void shelve(struct nest *nest, struct nest_stack *stack)
{
	if (!stack->owner && (!stack->depth || !index_add(nest, stack)))
		end_stack(nest, stack);
}

static void leave_stack(struct nest_thread *thread)
{
	struct nest_stack *stack = thread->current;

	if (!stack)
		return;
	thread->current = NULL;
	stack->runner = NULL;
	stack->ns = thread->ns;
	shelve(thread->nest, stack);
}

static void enter_stack(struct nest_thread *thread, struct nest_stack *stack)
{
	if (stack->last_thread != thread->id)
		thread->process->migrates = true;
	stack->runner = thread;
	stack->last_thread = thread->id;
	thread->current = stack;
	thread_follow(thread);
	calls_resume(thread->nest, stack, thread->ns);
}

/* Abandoned coroutines cannot be told from patient ones, and must not crowd out the rest. */
static void forget_oldest(struct nest *nest)
{
	while (nest->suspended_count > NEST_MAX_SUSPENDED ||
	       (nest->suspended_count && nest->used.frames > NEST_MAX_FRAMES - 2 * NEST_MAX_DEPTH))
		end_stack(nest, TAILQ_FIRST(&nest->suspended));
}

/*
 * A thread that starts a stack, runs it to its end and comes back has made one call, as when deep
 * recursion grows onto a new segment. Several in a row could also be the tasks of a scheduler that
 * is not recorded, unless they lie on the thread's own stack.
 */
static void follow_segments(struct nest *nest, struct nest_stack *from, struct nest_stack *to,
                            bool is_new)
{
	struct nest_stack *below = from->below;

	unlink_below(to->above);
	if (!from->depth && below && (below == to || (is_new && below->owner))) {
		calls_release(nest, from);
		trace_writer_segment(nest->options.writer, from->trace, below->trace);
	}
	if (!is_new || !from->depth)
		unlink_below(from);
	if (!is_new)
		return;
	to->below = from->depth ? from : below;
	if (to->below) {
		unlink_below(to->below->above);
		to->below->above = to;
	}
}

bool thread_switch(struct nest_thread *thread, struct nest_stack *stack, uint64_t sp)
{
	struct nest *nest = thread->nest;
	bool is_new = !stack;

	if (is_new) {
		stack = begin_stack(thread, sp + (1 << EVENT_SP_SHIFT), TRACE_STACK_COROUTINE);
		if (!stack)
			return false;
	}
	if (thread->current)
		follow_segments(nest, thread->current, stack, is_new);
	if (stack->runner) {
		stack->ns = min(stack->runner->ns, thread->ns);
		stack->runner->current = NULL;
	}
	index_remove(nest, stack);
	leave_stack(thread);
	forget_oldest(nest);
	enter_stack(thread, stack);
	return true;
}

void thread_follow(const struct nest_thread *thread)
{
	trace_writer_switch(thread->nest->options.writer, thread_stack(thread)->trace, thread->id);
}

void thread_write_lost(struct nest_thread *thread)
{
	thread_follow(thread);
	calls_release(thread->nest, thread_stack(thread));
	trace_writer_lost(thread->nest->options.writer, thread->lost, thread->ns);
	thread->lost = 0;
}

static struct nest_process *find_process(const struct nest *nest, uint32_t id)
{
	struct nest_process *process;

	LIST_FOREACH(process, &nest->processes, link)
		if (process->id == id)
			break;
	return process;
}

static struct nest_process *get_process(struct nest *nest, uint32_t id)
{
	struct nest_process *process = find_process(nest, id);

	if (process)
		return process;
	process = calloc(1, sizeof(*process));
	if (!process)
		return NULL;
	process->id = id;
	LIST_INIT(&process->threads);
	LIST_INSERT_HEAD(&nest->processes, process, link);
	return process;
}

struct nest_thread *nest_thread_begin(struct nest *nest, const struct nest_thread_info *info)
{
	struct nest_process *process = get_process(nest, info->process);
	struct nest_thread *thread = process ? calloc(1, sizeof(*thread)) : NULL;

	if (!thread)
		return NULL;
	thread->nest = nest;
	thread->process = process;
	thread->id = info->id;
	thread->fork = info->fork;
	thread->stack_top = info->stack_top & SP_MASK;
	thread->stack_size = info->stack_size;
	thread->home = begin_stack(thread, thread->stack_top, TRACE_STACK_THREAD);
	if (!thread->home) {
		free(thread);
		return NULL;
	}
	thread->home->owner = thread;
	thread->home->runner = thread;
	thread->current = thread->home;
	LIST_INSERT_HEAD(&process->threads, thread, link);
	return thread;
}

void nest_thread_seen(struct nest_thread *thread, uint64_t ns)
{
	thread->ns = max(thread->ns, ns);
}

uint64_t nest_thread_begin_hit(struct nest_thread *thread, uint64_t ns)
{
	nest_thread_seen(thread, ns);
	thread_follow(thread);
	calls_release(thread->nest, thread_stack(thread));
	return thread->ns;
}

void nest_thread_flush(struct nest_thread *thread, uint64_t ns)
{
	uint64_t min_ns = thread->nest->options.min_ns;

	if (!min_ns || !thread->current || ns < min_ns)
		return;
	thread_follow(thread);
	calls_release_before(thread->nest, thread->current, ns - min_ns);
}

static void drop_pending(struct nest_thread *thread)
{
	while (thread->pending_count)
		payload_free(thread->nest, thread->pending[--thread->pending_count]);
}

void nest_lose(struct nest_thread *thread, uint64_t count)
{
	struct nest_stack *current = thread->current, *home = thread->home;

	if (!count)
		return;
	thread->lost += count;
	drop_pending(thread);
	if (current) {
		current->ns = thread->ns;
		leave_all(thread->nest, current, TRACE_END_LOST);
	}
	if (!home->runner) {
		leave_all(thread->nest, home, TRACE_END_LOST);
		thread_switch(thread, home, 0);
	}
}

void nest_thread_end(struct nest_thread *thread)
{
	struct nest *nest = thread->nest;
	struct nest_stack *home = thread->home;

	if (thread->lost) {
		if (!thread->ns)
			thread->ns = nest->ns;
		thread_write_lost(thread);
	}
	drop_pending(thread);
	leave_stack(thread);
	home->owner = NULL;
	if (!home->runner)
		end_stack(nest, home);
	LIST_REMOVE(thread, link);
	free(thread);
}

static void end_process(struct nest *nest, struct nest_process *process, uint64_t ns)
{
	struct nest_thread *thread, *next;

	for (thread = LIST_FIRST(&process->threads); thread; thread = next) {
		next = LIST_NEXT(thread, link);
		nest_thread_seen(thread, ns);
		nest_thread_end(thread);
	}
	while (process->index)
		end_stack(nest, index_next(process, 0, 0));
	LIST_REMOVE(process, link);
	free(process);
}

void nest_process_end(struct nest *nest, uint32_t id)
{
	struct nest_process *process = find_process(nest, id);

	if (process)
		end_process(nest, process, 0);
}

int nest_finish(struct nest *nest, uint64_t end_ns)
{
	struct nest_process *process, *next;

	for (process = LIST_FIRST(&nest->processes); process; process = next) {
		next = LIST_NEXT(process, link);
		end_process(nest, process, end_ns);
	}
	return nest->error;
}

uint64_t nest_too_deep(const struct nest *nest)
{
	return nest->too_deep;
}

void nest_destroy(struct nest *nest)
{
	if (!nest)
		return;
	nest_finish(nest, 0);
	for (size_t i = 0; i < MAX_FORKS; i++)
		free(nest->forks[i]);
	folds_free(nest);
	free(nest->edges.edges);
	free(nest->functions.edges);
	free(nest);
}
