#include "cli/session/levels.h"

#include "cli/base/clock.h"

struct level_change {
	uint32_t place; /* among the arena's words, plus 1 */
	uint8_t noted;  /* a bit for each level */
};

static struct code_file *planned_file(const struct planner *planner, uint32_t function)
{
	struct code_file *file = catalog_by_function(&planner->catalog, function);

	return file && (file->exports || function - file->first_function < file->planned) ? file
	                                                                                  : NULL;
}

static enum level level_of(uint32_t plan)
{
	if (plan & PLAN_COUNTED)
		return LEVEL_COUNTED;
	if (plan == PLAN_SKIP || plan == PLAN_UNSEEN)
		return LEVEL_OFF;
	return plan & (PLAN_ARGUMENTS | PLAN_RESULT) ? LEVEL_VALUES : LEVEL_TIMED;
}

enum level levels_get(struct levels *levels, uint32_t function)
{
	const struct code_file *file;
	uint32_t word = 0;

	planner_lock(levels->planner);
	file = planned_file(levels->planner, function);
	if (file)
		word = planner_site_word(levels->planner, file, function - file->first_function);
	planner_unlock(levels->planner);
	return level_of(word >> EVENT_ID_BITS);
}

/* One that depends on its return address does so at any level. */
static uint8_t plan_at(uint8_t plan, enum level level)
{
	bool exposed = (plan & PLAN_MASK) == PLAN_UNTIMED || (plan & PLAN_MASK) == PLAN_UNSEEN;

	if (level >= LEVEL_TIMED)
		return exposed ? PLAN_UNTIMED : PLAN_TIMED;
	return (uint8_t)((exposed ? PLAN_UNSEEN : PLAN_SKIP) |
	                 (level == LEVEL_COUNTED ? PLAN_COUNTED : 0));
}

static void note(struct levels *levels, uint32_t function, enum level level, const char *why)
{
	struct level_change *change = &levels->changes.items[function];

	/* To go back up from a lower level is no news. */
	if (level >= LEVEL_TIMED || change->noted & ((2U << level) - 1))
		return;
	change->noted |= (uint8_t)(1 << level);
	catalog_note(&levels->planner->catalog,
	             (struct trace_note_def){ level == LEVEL_OFF ? TRACE_NOTE_DROPPED
	                                                         : TRACE_NOTE_UNTIMED,
	                                      function, clock_ns(CLOCK_MONOTONIC), why });
}

static void note_values(struct levels *levels, const struct code_file *file, uint32_t function,
                        const char *why)
{
	struct level_change *change = &levels->changes.items[function];
	uint32_t index = function - file->first_function;
	struct nameless room;
	char *name, *text;

	if (change->noted >> LEVEL_TIMED & 1 ||
	    level_of(planner_site_word(levels->planner, file, index) >> EVENT_ID_BITS) !=
	            LEVEL_VALUES)
		return;
	change->noted |= 1 << LEVEL_TIMED;
	name = symbol_display_name(code_file_candidate(file, index, &room).symbol);
	text = xasprintf("some calls of %s are without their values: %s", name, why);
	catalog_note(
		&levels->planner->catalog,
		(struct trace_note_def){ TRACE_NOTE_MISSING, 0, clock_ns(CLOCK_MONOTONIC), text });
	free(text);
	free(name);
}

static bool set_locked(struct levels *levels, uint32_t function, enum level level, const char *why)
{
	struct code_file *file = planned_file(levels->planner, function);
	struct session_levels *shared = &levels->header->levels;
	struct level_change *change = file ? array_at(&levels->changes, function) : NULL;
	uint32_t index;

	if (!change || (!change->place && levels->count == SESSION_LEVELS))
		return false;
	index = function - file->first_function;
	if (file->entries && file->plans[index] == PLAN_SKIP)
		return level == LEVEL_OFF;
	change->place = change->place ?: ++levels->count;
	note(levels, function, level, why);
	if (level == LEVEL_TIMED)
		note_values(levels, file, function, why);
	file->plans[index] = plan_at(file->plans[index], level);
	*array_at(&levels->planner->without_values, function) = level != LEVEL_VALUES;
	if (level == LEVEL_COUNTED)
		levels->header->fold.on = true;
	shared->words[change->place - 1] = planner_site_word(levels->planner, file, index);
	shared->count = levels->count;
	/* Release: pairs with the load in src/record/level.c. */
	atomic_fetch_add_explicit(&shared->version, 1, memory_order_release);
	return true;
}

bool levels_set(struct levels *levels, uint32_t function, enum level level, const char *why)
{
	bool done;

	planner_lock(levels->planner);
	done = set_locked(levels, function, level, why);
	planner_unlock(levels->planner);
	return done;
}

void levels_free(struct levels *levels)
{
	array_free(&levels->changes);
}
