/*
 * Which calls the timeline keeps if it has no room for all.
 *
 * A call is known by its stack and its ordinal there, which every reading of a trace counts alike:
 * 1 for the first call or event on the stack, and so on.
 */
#ifndef CLI_VIEWS_HTML_CHOICE_H
#define CLI_VIEWS_HTML_CHOICE_H

#include "cli/analysis/histogram.h"
#include "cli/analysis/locks.h"
#include "cli/views/html/summary.h"

/* One of the slowest calls of its function. */
struct pick {
	uint64_t stack, ordinal;
	uint64_t size; /* how many calls and events it holds, itself included */
	uint64_t ns;
	uint8_t rank; /* 0 for the call that the page opens on, 1 for its function's slowest */
	bool outlier; /* it took at least twice its function's usual time */
	bool whole;
};

typedef ARRAY(struct pick) pick_array;

struct survey {
	struct histogram durations; /* of calls and events alike */
	uint64_t events[TRACE_EVENT_OFF_CPU + 1];
	pick_array picks;
	struct locks locks;
};

struct choice {
	uint64_t min_ns;  /* whatever is at least this long is kept */
	pick_array picks; /* so are these, which are in the order of their stacks and ordinals */
	bool events[TRACE_EVENT_OFF_CPU + 1]; /* and all events of these kinds */
};

/* Returns as trace_read() does. */
int survey_read(struct survey *survey, const struct view_job *job, const struct summary *summary);
void survey_free(struct survey *survey);

/* Chooses what makes about @budget boxes or fewer. The caller frees the picks. */
struct choice choose_calls(const struct survey *survey, uint64_t budget);

#endif
