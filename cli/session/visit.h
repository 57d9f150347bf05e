/* Bringing one running process into a recording, and taking it out again. */
#ifndef CLI_SESSION_VISIT_H
#define CLI_SESSION_VISIT_H

#include "cli/attach/steps.h"
#include "cli/session/tracer.h"

/* It lies in errand_memory(). */
struct visitor {
	struct attachment attachment;
	struct tracer *tracer;
	struct session_config config;
	bool started; /* the tracer has its arena */
	ino_t arena_inode;
};

/* Each returns 0 or a negative errno. The recording goes on meanwhile. */

/* The first process makes the arena, and so starts the tracer. */
int visit_attach(struct visitor *visitor, struct remote *remote);

/* For a child that was forked while its parent was being patched. */
int visit_start_child(struct visitor *visitor, struct remote *remote);

/* Takes a later @step of cli/attach/steps.h. */
int visit(struct visitor *visitor, int pid, int (*step)(void *attachment));

/* Says why visit_attach() has failed. */
void visit_explain(const struct remote *remote, int error);

#endif
