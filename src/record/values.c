/* The arena may be blanked or scribbled on at any time, so each source is read once and checked. */
#include "record/values.h"

#include "arch_values.h"
#include "base/memory.h"
#include "record/peek.h"
#include "record/recorder.h"
#include "record/ring.h"

/* Strings pass through the thread's stack. */
#define MAX_STRING 128U
#define MAX_STRINGS 512U /* of one call together */

struct moment {
	const struct arch_registers *registers;
	uintptr_t sp, site;
};

/* NULL if there is none. Otherwise all that a recipe can hold may be read. */
static const struct value_source *find_recipe(uint32_t function)
{
	const struct recipes *recipes = &recorder.map.header->recipes;

	for (uint32_t attempt = 0; attempt < RECIPE_ATTEMPTS; attempt++) {
		uint64_t slot = atomic_load_explicit(
			&recipes->slots[recipe_slot(function, attempt)], memory_order_acquire);

		if (slot >> 32 == function &&
		    (uint32_t)slot < RECIPE_SOURCES - RECIPE_MAX_ARGUMENTS - 1)
			return &recipes->sources[(uint32_t)slot];
	}
	return NULL;
}

/* A spec may name more arguments than the call has, and so reach past the top of the stack. */
static uint64_t stack_word(uintptr_t sp, int64_t offset)
{
	uintptr_t address = align_down(sp + (uint32_t)offset, sizeof(uint64_t));

	if (address / SMALLEST_PAGE == (sp - 1) / SMALLEST_PAGE)
		return *(const uint64_t *)address;
	return peek_word(address);
}

static uint64_t fetch(struct value_source source, const struct moment *moment)
{
	switch (source.kind) {
	case SOURCE_GENERAL:
		return arch_general_register(moment->registers, (uint32_t)source.where);
	case SOURCE_VECTOR:
		return arch_vector_register((uint32_t)source.where);
	case SOURCE_STACK:
		return stack_word(moment->sp, source.where);
	case SOURCE_ADDRESS:
		return moment->site + (uint64_t)source.where;
	default:
		return (uint64_t)source.where;
	}
}

static void record_values(uint32_t epoch, uint32_t kind, uint32_t id,
                          const volatile struct value_source *sources, size_t limit,
                          const struct moment *moment)
{
	size_t count = 0, room = 0;

	for (; count < limit && sources[count].kind != SOURCE_NONE; count++)
		room += sources[count].is_string ? MAX_STRING : 0;
	if (!count)
		return;
	room = min(room, (size_t)MAX_STRINGS);

	struct event events[1 + event_payload_slots(count * sizeof(uint64_t) + room + 1)];
	uint64_t *words = (uint64_t *)&events[1];
	char *end = (char *)&words[count];
	const char *full = end + room;

	for (size_t i = 0; i < count; i++) {
		struct value_source source = sources[i];

		words[i] = fetch(source, moment);
		if (source.is_string)
			words[i] = peek_string(&end, min((size_t)(full - end), (size_t)MAX_STRING),
			                       words[i]);
	}
	ring_write_payload(epoch, kind, id, events, (size_t)(end - (char *)words));
}

void record_arguments(uint32_t epoch, uint32_t function, uintptr_t site,
                      const struct arch_registers *registers, uintptr_t sp)
{
	const struct value_source *recipe = find_recipe(function);

	if (recipe)
		record_values(epoch, EVENT_ARGUMENTS, function, recipe + 1, RECIPE_MAX_ARGUMENTS,
		              &(struct moment){ registers, sp, site });
}

void record_result(uint32_t epoch, uint32_t id, const struct arch_registers *registers)
{
	uint32_t function = id < session_edge_limit(&recorder.map.config)
	                            ? recorder.map.edges[id] & EVENT_MAX_ID
	                            : 0;
	const struct value_source *recipe = function ? find_recipe(function) : NULL;

	if (recipe)
		record_values(epoch, EVENT_RESULT, id, recipe, 1,
		              &(struct moment){ .registers = registers });
}
