/* --libcalls: which of a module's calls through its GOT to record, and as which function. */
#ifndef CLI_SESSION_LIBCALLS_H
#define CLI_SESSION_LIBCALLS_H

#include "heap/memory.h"
#include "trace/pipeline/pipeline.h"

struct libcalls {
	ARRAY(struct object *) objects; /* every file that some process has had loaded */
	bool all, locks;                /* --libcalls, --locks */
};

struct planner;

/* Answers a REQUEST_IMPORTS in place, under the planner's lock. */
void libcalls_answer(struct planner *planner, struct session_request *request, int pid);

/* Says which of the chosen calls could not be recorded. */
void libcalls_summarise(const struct libcalls *libcalls, struct pipeline *pipeline);

void libcalls_free(struct libcalls *libcalls);

#endif
