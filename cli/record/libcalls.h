/* --libcalls: which of a module's calls through its GOT to record, and as which function. */
#ifndef CLI_RECORD_LIBCALLS_H
#define CLI_RECORD_LIBCALLS_H

#include "cli/record/catalog.h"

struct libcalls {
	ARRAY(struct object *) objects; /* every file that some process has had loaded */
};

/* Answers a REQUEST_IMPORTS in place. It is untrusted and may be changing. */
void libcalls_answer(struct libcalls *libcalls, struct catalog *catalog,
                     struct session_request *request, int pid);

void libcalls_free(struct libcalls *libcalls);

#endif
