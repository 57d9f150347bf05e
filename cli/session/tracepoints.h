/* Which tracepoints to record, and their definitions in the trace. */
#ifndef CLI_SESSION_TRACEPOINTS_H
#define CLI_SESSION_TRACEPOINTS_H

#include "abi/session.h"
#include "cli/session/selection.h"
#include "trace/write/writer.h"

struct tracepoints {
	ARRAY(struct latent_item *) recorded; /* an id is a place here, from 1 */
	bool any_seen;
};

/* Answers a REQUEST_TRACEPOINTS in place. It is untrusted and may be changing. */
void tracepoints_answer(struct tracepoints *tracepoints, struct pattern_set *patterns,
                        struct trace_writer *writer, struct session_request *request);

void tracepoints_free(struct tracepoints *tracepoints);

#endif
