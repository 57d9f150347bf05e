#include "cli/session/tracepoints.h"

#include <string.h>

#include "common/item.h"

static enum trace_type type_of(enum latent_kind kind)
{
	switch (kind) {
	case LATENT_KIND_SIGNED:
		return TRACE_TYPE_SIGNED;
	case LATENT_KIND_UNSIGNED:
		return TRACE_TYPE_UNSIGNED;
	case LATENT_KIND_FLOAT:
		return TRACE_TYPE_FLOAT;
	case LATENT_KIND_POINTER:
		return TRACE_TYPE_POINTER;
	case LATENT_KIND_STRING:
		return TRACE_TYPE_STRING;
	default:
		return TRACE_TYPE_OPAQUE;
	}
}

static void define(struct trace_writer *writer, const struct latent_item *item, uint32_t id)
{
	char *provider = xstrdup(item_name(item)), *name = strchrnul(provider, ':');

	if (*name)
		*name++ = '\0';
	trace_writer_tracepoint(writer, &(struct trace_tracepoint_def){
						.id = id, .provider = provider, .name = name });
	for (unsigned i = 0; i < item_argument_count(item); i++)
		trace_writer_field(writer, &(struct trace_field_def){
						   .payload = TRACE_PAYLOAD_TRACEPOINT,
						   .owner = id,
						   .position = i,
						   .type = type_of(item_argument_kind(item, i)),
						   .name = item_argument_name(item, i) });
	free(provider);
}

/* Tracepoints with the same name and arguments share an id, in whichever process they are. */
static uint32_t find_id(struct tracepoints *tracepoints, struct trace_writer *writer,
                        const struct latent_item *item)
{
	struct latent_item *copy = memcpy(xmalloc(item->size), item, item->size);

	copy->object = NULL;
	for (size_t i = 0; i < tracepoints->recorded.count; i++) {
		const struct latent_item *known = tracepoints->recorded.items[i];

		if (known->size == copy->size && !memcmp(known, copy, copy->size)) {
			free(copy);
			return (uint32_t)i + 1;
		}
	}
	array_push(&tracepoints->recorded, copy);
	define(writer, copy, (uint32_t)tracepoints->recorded.count);
	return (uint32_t)tracepoints->recorded.count;
}

void tracepoints_answer(struct tracepoints *tracepoints, struct pattern_set *patterns,
                        struct trace_writer *writer, struct session_request *request)
{
	struct session_request asked = *request;
	const char *items = (const char *)asked.sites;
	uint32_t *answer = request->sites;

	asked.path[sizeof(asked.path) - 1] = '\0';
	memset(request->sites, 0, sizeof(request->sites));
	for_each_item(item, items, items + min(asked.count, sizeof(asked.sites))) {
		struct candidate candidate = { .name = item_name(item), .module = asked.path };

		tracepoints->any_seen = true;
		if (pattern_set_matches(patterns, &candidate) &&
		    tracepoints->recorded.count < EVENT_MAX_ID)
			*answer = find_id(tracepoints, writer, item);
		answer++;
	}
}

void tracepoints_free(struct tracepoints *tracepoints)
{
	array_for_each(item, &tracepoints->recorded)
		free(*item);
	array_free(&tracepoints->recorded);
}
