/* Which tracepoints to record, and their definitions in the trace. */
#ifndef CLI_RECORD_TRACEPOINTS_H
#define CLI_RECORD_TRACEPOINTS_H

#include "cli/record/selection.h"
#include "format/session.h"
#include "format/trace_writer.h"

struct tracepoints {
	ARRAY(struct latent_item *) recorded; /* an id is a place here, from 1 */
	bool any_seen;
};

/* Answers a REQUEST_TRACEPOINTS in place. It is untrusted and may be changing. */
void tracepoints_answer(struct tracepoints *tracepoints, struct pattern_set *patterns,
                        struct trace_writer *writer, struct session_request *request);

void tracepoints_free(struct tracepoints *tracepoints);

#endif
