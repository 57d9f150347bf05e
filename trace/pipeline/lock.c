/* The threads' words about locks become hits of three tracepoints, with names for the positions. */
#include <string.h>

#include "trace/pipeline/define.h"

#define MAX_NAME 1024

enum {
	LOCK,
	NAME,
	FUNCTION,
	SOURCE,
	LINE,
	NS,
	HOLDER,
	SHARED,
	FIELDS
};

static void define_locks(struct trace_writer *writer)
{
	static const char *const names[] = { "lock_waits", "lock_waited", "lock_held" };
	static const struct trace_field_def fields[] = {
		[LOCK] = { .type = TRACE_TYPE_POINTER, .name = "lock" },
		[NAME] = { .type = TRACE_TYPE_STRING, .name = "name" },
		[FUNCTION] = { .type = TRACE_TYPE_STRING, .name = "function" },
		[SOURCE] = { .type = TRACE_TYPE_STRING, .name = "file" },
		[LINE] = { .name = "line" },
		[NS] = { .name = "ns" },
		[HOLDER] = { .name = "holder" },
		[SHARED] = { .type = TRACE_TYPE_BOOL, .name = "shared" },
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

struct hit {
	uint64_t words[FIELDS];
	char rest[3 * MAX_NAME + sizeof(struct trace_missing)];
	size_t used; /* of that */
	struct trace_missing missing;
};

static void add_number(struct hit *hit, unsigned field, uint64_t number, bool is_known)
{
	hit->words[field] = is_known ? number : 0;
	hit->missing.absent |= (uint32_t)!is_known << field;
}

static void add_text(struct hit *hit, unsigned field, const char *text)
{
	size_t length = text ? strnlen(text, MAX_NAME) : 0;

	memcpy(hit->rest + hit->used, text ?: "", length);
	hit->used += length;
	add_number(hit, field, length, text);
}

static struct catalog_place find_user(struct catalog *catalog, const struct lock_event *event)
{
	struct catalog_place caller = catalog->ops->place(catalog, event->caller - 1, true);
	struct catalog_place outer = caller;

	for (unsigned i = 0; i < LOCK_FRAMES && outer.is_wrapper; i++)
		outer = catalog->ops->place(catalog, event->outer[i] - 1, true);
	return outer.name && !outer.is_wrapper ? outer : caller;
}

void define_lock_event(void *context, uint32_t kind, const struct lock_event *event, uint64_t ns)
{
	struct pipeline *pipeline = context;
	struct catalog *catalog = pipeline->options.catalog;
	struct hit hit = { .words[LOCK] = event->address };
	struct catalog_place lock, caller;

	if (!catalog->ops->place)
		return;
	if (!pipeline->has_locks)
		define_locks(pipeline->writer);
	pipeline->has_locks = true;
	lock = catalog->ops->place(catalog, event->position, false);
	caller = find_user(catalog, event);
	add_text(&hit, NAME, lock.name);
	add_text(&hit, FUNCTION, caller.name);
	add_text(&hit, SOURCE, caller.file);
	add_number(&hit, LINE, caller.line, caller.file);
	add_number(&hit, NS, event->time, event->time != LOCK_UNKNOWN_TIME);
	add_number(&hit, HOLDER, event->holder, event->holder);
	add_number(&hit, SHARED, true, event->shared);
	memcpy(hit.rest + hit.used, &hit.missing, sizeof(hit.missing));
	trace_writer_hit(pipeline->writer, kind + 1, &hit,
	                 sizeof(hit.words) + hit.used + sizeof(hit.missing), ns);
}
