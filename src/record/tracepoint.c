#include "record/tracepoint.h"

#include "module/item.h"
#include "record/peek.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "tracepoint/tracepoint.h"

#define MAX_STRING 256
#define MAX_STRINGS 1024 /* of one event together, since they pass through the thread's stack */

#define EVENT_WORDS (EVENT_SIZE / sizeof(uint64_t))

/* An event's header, its words, and @extra bytes. */
#define PAYLOAD(extra)                                                                        \
	union {                                                                               \
		struct event events[1 + (LATENT_MAX_ARGUMENTS * sizeof(uint64_t) + (extra)) / \
		                                EVENT_SIZE];                                  \
		uint64_t words[EVENT_WORDS + LATENT_MAX_ARGUMENTS];                           \
	}

/* The tracepoint has no id if the thread was held up on its way from an earlier recording. */
static inline void write_hit(const struct tracepoint_state *state, struct event *events,
                             size_t size)
{
	uint32_t epoch = recorder.epoch, id = __atomic_load_n(&state->id, __ATOMIC_RELAXED);

	if (id)
		ring_write_payload(epoch, EVENT_TRACEPOINT, id, events, size);
}

static void record_numbers(struct latent_tracepoint *tracepoint, const uint64_t *values)
{
	const struct tracepoint_state *state = tracepoint_state(tracepoint);
	unsigned count = item_argument_count(state->item);
	PAYLOAD(0) payload;

	for (unsigned i = 0; i < count; i++)
		payload.words[EVENT_WORDS + i] = values[i];
	write_hit(state, payload.events, count * sizeof(uint64_t));
}

static void record_with_strings(struct latent_tracepoint *tracepoint, const uint64_t *values)
{
	const struct tracepoint_state *state = tracepoint_state(tracepoint);
	unsigned count = item_argument_count(state->item);
	PAYLOAD(MAX_STRINGS + EVENT_SIZE) payload;
	char *start = (char *)&payload + EVENT_SIZE, *end = start + count * sizeof(uint64_t);
	const char *limit = end + MAX_STRINGS;

	for (unsigned i = 0; i < count; i++) {
		uint64_t word = values[i];

		if (item_argument_kind(state->item, i) == LATENT_KIND_STRING)
			word = peek_string(&end, min((size_t)(limit - end), (size_t)MAX_STRING),
			                   word);
		payload.words[EVENT_WORDS + i] = word;
	}
	write_hit(state, payload.events, (size_t)(end - start));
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
