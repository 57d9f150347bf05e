/*
 * How closely each function is recorded. The level can go either way while the program runs.
 *
 * A process follows when one of its threads next fills a block. Calls that are open by then end as
 * they began. Counted calls reach the trace as the untimed calls of groups: see docs/folding.md.
 */
#ifndef CLI_SESSION_LEVELS_H
#define CLI_SESSION_LEVELS_H

#include "cli/session/planner.h"

enum level {
	LEVEL_OFF,     /* unpatched */
	LEVEL_COUNTED, /* one event for each call, and no clock */
	LEVEL_TIMED,
	LEVEL_VALUES, /* timed, with whatever -A and -R ask of it */
};

/* Zero all but the first two to begin. */
struct levels {
	struct planner *planner;
	struct session *header;
	ARRAY(struct level_change) changes; /* by function */
	uint32_t count;
};

/* These two take the planner's lock. A function that is not planned yet is off. */
enum level levels_get(struct levels *levels, uint32_t function);

/*
 * The trace is told @why, the first time that a function goes down to each level.
 * False if it is not planned yet, or if SESSION_LEVELS others have been changed. A
 * function without a site cannot come back once it is off, since a thread may be among its first
 * instructions.
 */
bool levels_set(struct levels *levels, uint32_t function, enum level level, const char *why);

void levels_free(struct levels *levels);

#endif
