/* Gathers waits and holds from the hits that trace/pipeline/lock.c has written. */
#include <inttypes.h>
#include <string.h>

#include "cli/analysis/locks.h"
#include "trace/read/name.h"

#define UNKNOWN_FUNCTION "(unknown)"

/* The wait that a thread is in, if that has a lock. */
struct waiter {
	struct lock_span wait;
	uint32_t holder;
};

struct reading {
	struct locks *locks;
	const struct trace *trace;
	uint64_t from_ns, to_ns;
	ARRAY(struct waiter) waiters; /* by thread */
	struct trace_map blockages;   /* their numbers from 1, by function */
};

static bool is_hit(const struct trace_tracepoint *point, const char *name)
{
	return point && !strcmp(point->name, name) && !strcmp(point->provider, "latent");
}

bool trace_has_locks(const struct trace *trace)
{
	array_for_each(point, &trace->tracepoints)
		if (is_hit(*point, "lock_held"))
			return true;
	return false;
}

/* Takes over @text, and returns the one copy of it. */
static const char *intern(struct locks *locks, char *text)
{
	uint64_t hash = 0;
	uintptr_t number;

	for (const char *at = text; *at; at++)
		hash = hash * 131 + (uint8_t)*at;
	for (; (number = trace_map_get(&locks->text_numbers, hash)); hash++) {
		if (!strcmp(locks->texts.items[number - 1], text)) {
			free(text);
			return locks->texts.items[number - 1];
		}
	}
	array_push(&locks->texts, text);
	trace_map_put(&locks->text_numbers, hash, locks->texts.count);
	return text;
}

static const struct trace_value *value_of(const struct trace_event *event, const char *name)
{
	for (size_t i = 0; event->values && i < event->values->count; i++)
		if (!strcmp(event->values->items[i].name, name))
			return &event->values->items[i];
	return NULL;
}

static uint64_t number_of(const struct trace_event *event, const char *name)
{
	const struct trace_value *value = value_of(event, name);

	return value ? value->u : 0;
}

/* Allocated, or NULL. */
static char *text_of(const struct trace_event *event, const char *name)
{
	const struct trace_value *value = value_of(event, name);

	return value && value->type == TRACE_TYPE_STRING && value->text
	               ? xstrndup(value->text, value->length)
	               : NULL;
}

static struct lock *lock_of(struct locks *locks, const struct trace_event *event)
{
	const struct trace_process *process =
		number_of(event, "shared") ? NULL : event->thread->process;
	uint64_t address = number_of(event, "lock");
	struct lock *first = (struct lock *)trace_map_get(&locks->by_address, address), *lock;

	for (lock = first; lock; lock = lock->next)
		if (lock->process == process)
			return lock;
	lock = xcalloc(1, sizeof(*lock));
	lock->name = intern(locks, text_of(event, "name") ?: xasprintf("0x%" PRIx64, address));
	lock->address = address;
	lock->process = process;
	lock->next = first;
	trace_map_put(&locks->by_address, address, (uintptr_t)lock);
	return *array_push(&locks->all, lock);
}

/* Where std::mutex::lock and its like were not inlined, the recorded calls lead to their user. */
static void name_user(struct locks *locks, const struct trace_event *event, struct lock_span *span)
{
	const char *file = intern(locks, text_of(event, "file") ?: xstrdup(""));
	const struct trace_call *call = event->call, *callee = NULL;
	uint64_t line = number_of(event, "line");

	span->function = intern(locks, text_of(event, "function") ?: xstrdup(UNKNOWN_FUNCTION));
	for (; call && function_is_system(call->function->name, call->function->file);
	     call = trace_caller(call))
		callee = call;
	if (call && function_is_system(span->function, file)) {
		span->function = intern(locks, xstrdup(call->function->name));
		file = callee ? callee->edge->file : "";
		line = callee ? callee->edge->line : 0;
	}
	span->source = *file ? intern(locks, xasprintf("%s:%" PRIu64, file, line)) : "";
}

static struct lock_span span_of(struct locks *locks, const struct trace_event *event)
{
	const struct trace_value *ns = value_of(event, "ns");
	struct lock_span span = {
		.start_ns = ns ? event->ns - min(ns->u, event->ns) : LOCK_NO_START,
		.end_ns = event->ns,
		.lock = lock_of(locks, event),
		.tid = event->thread->tid,
	};

	name_user(locks, event, &span);
	return span;
}

/* Returns whether any of @span is left. */
static bool clip(const struct reading *reading, struct lock_span *span)
{
	span->end_ns = min(span->end_ns, reading->to_ns);
	if (span->start_ns == LOCK_NO_START)
		return span->end_ns >= reading->from_ns;
	span->start_ns = max(span->start_ns, reading->from_ns);
	return span->start_ns <= span->end_ns;
}

static void on_hold(void *context, const struct trace_event *event)
{
	struct reading *reading = context;
	struct lock_span hold;

	if (!is_hit(event->tracepoint, "lock_held"))
		return;
	hold = span_of(reading->locks, event);
	if (clip(reading, &hold))
		array_push(&hold.lock->holds, hold);
}

static void add_blockage(struct reading *reading, const struct trace_event *event)
{
	const struct trace_function *function = event->call->function;
	uintptr_t number = trace_map_get(&reading->blockages, function->index);
	struct locks *locks = reading->locks;

	if (!number) {
		array_push(&locks->blockages, (struct blockage){ .function = function });
		number = locks->blockages.count;
		trace_map_put(&reading->blockages, function->index, number);
	}
	locks->blockages.items[number - 1].count++;
	locks->blockages.items[number - 1].ns += event->end_ns - event->ns;
}

static void on_wait(void *context, const struct trace_event *event)
{
	struct reading *reading = context;
	struct waiter *waiter = array_at(&reading->waiters, event->thread->index);

	if (is_hit(event->tracepoint, "lock_waits")) {
		*waiter = (struct waiter){ span_of(reading->locks, event),
			                   (uint32_t)number_of(event, "holder") };
		waiter->wait.start_ns = event->ns;
		waiter->wait.end_ns = max(reading->trace->last_ns, reading->trace->run.end_ns);
	} else if (is_hit(event->tracepoint, "lock_waited")) {
		struct lock_span wait = span_of(reading->locks, event);

		waiter->wait.lock = NULL;
		if (wait.start_ns != LOCK_NO_START && clip(reading, &wait))
			array_push(&wait.lock->waits, wait);
	} else if (event->kind == TRACE_EVENT_LOST) {
		waiter->wait.lock = NULL;
	} else if (event->kind == TRACE_EVENT_OFF_CPU && !event->preempted && event->call &&
	           !waiter->wait.lock) {
		add_blockage(reading, event);
	}
}

/* A thread may end before the recording does, and its calls tell when. */
static void on_leave(void *context, struct trace_call *call)
{
	struct reading *reading = context;

	if (call->end == TRACE_END_UNFINISHED)
		array_at(&reading->waiters, call->thread->index)->wait.end_ns = call->end_ns;
}

/* If nobody has released the lock since, it is still with the thread that the waiter saw. */
static void add_unfinished(struct reading *reading, struct waiter waiter)
{
	struct lock_span hold;

	waiter.wait.unfinished = true;
	if (!waiter.wait.lock || !clip(reading, &waiter.wait))
		return;
	hold = *array_push(&waiter.wait.lock->waits, waiter.wait);
	array_for_each(other, &hold.lock->holds)
		if (!other->unfinished && other->end_ns > hold.start_ns)
			return;
	hold.function = intern(reading->locks, xstrdup(UNKNOWN_FUNCTION));
	hold.source = "";
	hold.tid = waiter.holder;
	if (hold.tid)
		array_push(&hold.lock->holds, hold);
}

int locks_read(struct locks *locks, struct trace *trace, const struct trace_filter *filter)
{
	struct reading reading = {
		.locks = locks,
		.trace = trace,
		.from_ns = trace->first_ns + filter->range.from_ns,
		.to_ns = filter->range.to_ns ? trace->first_ns + filter->range.to_ns : UINT64_MAX,
	};
	struct trace_visitor holds = { .context = &reading, .event = on_hold, .values = true };
	struct trace_visitor waits = {
		.context = &reading, .leave = on_leave, .event = on_wait, .values = true
	};
	struct trace_filter unclipped = *filter;
	int result = trace_has_locks(trace) ? trace_read(trace, NULL, &holds) : 0;

	/* A wait that crosses the range's end is told of after it. */
	unclipped.range = (struct trace_range){ 0 };
	if (!result && (trace_has_locks(trace) || trace->run.off_cpu))
		result = trace_read(trace, &unclipped, &waits);
	array_for_each(waiter, &reading.waiters)
		add_unfinished(&reading, *waiter);
	locks_rank(locks);
	array_free(&reading.waiters);
	trace_map_free(&reading.blockages);
	return result;
}
