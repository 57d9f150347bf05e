/* --libcalls: which of a module's calls through its GOT to record, and as which function. */
#ifndef CLI_SESSION_LIBCALLS_H
#define CLI_SESSION_LIBCALLS_H

#include "cli/session/catalog.h"

struct libcalls {
	ARRAY(struct object *) objects; /* every file that some process has had loaded */
	bool attached;                  /* so the code must be put back under running threads */
};

/* Answers a REQUEST_IMPORTS in place. It is untrusted and may be changing. */
void libcalls_answer(struct libcalls *libcalls, struct catalog *catalog,
                     struct session_request *request, int pid);

struct recording;

/* Says which of the chosen calls could not be recorded. */
void libcalls_summarise(struct recording *recording);

void libcalls_free(struct libcalls *libcalls);

#endif
