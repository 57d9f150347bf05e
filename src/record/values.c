/*
 * The program may be on a small stack. So what reads values has returned before an event is
 * written, and neither lies on top of the other.
 */
#include "record/values.h"

#include "base/string.h"
#include "record/clock.h"
#include "record/entered.h"
#include "record/machine.h"
#include "record/recorder.h"
#include "record/ring.h"
#include "trace/format.h"

#define NOINLINE __attribute__((noinline))

/* A recipe's header, read once and checked: the arena may be scribbled on at any time. */
struct programs {
	struct recipe recipe;
	const volatile uint64_t *steps;
};

static bool read_recipe(const struct recipes *recipes, uint32_t place, struct programs *programs)
{
	const struct recipe *recipe = &programs->recipe;

	if (place > RECIPE_WORDS - RECIPE_HEADER_WORDS)
		return false;
	bytes_copy(&programs->recipe, &recipes->words[place], sizeof(*recipe));
	place += RECIPE_HEADER_WORDS;
	programs->steps = &recipes->words[place];
	return place + recipe->condition.steps + recipe->arguments.steps + recipe->result.steps <=
	       RECIPE_WORDS;
}

static bool find_recipe(uint32_t function, struct programs *programs)
{
	const struct recipes *recipes = &recorder.map.header->recipes;

	for (uint32_t attempt = 0; function && attempt < RECIPE_ATTEMPTS; attempt++) {
		/* Acquire: pairs with the recorder's store in publish(). */
		uint64_t slot = atomic_load_explicit(
			&recipes->slots[recipe_slot(function, attempt)], memory_order_acquire);

		if (slot >> 32 == function)
			return read_recipe(recipes, (uint32_t)slot, programs);
	}
	return false;
}

/* Runs @program, which is one of the recipe's, and tells the trace what its reads cost. */
static inline __attribute__((always_inline)) bool
run(uint32_t epoch, const struct programs *programs, const struct recipe_program *program,
    const struct moment *moment, struct payload_draft *payload)
{
	const volatile uint64_t *steps = programs->steps;
	uint64_t start;
	bool holds;

	steps += program > &programs->recipe.condition ? programs->recipe.condition.steps : 0;
	steps += program > &programs->recipe.arguments ? programs->recipe.arguments.steps : 0;
	holds = machine_run(steps, program, moment, payload, &start);
	if (start)
		ring_write_overhead(epoch, start);
	return holds;
}

static size_t text_room(unsigned texts)
{
	return min(texts * RECIPE_MAX_TEXT, RECIPE_MAX_TEXTS);
}

static size_t events_for(unsigned fields, unsigned texts)
{
	return 1 + event_payload_slots(min(fields, TRACE_MAX_FIELDS) * sizeof(uint64_t) +
	                               text_room(texts) + sizeof(struct trace_missing));
}

static struct payload_draft payload_in(struct event *events, unsigned fields, unsigned texts)
{
	struct payload_draft payload = { .words = (uint64_t *)&events[1],
		                         .count = min(fields, TRACE_MAX_FIELDS) };

	payload.text = (char *)&payload.words[payload.count];
	payload.text_end = payload.text + text_room(texts);
	return payload;
}

/* Fields that no program has filled are absent. */
static void write_payload(uint32_t epoch, uint32_t kind, uint32_t id, struct payload_draft *payload)
{
	for (; payload->filled < payload->count; payload->filled++) {
		payload->words[payload->filled] = 0;
		payload->missing.absent |= 1U << payload->filled;
	}
	if (payload->missing.unreadable | payload->missing.absent) {
		bytes_copy(payload->text, &payload->missing, sizeof(payload->missing));
		payload->text += sizeof(payload->missing);
	}
	ring_write_payload(epoch, kind, id, (struct event *)payload->words - 1,
	                   (size_t)(payload->text - (char *)payload->words));
}

static void write_arguments(uint32_t epoch, uint32_t kind, uint32_t function,
                            const struct programs *programs, const struct moment *moment)
{
	const struct recipe_program *program = &programs->recipe.arguments;
	struct event events[events_for(program->fields, program->texts)];
	struct payload_draft payload = payload_in(events, program->fields, program->texts);

	run(epoch, programs, program, moment, &payload);
	write_payload(epoch, kind, function, &payload);
}

/*
 * A call that fails its condition is kept only as the callee of one that met it. Unless it may be
 * that, its values are not worth reading.
 */
static bool may_be_kept(bool holds, uintptr_t sp)
{
	if (sp >= ring.chosen_sp)
		ring.chosen_sp = holds ? sp : 0;
	return ring.chosen_sp;
}

static NOINLINE void keep_entry(uint32_t epoch, uint32_t word, uint32_t kind,
                                const struct moment *moment)
{
	entered_keep(moment->sp, &(struct entered){ epoch, word, kind & EVENT_CHOSEN, moment->site,
	                                            clock_read_exactly(), *moment->registers });
}

enum condition_outcome record_arguments(uint32_t epoch, uint32_t word, uintptr_t site,
                                        const struct arch_registers *registers, uintptr_t sp)
{
	struct moment moment = { registers, .sp = sp, .site = site, .vectors = true };
	uint32_t function = word & EVENT_MAX_ID, kind = EVENT_ARGUMENTS;
	enum condition_outcome choice = CHOICE_NONE;
	struct programs programs;

	if (!find_recipe(function, &programs))
		return CHOICE_NONE;
	if (programs.recipe.condition.steps) {
		bool holds = run(epoch, &programs, &programs.recipe.condition, &moment, NULL);

		choice = holds ? CHOICE_MET : CHOICE_FAILED;
		kind |= holds ? EVENT_CHOSEN : 0;
		if (!may_be_kept(holds, sp))
			return choice;
	}
	moment.rationed = true;
	write_arguments(epoch, kind, function, &programs, &moment);
	if (programs.recipe.flags)
		keep_entry(epoch, word, kind, &moment);
	return choice;
}

static bool lasted(const struct entered *call, uint64_t ticks)
{
	return (int64_t)(clock_read_exactly() - call->start) >= (int64_t)ticks;
}

/* Such a call is read whatever that costs, since its entry may have been overwritten. */
static bool wants_snapshot(const struct entered *call)
{
	uint32_t watch = call->word >> EVENT_ID_BITS >> PLAN_WATCH_SHIFT;

	return watch && lasted(call, recorder.map.header->flight.limits[watch]);
}

static bool passes_filter(const struct entered *call)
{
	uint64_t kept = recorder.map.header->recipes.kept_ticks;

	return kept && lasted(call, kept);
}

/* @call is NULL if its entry is not known. */
static void write_result(uint32_t epoch, uint32_t id, const struct programs *programs,
                         const struct arch_registers *registers, const struct entered *call)
{
	const struct recipe *recipe = &programs->recipe;
	bool may_be_late = recipe->flags & RECIPE_LATE;
	bool urgent = may_be_late && call && wants_snapshot(call);
	bool late = urgent || (may_be_late && call && passes_filter(call));
	unsigned fields = recipe->result.fields + (may_be_late ? recipe->arguments.fields : 0U);
	unsigned texts = recipe->result.texts + (late ? recipe->arguments.texts : 0U);
	struct moment moment = { registers, call ? &call->registers : NULL, .vectors = true,
		                 .rationed = !urgent };

	if (!late && !recipe->result.fields)
		return;

	struct event events[events_for(fields, texts)];
	struct payload_draft payload = payload_in(events, fields, texts);

	run(epoch, programs, &recipe->result, &moment, &payload);
	if (late) {
		moment = (struct moment){ &call->registers, .site = call->site,
			                  .rationed = !urgent };
		run(epoch, programs, &recipe->arguments, &moment, &payload);
	}
	write_payload(epoch, EVENT_RESULT | (call ? call->chosen : 0), id, &payload);
}

static NOINLINE void write_result_with_entry(uint32_t epoch, uint32_t id, uint32_t function,
                                             const struct programs *programs,
                                             const struct arch_registers *registers, uintptr_t sp)
{
	struct entered call;
	bool known = entered_take(sp, &call) && call.epoch == epoch &&
	             (call.word & EVENT_MAX_ID) == function;

	write_result(epoch, id, programs, registers, known ? &call : NULL);
}

void record_result(uint32_t epoch, uint32_t id, const struct arch_registers *registers,
                   uintptr_t sp)
{
	bool valid = id < session_edge_limit(&recorder.map.config);
	uint32_t function = valid ? recorder.map.edges[id] & EVENT_MAX_ID : 0;
	struct programs programs;

	if (!find_recipe(function, &programs))
		return;
	if (programs.recipe.flags)
		write_result_with_entry(epoch, id, function, &programs, registers, sp);
	else
		write_result(epoch, id, &programs, registers, NULL);
}
