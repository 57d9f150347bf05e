#include "record/tracepoint.h"

#include "base/string.h"
#include "module/item.h"
#include "record/peek.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "trace/format.h"
#include "tracepoint/tracepoint.h"

#define MAX_STRING 256
#define MAX_STRINGS 1024 /* of one event together, since they pass through the thread's stack */

#define EVENT_WORDS (EVENT_SIZE / sizeof(uint64_t))

/* The tracepoint has no id if the thread was held up on its way from an earlier recording. */
static void record_numbers(struct latent_tracepoint *tracepoint, const uint64_t *values)
{
	const struct tracepoint_state *state = tracepoint_state(tracepoint);
	uint32_t epoch = recorder.epoch, id = __atomic_load_n(&state->id, __ATOMIC_RELAXED);
	unsigned count = item_argument_count(state->item);
	union {
		struct event events[1 + LATENT_MAX_ARGUMENTS / EVENT_WORDS];
		uint64_t words[EVENT_WORDS + LATENT_MAX_ARGUMENTS];
	} payload;

	for (unsigned i = 0; i < count; i++)
		payload.words[EVENT_WORDS + i] = values[i];
	if (id)
		ring_write_payload(epoch, EVENT_TRACEPOINT, id, payload.events,
		                   count * sizeof(uint64_t));
}

void record_hit(uint32_t epoch, uint32_t id, const struct hit *hit)
{
	struct trace_missing missing = { .unreadable = hit->unreadable };
	size_t room = hit->strings ? MAX_STRINGS : 0, words = hit->count * sizeof(uint64_t);
	struct event events[2 + event_payload_slots(words + room + sizeof(missing))];
	char *start = (char *)&events[1], *end = start + words;
	const char *limit = end + room;

	for (unsigned i = 0; i < hit->count; i++) {
		uint64_t word = hit->values[i];

		if (hit->strings >> i & 1)
			word = peek_string(&end, min((size_t)(limit - end), (size_t)MAX_STRING),
			                   word);
		bytes_copy(start + i * sizeof(word), &word, sizeof(word));
	}
	if (missing.unreadable) {
		bytes_copy(end, &missing, sizeof(missing));
		end += sizeof(missing);
	}
	ring_write_payload(epoch, EVENT_TRACEPOINT, id, events, (size_t)(end - start));
}

static void record_with_strings(struct latent_tracepoint *tracepoint, const uint64_t *values)
{
	const struct tracepoint_state *state = tracepoint_state(tracepoint);
	uint32_t epoch = recorder.epoch, id = __atomic_load_n(&state->id, __ATOMIC_RELAXED);
	struct hit hit;

	hit.count = item_argument_count(state->item);
	hit.strings = hit.unreadable = 0;
	for (unsigned i = 0; i < hit.count; i++) {
		hit.values[i] = values[i];
		hit.strings |= (uint32_t)(item_argument_kind(state->item, i) == LATENT_KIND_STRING)
		               << i;
	}
	if (id)
		record_hit(epoch, id, &hit);
}

int record_tracepoint(const struct latent_item *item, uint32_t id)
{
	struct tracepoint_state *state = tracepoint_state(item->object);
	latent_sink_fn *sink = record_numbers;

	/* If an earlier module defines the same tracepoint, that one decides. */
	if (state->item && state->item != item)
		return 0;
	state->item = item;
	__atomic_store_n(&state->id, id, __ATOMIC_RELAXED);
	if (!id)
		return tracepoint_set_sink(item->object, NULL);
	for (unsigned i = 0; i < item_argument_count(item); i++)
		if (item_argument_kind(item, i) == LATENT_KIND_STRING)
			sink = record_with_strings;
	return tracepoint_set_sink(item->object, sink);
}

void record_no_tracepoints(const struct module *module)
{
	for_each_module_item(item, module, LATENT_NOTE_TRACEPOINTS)
		record_tracepoint(item, 0);
}
