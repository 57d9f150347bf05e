/* Takes the processes' requests to the planner, on a thread, so that draining goes on meanwhile. */
#ifndef CLI_SESSION_ANSWERS_H
#define CLI_SESSION_ANSWERS_H

#include "cli/base/worker.h"
#include "cli/session/arena.h"
#include "cli/session/planner.h"
#include "cli/session/tasks.h"

struct answers {
	struct arena *arena;
	struct planner *planner;
	struct worker worker;
	ARRAY(struct task *) askers; /* that the worker has in hand */
};

/* Answers at once the request that @mailbox names, if any. The worker must be idle. */
void answers_serve(struct answers *answers, _Atomic uint32_t *mailbox, int pid);

/* Hands the requests that are waiting to the worker, if it is idle. Returns whether it has any. */
bool answers_round(struct answers *answers, struct tasks *tasks);

/* Waits for the worker. */
void answers_finish(struct answers *answers);

#endif
