/*
 * --max-overhead: estimates what recording costs from the number of events, and when that is too
 * much drops the functions that samples of the rings show to be called most.
 */
#ifndef CLI_SESSION_BUDGET_H
#define CLI_SESSION_BUDGET_H

#include "cli/session/levels.h"
#include "cli/session/tasks.h"

struct budget_function {
	double events; /* in this window, as estimated */
	bool dropped;
};

struct budget {
	struct tasks *tasks;
	struct levels *levels;
	double share;     /* of a thread's time that recording may take; 0: any */
	double event_ns;  /* what an event costs */
	double credit_ns; /* saved up for bursts */
	double cpus;
	uint64_t window_ns;                      /* when the window began */
	ARRAY(struct budget_function) functions; /* by id */
	ARRAY(uint32_t) seen;                    /* the functions of this window */
};

/* With a @percent of 0 or less there is no budget. */
void budget_start(struct budget *budget, double percent, struct tasks *tasks,
                  struct levels *levels);

/* Before the rings are drained. */
void budget_round(struct budget *budget);

void budget_free(struct budget *budget);

#endif
