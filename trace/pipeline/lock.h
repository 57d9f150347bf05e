/* The threads' words about locks become hits of tracepoints. Private to this folder. */
#ifndef TRACE_PIPELINE_LOCK_H
#define TRACE_PIPELINE_LOCK_H

#include "trace/pipeline/pipeline.h"

/* Answers the nest. */
void lock_write_event(void *pipeline, uint32_t kind, const struct lock_event *event, uint64_t ns);

/* Whether there is something to write for the thread, even if it has no event. */
bool lock_has_notes(const struct pipeline *pipeline, const struct source_thread *thread);

/* Before its events from @first_ns on. Writes the wait that it began in, if that is still to do. */
void lock_turn_to_thread(struct pipeline *pipeline, struct source_thread *thread,
                         uint64_t first_ns);

/* After its last event: writes its tallies, and what it still holds or waits for. */
void lock_end_thread(struct pipeline *pipeline, struct source_thread *thread);

#endif
