/* Gathers waits and holds from the hits that trace/pipeline/lock.c has written. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/analysis/locks.h"
#include "trace/read/name.h"

#define UNKNOWN_FUNCTION "(unknown)"
#define CLOCK_SLACK_NS 100000 /* by which two threads' times may disagree */
#define LONG_WAIT_NS 1000000  /* its holder has noticed it */

/* The wait that a thread is in, if that has a lock. */
struct waiter {
	struct lock_span wait;
	uint32_t holder;
	bool has_end;
	bool is_sure; /* the thread saw the lock taken; else it may just have been about to get it
	               */
};

struct lock_reading {
	struct locks *locks;
	const struct trace *trace;
	uint64_t from_ns, to_ns;
	ARRAY(struct waiter) waiters;  /* by thread */
	ARRAY(struct waiter) unserved; /* those that ended with no release */
	struct trace_map blockages;    /* their numbers from 1, by function */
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

static struct traced_lock *lock_of(struct locks *locks, const struct trace_event *event)
{
	const struct trace_process *process =
		number_of(event, "shared") ? NULL : event->thread->process;
	uint64_t address = number_of(event, "lock");
	struct traced_lock *first =
				   (struct traced_lock *)trace_map_get(&locks->by_address, address),
			   *lock;

	for (lock = first; lock; lock = lock->next)
		if (lock->process == process)
			return lock;
	lock = xcalloc(1, sizeof(*lock));
	lock->name = intern(locks, text_of(event, "name")
	                                   ?: address ? xasprintf("0x%" PRIx64, address)
	                                              : xstrdup("(others)"));
	lock->address = address;
	lock->process = process;
	lock->next = first;
	trace_map_put(&locks->by_address, address, (uintptr_t)lock);
	return *array_push(&locks->all, lock);
}

/* Where std::mutex::lock and its like were not inlined, the recorded calls lead to their user. */
static void name_user(struct locks *locks, const struct trace_event *event,
                      const struct trace_call *call, struct lock_span *span)
{
	const char *file = intern(locks, text_of(event, "file") ?: xstrdup(""));
	const struct trace_call *callee = NULL;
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
		.reads = number_of(event, "reads"),
		.partial = number_of(event, "partial"),
		.unfinished = number_of(event, "unfinished"),
	};

	name_user(locks, event, value_of(event, "holds") ? NULL : event->call, &span);
	return span;
}

/* Returns whether any of @span is left. */
static bool clip(const struct lock_reading *reading, struct lock_span *span)
{
	span->end_ns = min(span->end_ns, reading->to_ns);
	if (span->start_ns == LOCK_NO_START)
		return span->end_ns >= reading->from_ns;
	span->start_ns = max(span->start_ns, reading->from_ns);
	return span->start_ns <= span->end_ns;
}

/* A range that cuts through the holds' time gets the same share of them. */
static void add_folded(const struct lock_reading *reading, const struct trace_event *event,
                       struct lock_span span)
{
	struct folded_holds folded = { span, number_of(event, "holds"), number_of(event, "ns") };
	uint64_t whole_ns;

	folded.span.start_ns = event->ns - min(number_of(event, "first_ns_ago"), event->ns);
	folded.span.end_ns = event->ns - min(number_of(event, "last_ns_ago"), event->ns);
	span.lock->released_ns = max(span.lock->released_ns, folded.span.end_ns);
	whole_ns = folded.span.end_ns - folded.span.start_ns;
	if (!clip(reading, &folded.span))
		return;
	if (whole_ns) {
		double share =
			(double)(folded.span.end_ns - folded.span.start_ns) / (double)whole_ns;

		folded.count = (uint64_t)fmin((double)folded.count * share, 0x1p63);
		folded.ns = (uint64_t)fmin((double)folded.ns * share, 0x1p63);
	}
	if (folded.count)
		array_push(&span.lock->folded, folded);
}

static void on_hold(void *context, const struct trace_event *event)
{
	struct lock_reading *reading = context;
	struct lock_span hold;

	if (is_hit(event->tracepoint, "lock_folded"))
		add_folded(reading, event, span_of(reading->locks, event));
	if (!is_hit(event->tracepoint, "lock_held"))
		return;
	hold = span_of(reading->locks, event);
	if (!hold.unfinished)
		hold.lock->released_ns = max(hold.lock->released_ns, hold.end_ns);
	/* One that is unfinished may yet be found to last longer. */
	if (hold.unfinished || clip(reading, &hold))
		array_push(&hold.lock->holds, hold);
}

static void add_blockage(struct lock_reading *reading, const struct trace_event *event)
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

static void begin_wait(struct lock_reading *reading, struct waiter *waiter,
                       const struct trace_event *event)
{
	*waiter = (struct waiter){ span_of(reading->locks, event),
		                   (uint32_t)number_of(event, "holder"), .is_sure = true };
	waiter->wait.start_ns = event->ns;
	waiter->wait.end_ns = max(reading->trace->last_ns, reading->trace->run.end_ns);
	waiter->wait.unfinished = true;
}

static void end_wait(struct lock_reading *reading, struct waiter *waiter, struct lock_span wait)
{
	if (waiter->wait.lock != wait.lock)
		*waiter = (struct waiter){ .wait = wait };
	if (wait.unfinished) {
		waiter->wait.end_ns = wait.end_ns;
		waiter->has_end = true;
		return;
	}
	waiter->wait.lock = NULL;
	if (wait.start_ns == LOCK_NO_START)
		return;
	if (wait.lock->released_ns < wait.start_ns && wait.end_ns - wait.start_ns >= LONG_WAIT_NS)
		array_push(&reading->unserved,
		           (struct waiter){ wait, waiter->holder, .is_sure = true });
	else if (clip(reading, &wait))
		array_push(&wait.lock->waits, wait);
}

static void on_wait(void *context, const struct trace_event *event)
{
	struct lock_reading *reading = context;
	struct waiter *waiter = array_at(&reading->waiters, event->thread->index);

	if (is_hit(event->tracepoint, "lock_waits")) {
		begin_wait(reading, waiter, event);
	} else if (is_hit(event->tracepoint, "lock_waited")) {
		end_wait(reading, waiter, span_of(reading->locks, event));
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
	struct lock_reading *reading = context;
	struct waiter *waiter = array_at(&reading->waiters, call->thread->index);

	if (call->end == TRACE_END_UNFINISHED && !waiter->has_end)
		waiter->wait.end_ns = call->end_ns;
}

/* A thread goes on listing a lock that another has released for it. */
static bool is_stale(const struct lock_span *hold)
{
	return hold->unfinished && !hold->reads &&
	       hold->lock->released_ns > hold->start_ns + CLOCK_SLACK_NS;
}

/* A lock that was never released is held throughout @wait, even by a thread that has ended. */
static bool extend_holds(const struct lock_span *wait)
{
	bool found = false;

	array_for_each(hold, &wait->lock->holds) {
		if (!hold->unfinished || is_stale(hold) || (hold->reads && wait->reads))
			continue;
		if (hold->partial)
			hold->start_ns = min(hold->start_ns, wait->start_ns);
		hold->end_ns = max(hold->end_ns, wait->end_ns);
		found = true;
	}
	return found;
}

/* If nobody has released the lock since, it is still with the thread that the waiter saw. */
static void add_unserved(struct lock_reading *reading, struct waiter waiter)
{
	struct lock_span wait = waiter.wait;
	bool has_holder = wait.lock && extend_holds(&wait);

	if (!has_holder && waiter.holder && wait.lock && wait.lock->released_ns < wait.start_ns)
		array_push(&wait.lock->holds,
		           (struct lock_span){ wait.start_ns, wait.end_ns, wait.lock,
		                               intern(reading->locks, xstrdup(UNKNOWN_FUNCTION)),
		                               "", waiter.holder, .partial = true,
		                               .unfinished = true });
	if (wait.lock && (has_holder || waiter.is_sure) && clip(reading, &wait))
		array_push(&wait.lock->waits, wait);
}

static void settle_holds(const struct lock_reading *reading, span_array *holds)
{
	size_t kept = 0;

	array_for_each(hold, holds)
		if (!is_stale(hold) && clip(reading, hold))
			holds->items[kept++] = *hold;
	holds->count = kept;
}

int locks_read(struct locks *locks, struct trace *trace, const struct trace_filter *filter)
{
	struct lock_reading reading = {
		.locks = locks,
		.trace = trace,
		.from_ns = filter->range.from_ns ? trace->first_ns + filter->range.from_ns : 0,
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
		add_unserved(&reading, *waiter);
	array_for_each(waiter, &reading.unserved)
		add_unserved(&reading, *waiter);
	array_for_each(lock, &locks->all)
		settle_holds(&reading, &(*lock)->holds);
	locks_rank(locks);
	array_free(&reading.waiters);
	array_free(&reading.unserved);
	trace_map_free(&reading.blockages);
	return result;
}
