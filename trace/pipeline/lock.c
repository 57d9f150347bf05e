#include "trace/pipeline/lock.h"

#include <string.h>

#define MAX_NAME 1024
#define SHARE_BITS 16

enum {
	LOCK,
	NAME,
	FUNCTION,
	SOURCE,
	LINE,
	NS,
	HOLDER,
	HOLDS,
	FIRST,
	LAST,
	FLAGS, /* one for each enum lock_flag */
	FIELDS = FLAGS + 4
};

static void define_locks(struct trace_writer *writer)
{
	static const char *const names[] = { "lock_waits", "lock_waited", "lock_held",
		                             "lock_folded" };
	static const struct trace_field_def fields[] = {
		[LOCK] = { .type = TRACE_TYPE_POINTER, .name = "lock" },
		[NAME] = { .type = TRACE_TYPE_STRING, .name = "name" },
		[FUNCTION] = { .type = TRACE_TYPE_STRING, .name = "function" },
		[SOURCE] = { .type = TRACE_TYPE_STRING, .name = "file" },
		[LINE] = { .name = "line" },
		[NS] = { .name = "ns" },
		[HOLDER] = { .name = "holder" },
		[HOLDS] = { .name = "holds" },
		[FIRST] = { .name = "first_ns_ago" },
		[LAST] = { .name = "last_ns_ago" },
		{ .type = TRACE_TYPE_BOOL, .name = "shared" },
		{ .type = TRACE_TYPE_BOOL, .name = "reads" },
		{ .type = TRACE_TYPE_BOOL, .name = "unfinished" },
		{ .type = TRACE_TYPE_BOOL, .name = "partial" },
	};

	for (uint32_t id = 1; id <= LOCK_EVENT_KINDS; id++) {
		trace_writer_tracepoint(
			writer, &(struct trace_tracepoint_def){ id, 0, "latent", names[id - 1] });
		for (uint32_t i = 0; i < FIELDS; i++) {
			struct trace_field_def field = fields[i];

			field.payload = TRACE_PAYLOAD_TRACEPOINT;
			field.owner = id;
			field.position = i;
			trace_writer_field(writer, &field);
		}
	}
}

struct lock_hit {
	uint64_t words[FIELDS];
	char rest[3 * MAX_NAME + sizeof(struct trace_missing)];
	size_t used; /* of that */
	struct trace_missing missing;
};

static void add_number(struct lock_hit *hit, unsigned field, uint64_t number, bool is_known)
{
	hit->words[field] = is_known ? number : 0;
	hit->missing.absent |= (uint32_t)!is_known << field;
}

static void add_text(struct lock_hit *hit, unsigned field, const char *text)
{
	size_t length = text ? strnlen(text, MAX_NAME) : 0;

	memcpy(hit->rest + hit->used, text ?: "", length);
	hit->used += length;
	add_number(hit, field, length, text);
}

static struct catalog_place find_user(struct catalog *catalog, const struct lock_event *event,
                                      unsigned frames)
{
	struct catalog_place caller = catalog->ops->place(catalog, event->caller - 1, true);
	struct catalog_place outer = caller;

	for (unsigned i = 0; i < frames && outer.is_wrapper; i++)
		outer = catalog->ops->place(catalog, event->outer[i] - 1, true);
	return outer.name && !outer.is_wrapper ? outer : caller;
}

static uint64_t ns_at(const struct pipeline *pipeline, uint64_t ticks)
{
	return ticks_ns(&pipeline->drain.clock, ticks);
}

static uint64_t ns_between(uint64_t start_ns, uint64_t end_ns)
{
	return end_ns - min(start_ns, end_ns);
}

void lock_write_event(void *context, uint32_t kind, const struct lock_event *event, uint64_t ns)
{
	struct pipeline *pipeline = context;
	struct catalog *catalog = pipeline->options.catalog;
	struct lock_hit hit = { .words[LOCK] = event->address };
	bool is_tally = kind == LOCK_FOLDED;
	uint32_t holder = event->holder;
	struct catalog_place lock, caller;

	if (!catalog->ops->place)
		return;
	if (!pipeline->has_locks)
		define_locks(pipeline->writer);
	pipeline->has_locks = true;
	lock = catalog->ops->place(catalog, event->position, false);
	caller = find_user(catalog, event, is_tally ? 0 : LOCK_FRAMES);
	if (holder && pipeline->foreign_pid)
		holder = catalog->ops->thread(catalog, pipeline->foreign_pid, holder);
	add_text(&hit, NAME, lock.name);
	add_text(&hit, FUNCTION, caller.name);
	add_text(&hit, SOURCE, caller.file);
	add_number(&hit, LINE, caller.line, caller.file);
	add_number(&hit, NS, event->time, event->time != LOCK_UNKNOWN_TIME);
	add_number(&hit, HOLDER, holder, holder);
	add_number(&hit, HOLDS, event->count, is_tally);
	add_number(&hit, FIRST, ns_between(ns_at(pipeline, event->first), ns), is_tally);
	add_number(&hit, LAST, ns_between(ns_at(pipeline, event->last), ns), is_tally);
	for (unsigned bit = 0; FLAGS + bit < FIELDS; bit++)
		add_number(&hit, FLAGS + bit, true, event->flags >> bit & 1);
	memcpy(hit.rest + hit.used, &hit.missing, sizeof(hit.missing));
	trace_writer_hit(pipeline->writer, kind + 1, &hit,
	                 sizeof(hit.words) + hit.used + sizeof(hit.missing), ns);
}

/* What the threads could not write themselves */

static const struct locker *locker_of(const struct pipeline *pipeline,
                                      const struct source_thread *thread)
{
	return session_locker(pipeline->options.map, thread->ring.slot);
}

bool lock_has_notes(const struct pipeline *pipeline, const struct source_thread *thread)
{
	return thread->early_wait.event.address || locker_of(pipeline, thread);
}

static uint64_t last_known_ns(const struct source_thread *thread)
{
	return min(thread->seen_ns, thread->leaving_ns ?: UINT64_MAX);
}

/* Only a copy has its end before its threads have theirs. */
static uint64_t cut_ns(const struct pipeline *pipeline)
{
	return pipeline->end_ns ?: UINT64_MAX;
}

void lock_turn_to_thread(struct pipeline *pipeline, struct source_thread *thread, uint64_t first_ns)
{
	struct lock_event event = thread->early_wait.event;
	const struct locker *locker;
	uint64_t end_ns;

	pipeline->foreign_pid = thread->is_foreign ? thread->pid : 0;
	if (!event.address)
		return;
	thread->early_wait.event.address = 0;
	event.time = LOCK_UNKNOWN_TIME;
	lock_write_event(pipeline, LOCK_WAITS, &event,
	                 nest_thread_begin_hit(thread->ring.nest, thread->running_ns));
	locker = locker_of(pipeline, thread);
	end_ns = min(first_ns, thread->early_wait.end_ns ?: UINT64_MAX);
	end_ns = locker ? min(end_ns, ns_at(pipeline, locker->began)) : end_ns;
	if (end_ns >= cut_ns(pipeline)) {
		end_ns = last_known_ns(thread);
		event.flags |= LOCK_UNFINISHED;
	}
	end_ns = nest_thread_begin_hit(thread->ring.nest, end_ns);
	event.time = ns_between(thread->running_ns, end_ns);
	event.holder = 0;
	lock_write_event(pipeline, LOCK_WAITED, &event, end_ns);
}

static void write_unfinished(struct pipeline *pipeline, const struct source_thread *thread,
                             enum lock_event_kind kind, struct lock_hold hold)
{
	uint64_t since_ns = ns_at(pipeline, hold.since), ns;
	struct lock_event event = lock_event_of(hold.use, 0, hold.flags | LOCK_UNFINISHED);

	if (since_ns > cut_ns(pipeline))
		return;
	ns = nest_thread_begin_hit(thread->ring.nest, last_known_ns(thread));
	event.time = ns_between(since_ns, ns);
	lock_write_event(pipeline, kind, &event, ns);
}

/* A copy is made some time after its end. Then a tally gives its share of the time before. */
static void write_tally(struct pipeline *pipeline, const struct source_thread *thread,
                        struct lock_event event)
{
	uint64_t first_ns = ns_at(pipeline, event.first), last_ns = ns_at(pipeline, event.last);
	uint64_t end_ns = min(last_ns, cut_ns(pipeline));
	uint64_t share = end_ns == last_ns ? UINT64_C(1) << SHARE_BITS
	                                   : (ns_between(first_ns, end_ns) << SHARE_BITS) /
	                                             (ns_between(first_ns, last_ns) ?: 1);

	event.time = (uint64_t)((unsigned __int128)event.time * pipeline->drain.clock.scale >> 32);
	event.count = event.count * share >> SHARE_BITS;
	event.time = event.time * share >> SHARE_BITS;
	if (event.count)
		lock_write_event(pipeline, LOCK_FOLDED, &event,
		                 nest_thread_begin_hit(thread->ring.nest, end_ns));
}

void lock_end_thread(struct pipeline *pipeline, struct source_thread *thread)
{
	const struct locker *locker = locker_of(pipeline, thread);

	lock_turn_to_thread(pipeline, thread, UINT64_MAX);
	if (!locker)
		return;
	for (uint32_t at = 0; at < min(locker->tally_count, LOCKER_TALLIES); at++)
		write_tally(pipeline, thread, lock_tally_event(locker, at));
	for (uint32_t at = 0; at < min(locker->hold_count, LOCKER_HOLDS); at++)
		write_unfinished(pipeline, thread, LOCK_HELD, locker->holds[at]);
	if (locker->attempt.sp && locker->attempt.operation < LOCK_TRY)
		write_unfinished(pipeline, thread, LOCK_WAITED, locker->attempt.hold);
}
